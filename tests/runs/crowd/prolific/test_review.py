"""Bonuses, the books, and what a person decides."""

import pytest

from runs.crowd import privacy
from runs.crowd.models import Participant, Study
from runs.crowd.platforms.prolific.models import Bonus
from runs.money import budgets
from tests.lab import texts
from tests.prolific import Fault
from tests.runs.crowd.people import with_gold
from tests.runs.crowd.prolific.test_recruiting import SCREENING

WHY = "We hold no answers from you, and our records show that the task's link was never opened with this submission."
GIFT = [{"show": "text", "column": "text"}, {"ask": "choice", "name": "gift", "options": ["0.30", "9"]}]


@pytest.mark.parametrize(
    ("params", "option", "paid"),
    [
        ({"bonus": {"amount": "1.50", "per_item": "0.02"}}, "0", [154]),
        ({"bonus": {"column": "extra", "max": "1"}}, "0", [37]),
        ({"bonus": {"column": "gift", "max": "1"}, "task": GIFT}, "0", [60]),
        ({"bonus": {"column": "gift", "max": "1"}, "task": GIFT}, "1", [100]),
    ],
)
def test_a_bonus_follows_a_rule_or_a_column(world, prolific, params, option, paid):
    items = [row | {"extra": extra} for row, extra in zip(texts(2), (0.1 + 0.2, "0.07"), strict=True)]
    world.publish(items=items, votes=1, **params)
    person = world.visitor().work(option).go_back()
    world.wait(times=3)
    assert person.submission["bonus_payments"] == paid and world.ledger()["bonus"] == paid[0]
    world.assert_books_agree()


def test_a_bonus_can_need_accuracy(world, prolific):
    rule = {"amount": "0.20", "min_accuracy": 1}
    world.publish(items=with_gold(2, 1), quality={"gold_column": "label_gold"}, bonus=rule)
    right, wrong = world.worker(), world.visitor().work("1").go_back()
    world.wait(times=3)
    assert prolific.paid("bonus") == {right.submission["id"]: [20]} and wrong.on_prolific == "APPROVED"


def test_a_column_that_is_not_amounts_is_refused_before_publishing(world, prolific):
    run = world.publish(bonus={"column": "text", "max": "1"})
    assert "Item 1 has “Animal 1” in “text”" in world.block(run)["error"] and not prolific.studies


def test_completion_without_answers_is_a_person_s_decision(world, prolific):
    world.publish(votes=3)
    cheats = [prolific.take_place() for _ in range(3)]
    for cheat in cheats:
        prolific.complete(cheat, prolific.study["completion_codes"][0]["code"])
    world.wait(times=2)
    third, second, first = rows = world.to_review()
    assert {row["issue"] for row in rows} == {"no_answers"} and not prolific.payments
    assert world.notices() == ["Prolific submissions need a decision: Completed without answers: 3."]
    assert "Completed without answers" in world.editor.get(f"/studies/{Study.objects.get().pk}/prolific/").text

    assert world.decide(first, "reject", message="No.", category="NO_DATA").status_code == 400
    assert world.decide(first, "reject", message=WHY).status_code == 400
    assert world.decide(first, "reject", message=WHY, category="NO_DATA").status_code == 204
    assert world.decide(first, "approve").status_code == 409
    world.decide(second, "approve")
    world.decide(third, "return", message="We have no answers.")
    prolific.faults = [Fault("request-return", after_effect=True)]
    world.wait(times=2)
    assert [each["status"] for each in cheats] == ["REJECTED", "APPROVED", "AWAITING REVIEW"]
    assert cheats[2]["return_reasons"] == ["We have no answers."]
    prolific.set_status(cheats[2], "APPROVED")  # after 21 days
    world.wait()
    assert not world.to_review()
    world.assert_books_agree(released=False)


def test_a_full_study_is_started_again_after_a_rejection(world, prolific):
    world.publish(votes=1, budget="£1.42")
    prolific.complete(prolific.take_place(), "NOCODE")
    world.wait()
    assert prolific.study["status"] == "AWAITING REVIEW"
    world.decide(world.to_review()[0], "reject", message=WHY, category="NO_CODE")
    world.wait()
    assert (prolific.study["status"], prolific.study["total_available_places"]) == ("ACTIVE", 1)


def test_answers_without_completion_can_be_paid_after_the_run(world, prolific):
    run = world.publish(votes=1, bonus={"amount": "0.10"})
    forgetful = world.visitor().work()
    world.wait(1000)
    assert [row["issue"] for row in world.to_review()] == ["not_completed"]
    prolific.set_status(forgetful.submission, "TIMED-OUT")
    world.wait()
    assert world.block(run)["state"] == "finished"
    [row] = world.to_review()
    assert [world.decide(row, "pay").status_code for _ in range(2)] == [204, 409]
    world.wait(times=3)
    assert forgetful.submission["bonus_payments"] == [111] and not world.to_review()
    world.assert_books_agree()


def test_a_failed_approval_waits_for_a_retry_and_a_busy_wallet_does_not(world, prolific):
    world.publish()
    first, second = world.worker(), world.worker()
    prolific.faults = [
        Fault(f"{first.submission['id']}/transition", status=400),
        Fault(f"{second.submission['id']}/transition", status=429, times=3),
    ]
    world.wait(times=3)
    [row] = world.to_review()
    assert (row["issue"], first.on_prolific, second.on_prolific) == ("failed", "AWAITING REVIEW", "APPROVED")
    world.decide(row, "retry")
    world.wait()
    assert first.on_prolific == "APPROVED"
    world.assert_books_agree()


@pytest.mark.parametrize(("decision", "paid"), [("pay", [25]), ("drop", [])])
def test_a_bonus_whose_outcome_is_unknown_goes_to_a_person(world, prolific, decision, paid):
    world.publish(votes=1, bonus={"amount": "0.25"})
    person = world.worker()
    prolific.faults = [Fault("/pay/", status=502)]
    world.wait(times=3)
    [bonus] = world.to_review()[0]["bonuses"]
    assert world.decide(bonus, "pay", "bonuses").status_code == 409  # it may still be on its way
    world.wait(1800)
    assert sum("/pay/" in call for call in prolific.calls) == 1
    assert world.decide(bonus, decision, "bonuses").status_code == 204
    world.wait(times=3)
    assert person.submission["bonus_payments"] == paid and not world.to_review()
    world.assert_books_agree()


def test_a_bonus_that_prolific_reads_differently_is_not_paid(world, prolific, monkeypatch):
    monkeypatch.setattr("tests.prolific.api.Decimal", lambda major: float(major) * 100)
    world.publish(votes=1, bonus={"amount": "0.25"})
    world.worker()
    world.wait(times=2)
    assert "read £0.25 in bonuses as £25.00" in Bonus.objects.get().error and not prolific.paid("bonus")


def test_pay_beyond_the_places_waits_for_the_budget(world, prolific):
    run = world.publish(votes=1, budget="£1.42", study=SCREENING, screen_out_pay="0.15")
    child = world.visitor().work("1")
    prolific.set_status(child.submission, "RETURNED")
    world.wait(times=2)
    assert [row["issue"] for row in world.to_review()] == ["bonus_unfunded"] and not prolific.payments
    budgets.set_budget(project_id=run.project_id, scope="run", owner_id=run.pk, text="£2")
    world.wait(times=2)
    assert child.submission["bonus_payments"] == [15] and not world.to_review()


def test_what_is_paid_on_prolific_s_site_is_booked_too(world, prolific):
    world.publish()
    whole, part = world.worker(), world.worker()
    prolific.set_status(whole.submission, "APPROVED")
    prolific.set_status(part.submission, "PARTIALLY APPROVED", 40)
    world.wait(times=2)
    world.assert_books_agree()
    privacy.erase_participant(Participant.objects.first())
    prolific.give_bonus(whole.submission, 70)
    world.wait(7 * 3600)
    assert (world.ledger()["bonus"], world.ledger()["adjustment"]) == (70, 40)
    world.assert_books_agree()


def test_the_study_s_page_warns_where_the_median_time_underpays(world, prolific):
    world.publish(votes=4)
    page = f"/studies/{Study.objects.get().pk}/"
    for minutes in (1, 10, 30):
        world.visitor().work().go_back(minutes)
    world.wait()
    assert "minimum" not in world.editor.get(page).text
    world.visitor().work().go_back(14)
    world.wait()
    assert "12.0 minutes at the median, so the reward of £1.01 comes to £5.05 an hour" in world.editor.get(page).text
    assert "£0.19 more" in world.notices()[-1]
