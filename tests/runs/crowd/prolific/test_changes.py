"""A block is edited, or something unusual happens, while people are at work."""

import pytest

from runs import reports, services
from runs.crowd import privacy
from runs.crowd.models import Answer, Participant
from runs.money.models import Entry
from tests.lab import texts
from tests.prolific import Fault
from tests.runs.crowd.prolific.test_recruiting import SCREENING

BRITISH, AMERICAN = ([{"id": "current-country-of-residence", "values": [choice]}] for choice in "01")


def test_a_run_with_other_filters_does_not_fill_an_open_job_with_its_people(world, prolific):
    first = world.publish(filters=BRITISH)
    second = world.publish(filters=AMERICAN)
    assert f"Run {first.pk} is still recruiting" in world.block(second)["error"]
    assert (prolific.study["status"], prolific.study["filters"][0]["selected_values"]) == ("ACTIVE", ["0"])


def test_somebody_recruited_under_old_filters_gives_no_answer_to_the_new_job(world, prolific):
    first = world.publish(items=4, max_per_participant=4, filters=BRITISH)
    briton = world.visitor().start()
    services.cancel_run(first)
    second = world.publish(items=4, max_per_participant=4, filters=AMERICAN)
    briton.work().go_back()
    world.wait()
    assert (world.block(second)["answers_collected"], briton.on_prolific) == (0, "APPROVED")


def test_places_for_a_second_design_are_bought_once_the_link_leads_to_it(world, prolific):
    first, second = world.publish(votes=1), world.publish(votes=1, question="Is it a dog?")
    assert prolific.study["total_available_places"] == 1
    for count in (2, 4):
        world.worker()
        world.wait(times=2)
        assert Answer.objects.count() == count  # nobody does two shares for one reward
    assert [reports.report(run.pk)["state"] for run in (first, second)] == ["finished"] * 2
    assert len(prolific.paid("reward")) == 2
    world.assert_books_agree()


def test_a_larger_share_is_not_asked_of_people_who_took_the_smaller_one(world, prolific):
    terms = {"items": 6, "votes": 1, "bonus": {"per_item": "0.10"}}
    world.publish(**terms)
    early = world.visitor().start()
    world.publish(**terms, max_per_participant=4)
    early.work().go_back()
    world.wait(times=2)
    late = world.worker()
    world.wait(times=3)
    assert [each.submission["bonus_payments"] for each in (early, late)] == [[20], [40]]
    world.assert_books_agree()


@pytest.mark.parametrize("who", ["declined", "screened_out", "never_came"])
def test_opening_the_link_once_the_study_is_shut_earns_no_reward(world, prolific, who):
    run = world.publish(study=SCREENING | {"consent": "May we?"}, screen_out_pay="0.15")
    person = world.visitor()
    if who == "declined":
        person.send(person.form() | {"action": "decline"}).go_back()
    elif who == "screened_out":
        person.work("1").go_back()
    else:
        prolific.complete(person.submission, "NOCODE")
    services.cancel_run(run)
    world.wait()
    assert "paid in full" not in person.look().html
    world.wait()
    assert not prolific.payments and len(world.to_review()) == 1


def test_make_up_pay_that_is_dropped_and_chosen_again_is_not_sent_while_it_may_be_on_its_way(world, prolific):
    world.publish(votes=1)
    person = world.visitor().work()
    prolific.set_status(person.submission, "TIMED-OUT")
    world.wait()
    world.decide(world.to_review()[0], "pay")
    prolific.faults = [Fault("/pay/", after_effect=True)]
    world.wait()
    pass_time, prolific.pass_time = prolific.pass_time, lambda: None  # the money takes some minutes
    world.decide(world.to_review()[0]["bonuses"][0], "drop", "bonuses")
    assert world.decide(world.to_review()[0], "pay").status_code == 204
    world.wait()
    prolific.pass_time = pass_time
    world.wait(1000, times=3)
    assert person.submission["bonus_payments"] == [101] and not world.to_review()
    world.assert_books_agree()


def test_work_in_a_submission_of_unknown_status_is_listed_and_keeps_its_money(world, prolific):
    world.publish(votes=1)
    person = world.visitor().work()
    prolific.set_status(person.submission, "UNKNOWN")
    world.wait(1000, times=2)
    assert [row["issue"] for row in world.to_review()] == ["not_completed"]
    assert world.editor.get(f"/api/projects/{world.lab.project.pk}/money/").json()["accounts"][0]["reserved"] == 142


def test_a_bonus_column_in_another_currency_is_refused(world, prolific):
    run = world.publish(items=[row | {"extra": "$0.05"} for row in texts(2)], bonus={"column": "extra", "max": "1"})
    assert "in USD" in world.block(run)["error"] and not prolific.studies


def test_somebody_who_is_erased_before_approval_is_paid_in_full_and_leaves_no_id(world, prolific):
    world.publish(bonus={"amount": "0.10"})
    booked = world.worker()
    world.wait(times=3)
    waiting = world.visitor().work()
    for participant in Participant.objects.all():
        privacy.erase_participant(participant)
    waiting.go_back()
    world.wait(times=3)
    assert (waiting.on_prolific, waiting.submission["bonus_payments"]) == ("APPROVED", [10])
    assert not any(each.id in str(list(Entry.objects.values())) for each in (booked, waiting))
    world.assert_books_agree(released=False)
