"""From Prolific's link to approval and bonus, on a real server that is killed as the study is created."""

import threading

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.installation import wait_until
from tests.lab import texts
from tests.prolific import TOKEN, Fault, prolific_server
from tests.runs.crowd.prolific.world import task


def test_a_participant_is_approved_and_given_a_bonus_and_the_ledger_equals_prolific_s_books(site, new_page, tmp_path):
    def soon(check):
        """Without the pauses between rounds."""
        return wait_until(lambda: site.sql("UPDATE prolific_listing SET due_at = 0") or check(), interval=0.3)

    with prolific_server() as prolific:
        prolific.is_slow = False
        site.python(
            "from runs.connections.services import add_connection\n"
            f"add_connection(name='p', kind='prolific', url={prolific.url!r}, secret={TOKEN!r}, by=None,\n"
            f"  allow_private=True, settings={{'completion_url': '{prolific.origin}/submissions/complete'}})"
        )
        killed = threading.Event()
        prolific.faults = [Fault("POST /studies/", after_effect=True, then=lambda: (site.kill(), killed.set()))]
        block = task(votes=1, bonus={"amount": "0.25", "per_item": "0.03"}, title="Cats")
        site.detach({"ask": block}, "--items", site.write("items.json", texts(2)), "--budget", "£5")
        assert killed.wait(60)
        site.serve()
        soon(lambda: prolific.study["status"] == "ACTIVE")

        prolific.complete(cheat := prolific.take_place(), "NOCODE")
        soon(lambda: prolific.study["total_available_places"] == 2)
        page = new_page()
        page.goto(f"{prolific.origin}/start/{prolific.study['id']}")
        page.get_by_role("button", name="Start").click()
        for number in range(2):
            page.get_by_text("yes", exact=True).nth(number).click()
        page.get_by_role("button", name="Submit").click()
        page.get_by_role("link", name="Return to finish").click()
        expect(page.get_by_role("heading")).to_have_text("Submission received")
        soon(lambda: site.sql("SELECT 1 FROM prolific_bonus WHERE state = 'paid'"))

        review = site.sign_in(new_page())
        review.goto(f"{site.url}/studies/1/")
        review.get_by_role("link", name="Prolific", exact=True).click()
        expect(review.get_by_text("Completed without answers")).to_be_visible()
        expect(review.get_by_text("£0.31 paid")).to_be_visible()
        assert_accessible(review)
        review.screenshot(path=tmp_path / "review.png")
        review.get_by_role("button", name="Reject").click()
        review.get_by_label("Message to them").fill("We hold no answers from you, and the link was never opened. " * 2)
        review.get_by_label("Category").select_option("NO_DATA")
        review.get_by_role("dialog").get_by_role("button", name="Reject").click()
        soon(lambda: cheat["status"] == "REJECTED")
        expect(review.get_by_text("Nothing to review")).to_be_visible()

        soon(lambda: site.sql("SELECT reserved FROM money_account WHERE scope = 'run'") == [(0,)])
        assert [(kind, amount) for kind, _, amount in prolific.payments] == [("reward", 101), ("bonus", 31)]
        assert site.sql("SELECT SUM(amount) FROM money_entry") == [(prolific.spent,)] == [(185,)]
        assert site.report("status", 1)["state"] == "finished"
