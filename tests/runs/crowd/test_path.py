from collections import Counter

import pytest

from runs.crowd import control
from runs.crowd.models import Answer, Enrolment, Job, Order, Participant, Participation, Study
from tests.lab import crowd_task
from tests.runs.crowd.people import Person, let_time_pass, publish, with_gold
from workflows.errors import Refusal

AGE = {"ask": "choice", "name": "adult", "question": "Are you an adult?", "options": ["yes", "no"]}
STUDY = {
    "consent": "We keep your **answers**.",
    "questions": [AGE],
    "admit": [{"column": "adult", "operator": "equals", "value": "yes"}],
    "debrief": "It was about cats.",
}
CHECK = {"question": "Choose left.", "options": ["left", "right"], "answer": "left"}


def whole_path(lab):
    quality = {"training": 1, "test": 2}
    return publish(lab, with_gold(2, 4), votes=1, instructions="Look for whiskers.", study=STUDY, quality=quality)


def counts(lab, run):
    block = lab.finish(run)["blocks"]["ask"]
    return [block[f"answers_{name}"] for name in ("collected", "reused", "excluded", "missing")]


def test_every_stage_comes_in_turn_and_none_can_be_skipped(lab):
    run, person, seen = whole_path(lab), Person(), []
    proof = {"proof": person.form()["proof"]}
    while person.form().get("action"):
        seen.append((person.form()["action"], person.heading, len(person.items)))
        for action in {"instructions", "feedback", "do_more"} - {person.form()["action"]}:
            assert person.send(proof | {"action": action}).form()["action"] == seen[-1][0]
        assert "purrs" not in person.html or seen[-1][0] == "feedback"
        person.look().send()

    assert seen == [
        ("start", "A short task", 0),
        ("instructions", "A short task", 0),
        ("questions", "First, a few questions about you", 0),
        ("answers", "Practice", 1),
        ("feedback", "Practice", 1),
        ("answers", "A short test", 2),
        ("answers", "A short task", 3),
    ]
    rows = lab.finish(run)["outputs"]["ask"]
    assert [(row["item"], row["adult"], row["label"]) for row in rows] == [("1", "yes", "yes"), ("2", "yes", "yes")]
    assert "about cats" in person.look().html
    assert f">{Participation.objects.get().code}<" in person.html


def test_declining_stores_nothing_and_a_screened_out_person_cannot_answer_again(lab):
    whole_path(lab)
    decliner = Person()
    assert decliner.send(decliner.form() | {"action": "decline"}).heading == "You will not take part"
    assert not Participant.objects.exists()

    minor = Person().start().send()
    second_try = minor.form()

    assert minor.send(minor.form("1")).heading == minor.send(second_try).heading == "This study is not for you"


def test_failing_the_test_bars_the_work_until_a_researcher_reinstates(lab):
    publish(lab, with_gold(2, 2), quality={"test": 2})
    person = Person().work("1")
    assert (person.heading, Answer.objects.filter(status="counted").count()) == ("This study is not for you", 0)

    control.reinstate(Study.objects.get(), person.record)

    assert sorted(person.look().items) == ["Animal 1", "Animal 2"]


@pytest.mark.parametrize(
    ("quality", "reason"),
    [
        ({"gold_every": 2, "gold_before_judging": 2}, "Gold items right: 0 of 2."),
        ({"attention_checks": [CHECK, CHECK], "failed_checks_allowed": 1}, "Attention checks failed: 2."),
        ({"min_seconds": 1000}, "Pages sent in under 1000 s an item: 2."),
    ],
)
def test_an_excluded_persons_answers_are_kept_left_out_and_bought_again(lab, quality, reason):
    run = publish(lab, with_gold(4, 3 if "gold_every" in quality else 0), votes=1, quality=quality)

    careless = Person().work("1")
    assert (careless.heading, Enrolment.objects.get().excluded_for) == ("Thank you", reason)
    assert counts(lab, run) == [4, 0, 4, 4]
    for _ in range(2):
        Person().start().send().stop()

    assert [row["label"] for row in lab.finish(run)["outputs"]["ask"]] == ["yes"] * 4
    assert (counts(lab, run), Answer.objects.filter(status="excluded").count()) == ([8, 0, 4, 0], 4)


def test_reinstating_gives_the_places_back_and_buys_nothing(lab):
    run = publish(lab, 2, votes=2)
    person = Person().work()
    control.exclude(Study.objects.get(), person.record, reason="By mistake")

    control.reinstate(Study.objects.get(), person.record)

    assert counts(lab, run) == [2, 0, 0, 2]


def test_a_full_job_opens_no_new_place_and_the_next_run_buys_the_shortfall(lab):
    run = publish(lab, 2, votes=1)
    person = Person().work()

    control.exclude(Study.objects.get(), person.record, reason="")

    assert Person().heading == "This task is closed"
    assert (counts(lab, run), run.state) == ([2, 0, 2, 2], "finished")
    assert counts(lab, publish(lab, 2, votes=1)) == [0, 0, 0, 2]


def test_a_cap_holds_and_can_be_raised_while_the_job_runs(lab):
    publish(lab, 9, max_per_participant=3)
    person = Person().work()
    assert Answer.objects.count() == 3

    control.set_cap(Job.objects.get(), max_per_participant=4)
    person.look().work()

    assert Answer.objects.count() == 4


def test_a_researcher_pauses_blocks_extends_and_closes_early(lab):
    run, study = publish(lab, 4, votes=1), Study.objects.get
    busy = Person().start()

    control.pause(study(), paused=True)
    assert Person().heading == "This task is not open at the moment"
    assert (busy.send().items, Answer.objects.count()) == ([], 2)
    control.pause(study(), paused=False)
    control.block(busy.record, blocked=True)
    assert busy.look().items == []
    control.extend(Order.objects.get(), votes=2)
    Person().work()
    control.close_early(Order.objects.get())

    assert (counts(lab, run), run.state) == ([6, 0, 0, 2], "finished")
    with pytest.raises(Refusal, match="not taking answers"):
        control.extend(Order.objects.get(), votes=3)


def test_stopping_gives_the_code_and_frees_the_page(lab):
    publish(lab, 4, votes=1, study={"completion_code": "CATS", "language": "it", "words": {"thanks": "Grazie"}})
    person = Person().start().send()

    person.stop()

    assert (person.heading, ">CATS<" in person.html, 'lang="it"' in person.html) == ("Grazie", True, True)
    assert len(Person().start().items) == 2
    let_time_pass()
    assert len(person.send().items) == 2  # with no debrief, they may do some more


def test_the_originals_gold_columns_are_understood_and_never_shown(lab):
    rows = [row | {"label_gold": "yes", "_golden": row["id"] == "g0"} for row in with_gold(2, 1)]
    run = publish(lab, rows, votes=1)
    Person().work()
    assert Counter(Answer.objects.values_list("status", flat=True)) == {"counted": 2, "gold": 1}
    assert [row["item"] for row in lab.finish(run)["outputs"]["ask"]] == ["1", "2"]

    leaky = crowd_task()
    leaky["params"]["task"].append({"show": "text", "column": "label_gold"})
    with pytest.raises(Refusal, match="gives gold answers away"):
        lab.start({"ask": leaky}, items=rows)


def test_a_simulated_crowd_takes_the_whole_path_and_its_spammers_are_caught(lab):
    quality = {"training": 1, "gold_every": 1, "min_accuracy": 0.8}
    task = crowd_task(study=STUDY, quality=quality, simulation={"skill": 1, "spammers": 0.5, "drop_out": 0.02})

    report = lab.run({"ask": task}, items=with_gold(30, 31), simulate=True)

    rows, excluded = report["outputs"]["ask"], Enrolment.objects.exclude(excluded_for="")
    assert (len(rows), {row["adult"] for row in rows}) == (90, {"yes"})
    assert report["blocks"]["ask"]["answers_excluded"] == sum(each.answers for each in excluded) > 0
    assert Participation.objects.filter(status="screened_out").exists()


def test_a_simulation_whose_rules_admit_nobody_ends_and_counts_what_is_missing(lab):
    study = {"questions": [AGE], "quotas": [{"question": "adult", "max": 0}]}

    report = lab.run({"ask": crowd_task(study=study)}, items=with_gold(1, 0), simulate=True)

    assert (report["state"], report["blocks"]["ask"]["answers_missing"]) == ("finished", 3)


def test_a_condition_that_can_never_hold_is_refused(lab):
    task = crowd_task()
    task["params"]["task"].append({"ask": "text", "name": "why", "when": {"question": "label", "answer": "noo"}})

    with pytest.raises(Refusal, match="has no answer “noo”"):
        lab.save({"ask": task})


def test_marking_gold_more_kindly_buys_nothing_afresh(lab):
    def run(tolerance):
        task = crowd_task()
        task["params"]["task"].append({"ask": "number", "name": "legs", "tolerance": tolerance})
        return lab.run({"ask": task}, items=with_gold(2, 0), simulate=True)["blocks"]["ask"]["answers_collected"]

    assert [run(1), run(2)] == [6, 0]


def test_a_pages_source_does_not_tell_gold_items_from_the_rest(lab):
    publish(lab, with_gold(20, 3), per_page=2)

    assert [name for name in Person().start().form() if name.startswith("u")] == ["u1-1", "u2-1", "u3-1"]


def test_nobody_works_after_reading_the_debrief(lab):
    publish(lab, 6, study={"debrief": "It was about dogs."})
    person = Person().start().send()
    control.pause(Study.objects.get(), paused=True)
    assert "about dogs" not in person.look().html

    form = person.form()
    assert "about dogs" in person.send(form).html
    control.pause(Study.objects.get(), paused=False)

    assert person.send(form | {"action": "do_more"}).items == []
