"""A report's numbers, against scenarios whose counts are known."""

import pytest

from runs import services
from runs.crowd import control, privacy
from runs.crowd.models import Study
from runs.reruns import rerun_from
from tests.crowdhub.bundles.bundling import bundle_of, imported
from tests.lab import code, crowd_task, texts
from tests.runs.crowd.people import Person, publish, with_gold
from tests.runs.crowd.report.reading import notes, read, table

ADULT = {"ask": "choice", "name": "adult", "question": "Are you an adult?", "options": ["yes", "no"]}
STUDY = {"consent": "Agree?", "questions": [ADULT], "admit": [{"column": "adult", "value": "yes"}]}
COUNTED = "Gave answers that are in the results"


def admitted(option="0"):
    person = Person().start()
    return person.send(person.form(option))


def test_everybody_who_began_is_counted_once_and_later_events_change_nothing(lab):
    quality = {"test": 1, "gold_every": 2, "gold_before_judging": 1}
    blocks = {
        "ask": crowd_task(votes=2, study=STUDY, quality=quality),
        "labels": {"type": "aggregate", "after": ["ask"]},
    }
    run = lab.start(blocks, items=with_gold(2, 2))
    lab.work()
    Person()  # never agrees
    admitted("1")
    admitted().work("1")
    admitted().send().work("1")
    rude = admitted().work()
    control.exclude(Study.objects.get(), rude.record, reason="Prolific id 5f3a was rude")
    leaver = Person().start()
    first, _ = admitted().work(), admitted().work()
    assert lab.finish(run)["state"] == "finished"

    report = read(run)
    assert table(report, "Flow") == {
        "Began": "7",
        "Excluded for low accuracy on gold items": "1",
        "Excluded by a researcher": "1",
        "Failed the qualification test": "1",
        "Screened out": "1",
        "Gave no answer": "1",
        COUNTED: "2",
    }
    answers = table(report, "Answers")
    assert (answers["Items"], answers["Answers in the results"]) == ("2", "4")
    assert answers["Answers left out by exclusions"] == "4"
    assert table(report, "Labels") == {"yes": ["2", "100.0%"]}
    for words in ("7 people began", "which left 2 participants", "agreed to a consent", "gave 4 answers to 2 items"):
        assert words in report.methods
    assert "5f3a" not in repr(report)
    assert "attention" not in report.methods
    assert [reference[:5] for reference in report.references] == ["Dawid", "Yao, "]

    blocks["ask"]["params"]["votes_per_item"] = 3
    later = lab.start(blocks, items=with_gold(2, 2))
    lab.work()
    control.exclude(Study.objects.get(), first.record, reason="")
    leaver.look().work()
    admitted().work()
    assert lab.finish(later)["state"] == "finished"
    assert read(run) == report
    flow, answers = table(read(later), "Flow"), table(read(later), "Answers")
    assert (flow["Began"], flow["Excluded by a researcher"], flow[COUNTED]) == ("8", "2", "3")
    assert (answers["Answers in the results"], answers["Of those, given before this run"]) == ("6", "2")

    privacy.erase_participant(first.record)
    erased = read(run)
    assert table(erased, "Flow") == table(report, "Flow")
    assert "1 participant counted here had their data erased" in notes(erased)
    assert "no longer stored" in notes(erased)
    assert "aggregated" not in erased.methods


@pytest.mark.parametrize(
    ("quality", "fate"),
    [
        ({"min_seconds": 500, "fast_pages_allowed": 0}, "Excluded for answering too fast"),
        (
            {"attention_checks": [{"question": "Blue?", "options": ["red", "blue"], "answer": "blue"}]},
            "Excluded for failing attention checks",
        ),
    ],
)
def test_a_task_closed_early_says_what_is_missing_and_why(lab, quality, fate):
    run = publish(lab, votes=1, quality=quality)
    person = Person().start()
    person.send(person.form() | {"check": "0"})
    control.close_early(run.orders.get())
    lab.work()
    report = read(run)
    assert table(report, "Flow") == {"Began": "1", fate: "1", COUNTED: "0"}
    assert "2 answers short" in report.methods


def test_people_who_answered_only_another_runs_items_are_not_this_runs(lab):
    publish(lab, texts(2), votes=1)
    Person().start()
    Person().work()
    control.close_early(Study.objects.get().run.orders.get())
    run = publish(lab, texts(4)[2:], votes=1)
    Person().work()
    lab.work()
    assert table(read(run), "Flow") == {"Began": "1", COUNTED: "1"}


@pytest.mark.parametrize(("design", "each", "words"), [("between", 4, "randomisation"), ("within", 2, "Latin square")])
def test_conditions_stand_side_by_side_and_nobody_counts_twice(lab, design, each, words):
    blocks = {name: crowd_task(votes=2, group="g", question=name, study={"design": design}) for name in "ab"}
    run = lab.start(blocks, items=texts(2))
    lab.work()
    for _ in range(each):
        Person().work()
    lab.work()
    report = read(run)
    assert table(report, "Flow")[COUNTED] == ["2", "2", str(each)]
    assert table(report, "Answers")["Answers in the results"] == ["4", "4", "8"]
    assert words in report.methods


def test_an_unfinished_or_failed_run_claims_no_results(lab):
    run = publish(lab, votes=2)
    Person().work()
    assert "has not finished" in read(run).warnings[0]
    services.cancel_run(run)
    report = read(run)
    assert "was cancelled" in report.methods
    assert "It has 2 of 4 answers" in notes(report)
    assert "participant" not in report.methods

    failed = lab.start(
        {"ask": crowd_task(), "x": code("raise ValueError('s3cret')", "ask")}, items=texts(2), simulate=True
    )
    lab.work()
    assert "The run failed" in read(failed).methods
    assert "gave 6 answers" in read(failed).methods
    assert "s3cret" not in repr(read(failed))


def test_a_rerun_describes_the_answers_that_it_kept(lab):
    blocks = {"ask": crowd_task(votes=1), "labels": {"type": "aggregate", "after": ["ask"]}}
    run = lab.start(blocks, items=texts(2))
    lab.work()
    Person().work()
    lab.finish(run)
    [again] = rerun_from(run=run, label="labels")
    lab.work()
    assert table(read(again), "Flow") == {"Began": "1", COUNTED: "1"}
    assert table(read(again), "Answers")["Of those, given before this run"] == "2"


def test_the_rounds_of_a_sub_workflow_add_up(lab):
    renew = "return [{'id': row['item'] + 'x', 'text': row['text']} for row in input['labels']]"
    inner = {"ask": crowd_task(), "labels": {"type": "aggregate", "after": ["ask"]}, "next": code(renew, "labels")}
    lab.save(inner, name="Inner")
    loop = {"type": "workflow", "params": {"workflow": "Inner", "max_rounds": 2}}
    run = lab.start({"loop": loop}, items=texts(2), simulate=True)
    assert lab.finish(run)["state"] == "finished"
    report = read(run)
    assert "In “loop / ask”" in report.methods
    assert "12 answers to 4 items over 2 rounds" in report.methods
    assert "last round, number 2" in notes(report)


def test_a_replay_is_marked_names_nobody_and_counts_the_votes_saved(lab):
    recording = [{"item": item, "worker": f"A1B{n}", "label": "yes"} for item in (1, 2, 3) for n in range(9)]
    blocks = {
        "ask": crowd_task(votes={"min": 2, "max": 9}, study=STUDY),
        "agree": {"type": "agreement", "after": ["ask"]},
        "each": {"type": "summarise", "after": ["ask"], "params": {"group_by": "worker"}},
    }
    run = lab.start(blocks, items=texts(3), recording=recording)
    bought = lab.finish(run)["blocks"]["ask"]["answers_collected"]
    report = read(run)
    assert table(report, "Answers")["Votes saved by stopping early"] == str(27 - bought) != "0"
    assert report.methods.startswith("This was a rehearsal: every answer was replayed")
    assert "biases" in report.cautions[0]
    for word in ("articipant", "onsent", "A1B"):
        assert word not in repr(report)


def test_a_bundles_run_counts_from_its_outputs_and_says_where_they_came_from(lab):
    copy = imported(bundle_of(lab.run({"ask": crowd_task()}, items=texts(2), simulate=True)))
    lab.work()
    report = read(copy)
    assert report.methods.startswith("This run was reproduced from the bundle of a simulated run")
    assert table(report, "Answers")["Answers in the results"] == "6"
    assert "Began" not in table(report, "Flow")
