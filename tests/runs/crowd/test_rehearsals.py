from collections import Counter

import pytest

from runs import services
from runs.crowd.models import Answer, Job
from runs.models import Run, Step
from tests.lab import code, crowd_task, states, texts
from workflows.errors import Refusal


def counts(report, label="ask"):
    block = report["blocks"][label]
    return block["answers_collected"], block["answers_reused"], block["answers_missing"]


def simulate(lab, items, seed=0, name="Study", **task):
    return lab.run({"ask": crowd_task(**task)}, items=items, simulate=True, seed=seed, name=name)


def recording(items=4, workers=5):
    return [
        {"item": str(item), "worker": f"w{worker}", "label": "yes" if (item + worker) % 2 else "no"}
        for item in range(1, items + 1)
        for worker in range(workers)
    ]


def test_each_item_gets_exactly_its_votes_from_different_people(lab):
    rows = simulate(lab, texts(7), votes=25)["outputs"]["ask"]

    assert Counter(row["item"] for row in rows) == {str(number): 25 for number in range(1, 8)}
    assert len({(row["item"], row["worker"]) for row in rows}) == 175
    assert list(rows[0]) == ["id", "text", "item", "worker", "seconds", "answered_by", "label"]


def test_a_growing_study_buys_only_the_difference(lab):
    assert counts(simulate(lab, texts(40))) == (120, 0, 0)
    assert counts(simulate(lab, texts(40))) == (0, 120, 0)
    assert counts(simulate(lab, texts(50))) == (30, 120, 0)
    grown = simulate(lab, texts(50), votes=5)
    shrunk = simulate(lab, texts(10), votes=2)

    assert (counts(grown), counts(shrunk)) == ((100, 150, 0), (0, 20, 0))
    assert shrunk["outputs"]["ask"] == [row for n, row in enumerate(grown["outputs"]["ask"][:50]) if n % 5 < 2]


def test_answers_belong_to_the_design_the_item_as_shown_and_the_seed(lab):
    first = simulate(lab, texts(4))

    assert counts(simulate(lab, [row | {"hidden": 1} for row in texts(4)], per_page=4, title="New")) == (0, 12, 0)
    assert counts(simulate(lab, [*texts(3), {"id": 4, "text": "Another"}])) == (3, 9, 0)
    assert counts(simulate(lab, texts(4), question="Is it a dog?")) == (12, 0, 0)
    assert counts(simulate(lab, texts(4), cache=False)) == (12, 0, 0)
    assert simulate(lab, texts(4), seed=1)["outputs"] != first["outputs"]


def test_a_renamed_block_keeps_its_answers_and_a_twin_gets_its_own(lab):
    lab.run({"ask": crowd_task() | {"id": "same"}}, items=texts(2), simulate=True)

    report = lab.run({"renamed": crowd_task() | {"id": "same"}, "ask": crowd_task()}, items=texts(2), simulate=True)

    assert (counts(report, "renamed"), counts(report, "ask")) == ((0, 6, 0), (6, 0, 0))


def test_rows_that_share_an_id_or_lack_one_each_get_their_own_item(lab):
    items = [{"item": "a", "text": "x"}, {"item": "a", "text": "x"}, {"item": "a#1", "text": "y"}]
    shared = simulate(lab, items, votes=1)["outputs"]["ask"]
    bare = simulate(lab, [{"text": "x"}, {"text": "x"}, {"text": "y"}], votes=1)["outputs"]["ask"]

    assert [(row["item"], row["source_item"]) for row in shared] == [("a#2", "a"), ("a#3", "a"), ("a#1", "a#1")]
    assert len({row["item"] for row in bare}) == 3


def test_a_second_task_moves_the_first_ones_columns_aside(lab):
    verify = crowd_task("ask", votes=1)
    verify["params"]["task"][1]["name"] = "verdict"
    blocks = {"ask": crowd_task(votes=2), "first": code('return input["ask"]', "ask"), "verify": verify}

    outputs = lab.run(blocks, items=texts(2), simulate=True)["outputs"]

    assert [(row["source_item"], row["source_worker"], row["source_seconds"]) for row in outputs["verify"]] == [
        (row["item"], row["worker"], row["seconds"]) for row in outputs["first"]
    ]


def test_a_replay_gives_only_recorded_answers_and_counts_what_is_missing(lab):
    report = lab.run({"ask": crowd_task(votes=5)}, items=texts(5), recording=recording())

    given = [{name: row[name] for name in ("item", "worker", "label")} for row in report["outputs"]["ask"]]
    assert sorted(given, key=lambda row: (row["item"], row["worker"])) == recording()
    assert (report["state"], counts(report)) == ("finished", (20, 0, 5))


def test_the_seed_decides_which_recorded_answers_are_used(lab):
    def replay(seed, name):
        return lab.run({"ask": crowd_task(votes=2)}, items=texts(4), recording=recording(), seed=seed, name=name)

    assert replay(0, "A")["outputs"] == replay(0, "B")["outputs"] != replay(1, "A")["outputs"]


def test_ids_and_a_recording_may_differ_in_letter_case(lab):
    shouted = [{name.title(): value.upper() for name, value in row.items()} for row in recording()]

    rows = lab.run(
        {"ask": crowd_task(votes=5)}, items=[{"ID": n, "text": "x"} for n in range(1, 5)], recording=shouted
    )["outputs"]["ask"]

    assert Counter(row["label"] for row in rows) == {"yes": 10, "no": 10}


@pytest.mark.parametrize("options", [{"simulate": True}, {"recording": recording(workers=30)}])
def test_the_conditions_of_a_group_share_nobody(lab, options):
    blocks = {"a": crowd_task(group="g"), "b": crowd_task(group="g")}

    outputs = lab.run(blocks, items=texts(4), **options)["outputs"]

    assert {row["worker"] for row in outputs["a"]}.isdisjoint(row["worker"] for row in outputs["b"])
    assert [(row["experimental_group"], row["condition"]) for row in outputs["b"]] == [("g", "b")] * 12


def test_a_rehearsal_played_a_page_at_a_time_gets_past_people_who_leave(lab):
    blocks = {"ask": crowd_task(simulation={"drop_out": 0.5})}
    run = lab.start(blocks, items=texts(4), simulate=True, pace=1)
    for _ in range(60):
        Step.objects.filter(state="waiting").update(due_at=1)
        lab.work()

    assert lab.finish(run)["outputs"] == lab.run(blocks, items=texts(4), simulate=True, name="Quick")["outputs"]


def test_an_interrupted_rehearsal_ends_like_an_uninterrupted_one(lab):
    run = lab.start({"ask": crowd_task()}, items=texts(10), simulate=True, pace=3)
    assert states(lab.finish(run)) == {"ask": "waiting"}
    services.cancel_run(run)
    Run.objects.update(pace=None)
    services.retry_run(run)

    report = lab.finish(run)

    assert counts(report) == (30, 0, 0)
    assert report["outputs"] == simulate(lab, texts(10), name="Other")["outputs"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"items": [{"txt": "x"}]}, "Block “ask”: Its input has no column “text”. Did you mean “txt”"),
        ({"items": [{"text": "x", "label": "y"}]}, "already has a column “label”"),
        ({}, "add items to the project"),
        ({"items": texts(1), "recording": [{"item": 1, "label": "no"}]}, "no column “worker”"),
        ({"items": texts(1), "recording": [{"item": 1, "worker": 1, "label": "dog"}]}, "answer 1.*“dog” is not one"),
    ],
)
def test_what_cannot_work_is_refused_before_a_run_exists(lab, options, message):
    with pytest.raises(Refusal, match=message):
        lab.start({"keep": code('return input["default"]'), "ask": crowd_task("keep")}, **options)

    assert not Run.objects.exists()


def test_a_column_that_only_the_run_shows_to_be_missing_fails_before_publishing(lab):
    report = lab.run({"make": code('return [{"other": 1}]'), "ask": crowd_task("make")})

    assert "no column “text”" in report["blocks"]["ask"]["error"]
    assert not Job.objects.exists()


def test_no_rows_need_no_answers(lab):
    report = lab.run({"none": code("return []"), "ask": crowd_task("none")})

    assert (report["state"], report["outputs"], Answer.objects.count()) == ("finished", {"ask": []}, 0)
