import datetime as dt
from collections import Counter
from itertools import pairwise

import pytest

from runs.crowd import control
from runs.crowd.models import Answer, Enrolment, Participation, Study
from runs.crowd.participation.admission import balanced_orders
from runs.crowd.rules import StudyRules
from tests.lab import crowd_task, texts
from tests.runs.crowd.people import Person, let_time_pass, publish
from workflows.errors import Refusal
from workflows.models import Project

COUNTRY = {"ask": "choice", "name": "country", "question": "Where?", "options": ["IT", "FR"]}
ONE_EACH = {"questions": [COUNTRY], "quotas": [{"question": "country", "max": 1}]}


def experiment(lab, labels="abc", study=None, votes=20, **changes):
    blocks = {label: crowd_task(group="g", votes=votes) | changes.get(label, {}) for label in labels}
    blocks[labels[-1]]["params"]["study"] = study or {}
    run = lab.start(blocks, items=texts(2))
    lab.work()
    return run


def sizes():
    return sorted(Counter(Enrolment.objects.filter(answers__gt=0).values_list("job__label", flat=True)).values())


def test_one_link_keeps_conditions_balanced_though_people_drop_out(lab):
    experiment(lab)
    for number in range(12):
        person = Person().start()
        if number % 4:
            person.work()
        let_time_pass()
        assert not sizes() or sizes()[-1] - sizes()[0] <= 1

    assert sizes() == [3, 3, 3]
    assert Enrolment.objects.count() == Participation.objects.count() == 12


def test_somebody_stays_in_their_condition_in_later_runs(lab):
    first = experiment(lab, "ab", votes=1)
    person = Person().work()
    Person().work()
    assert lab.finish(first)["state"] == "finished"

    experiment(lab, "ab", votes=2)

    assert person.look().heading == "Thank you"
    assert person.record.enrolments.count() == 1


def test_no_condition_opens_before_all_are_published(lab):
    experiment(lab, "ab", b={"start_after": "2900-01-01"})

    assert Person().heading == "This task is not open at the moment"


def test_a_later_block_of_a_group_is_not_awaited_and_gets_other_people(lab):
    verify = crowd_task("a", group="g", votes=1)
    verify["params"]["task"][1]["name"] = "verdict"
    run = experiment(lab, "ab", votes=1, b=verify)
    finder = Person().work()
    lab.work()

    assert finder.look().items == []
    Person().work()
    assert all(row["worker"] != row["source_worker"] for row in lab.finish(run)["outputs"]["b"])


def test_within_subjects_everybody_takes_every_condition_in_counterbalanced_order(lab):
    run = experiment(lab, "ab", {"design": "within"}, votes=4)
    for _ in range(4):
        Person().work()

    outputs = lab.finish(run)["outputs"]

    assert {row["worker"] for row in outputs["a"]} == {row["worker"] for row in outputs["b"]}
    assert Counter(row["condition_order"] for row in outputs["a"]) == {1: 4, 2: 4}


def test_a_condition_that_was_full_does_not_count_in_somebodys_order(lab):
    run = experiment(lab, "ab", {"design": "within"}, votes=2)
    control.close_early(run.orders.get(label="a"))
    for person in [Person().start(), Person().start()]:
        person.work()

    assert [row["condition_order"] for row in lab.finish(run)["outputs"]["b"]] == [1, 1, 1, 1]


def test_an_exclusion_holds_in_a_later_design(lab):
    first = publish(lab)
    person = Person().work()
    control.exclude(Study.objects.get(), person.record, reason="")
    control.close_early(first.orders.get())
    publish(lab, question="Is it a dog?")

    assert not person.look().items
    control.reinstate(Study.objects.get(), person.record)
    assert person.look().items


def test_nobody_is_reinstated_into_a_full_quota(lab):
    publish(lab, study=ONE_EACH)
    first = Person().work()
    control.exclude(Study.objects.get(), first.record, reason="")
    Person().work()

    with pytest.raises(Refusal, match="Others have filled"):
        control.reinstate(Study.objects.get(), first.record)


def test_somebody_who_saw_no_item_in_an_earlier_run_can_finish_this_one(lab):
    study = {"keep_out": "earlier_runs", "questions": [COUNTRY]}
    first = publish(lab, 4, study=study)
    person = Person().start()
    control.close_early(first.orders.get())
    publish(lab, 4, study=study)

    assert person.work().record.answers.count() == 4


def test_a_form_loaded_before_its_text_changed_is_put_to_them_again(lab):
    publish(lab, study={"consent": "Old terms", "questions": [COUNTRY]})
    reading, answering = Person(), Person().start()
    publish(lab, study={"consent": "Old terms", "questions": [COUNTRY | {"options": ["FR", "IT"]}]})
    assert answering.send().heading == "First, a few questions about you"
    publish(lab, study={"consent": "New terms"})
    assert "New terms" in reading.start().html


@pytest.mark.parametrize("study", [ONE_EACH | {"design": "within"}, {"keep_out": "workflow"}])
def test_a_simulation_is_the_same_whichever_block_is_played_first(lab, study):
    task = crowd_task(votes=2, study=study, group="g" if "design" in study else "", simulation={"drop_out": 0.4})
    outputs = []
    for first in "ab":
        lab.project = Project.objects.create(name=first)
        blocks = {label: task | {"priority": int(label == first)} for label in "ab"}
        outputs.append(lab.run(blocks, items=texts(8), simulate=True, seed=1)["outputs"])

    assert outputs[0] == outputs[1]


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6])
def test_orders_balance_positions_and_neighbours(count):
    orders = balanced_orders(list("abcdef"[:count]))

    positions = Counter(place for order in orders for place in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(positions), len(neighbours)) == (count * count, count * (count - 1))
    assert len(set(positions.values())) == len(set(neighbours.values())) == 1


def test_a_quota_is_never_passed_even_by_somebody_who_comes_back_late(lab):
    publish(lab, 2, votes=5, study=ONE_EACH)
    slow, second, french = Person().start().send(), Person().start().send(), Person().start()
    assert (second.heading, len(french.send(french.form("1")).items)) == ("Every place is taken for now", 2)

    let_time_pass()
    second.look().work()
    slow.send()

    assert Counter(Answer.objects.values_list("participant", "status")) == {
        (second.record.pk, "counted"): 2,
        (slow.record.pk, "excluded"): 2,
    }


@pytest.mark.parametrize(
    ("scope", "barred"),
    [
        ("nobody", []),
        ("earlier_runs", ["again"]),
        ("workflow", ["again", "sibling"]),
        ("project", ["again", "sibling", "other"]),
    ],
)
def test_returning_participants_are_kept_out_as_far_as_the_rule_says(lab, scope, barred):
    task = crowd_task(votes=1, study={"keep_out": scope})
    lab.run({"ask": task}, items=texts(4))
    veteran = Person().start()
    turned_away = Person().start().send()
    assert Person().start().heading == "Every place is taken for now"
    newcomer = Person().start()
    veteran.work(), turned_away.work()
    lab.run({"ask": task, "sibling": task}, items=texts(9))
    lab.run({"other": task}, items=texts(9), name="Other")

    kept_out = []
    for name, study in zip(("again", "sibling", "other"), Study.objects.order_by("pk"), strict=True):
        veteran.url = study.link
        kept_out += [name] * (not veteran.look().form().get("action"))

    assert kept_out == barred
    assert newcomer.look().start().items


@pytest.mark.parametrize(
    ("moment", "is_open"),
    [
        ("03-26 21:59", False),
        ("03-26 22:00", True),
        ("03-27 01:59", True),
        ("03-27 02:00", False),
        ("03-27 22:30", False),
        ("04-02 23:00", False),
    ],
)
def test_a_window_is_in_local_time_and_may_cross_midnight(moment, is_open):
    window = {"start": "22:00", "end": "2:00", "days": ["fri"], "last_date": "2027-03-31"}
    rules = StudyRules(windows=[window], time_zone="Europe/Rome")
    offset = "+02:00" if moment > "03-28" else "+01:00"

    assert rules.is_in_window(dt.datetime.fromisoformat(f"2027-{moment}{offset}").timestamp()) == is_open


def test_a_closed_window_hands_out_nothing_but_does_not_hold_a_rehearsal(lab):
    study = {"windows": [{"last_date": "2020-01-01"}]}
    publish(lab, study=study)

    assert Person().heading == "This task is not open at the moment"
    assert lab.run({"ask": crowd_task(study=study)}, items=texts(2), simulate=True)["state"] == "finished"


def test_a_personal_link_is_one_person_in_any_browser(lab):
    publish(lab, 4, study={"access": "personal"})
    [link], address = control.make_personal_links(lab.project, 1), Study.objects.get().link
    assert (Person().status, Person(f"{address}?p=wrong").status) == (403, 403)

    laptop = Person(f"{address}?p={link.key}").start()
    phone = Person(laptop.url)
    assert phone.items == laptop.items
    phone.work()

    assert Person(laptop.url).heading == "Thank you"
    assert set(Answer.objects.values_list("participant__name", flat=True)) == {link.pseudonym}


def test_conditions_that_disagree_on_the_studys_rules_are_refused(lab):
    with pytest.raises(Refusal, match="“a” and “b” are in one group but differ"):
        lab.save(
            {"a": crowd_task(group="g", study={"consent": "A"}), "b": crowd_task(group="g", study={"consent": "B"})}
        )
