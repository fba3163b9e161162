import datetime as dt
from zoneinfo import ZoneInfo

import pytest

from runs import services
from runs.flow.approval import decide
from runs.flow.delay import Delay
from runs.models import Run, Step
from tests.lab import code, crowd_task, states, texts
from workflows.errors import Refusal

DOUBLE = {"double": code('return [{"n": row["n"] * 2} for row in input["default"]]')}
UNTIL_BIG = [{"column": "n", "operator": "greater_than", "value": 20}]


def block(type_name, *after, retries=0, **params):
    return {"type": type_name, "after": list(after), "params": params, "retries": retries}


def test_a_delay_holds_no_process_and_then_passes_any_value_on(lab):
    run = lab.start({"a": code("return 7"), "wait": block("delay", "a", seconds=1000)})
    assert lab.finish(run)["state"] == "waiting"
    step = Step.objects.get(label="wait")
    assert step.due_at == pytest.approx(step.started_at + 1000, abs=0.001)

    Step.objects.filter(label="wait").update(started_at=1, due_at=1001)

    assert lab.finish(run)["outputs"] == {"wait": 7}


@pytest.mark.parametrize(
    ("start", "params", "end"),
    [
        ("2027-03-26 08:00", {"until": "9:30"}, "2027-03-26 09:30+01:00"),
        ("2027-03-27 10:00", {"until": "09:30"}, "2027-03-28 09:30+02:00"),
        ("2027-03-26 10:00", {"until": "09:30", "days": ["fri"]}, "2027-04-02 09:30+02:00"),
        ("2027-03-26 09:00", {"until": "09:30", "seconds": 3600, "days": ["mon", "fri"]}, "2027-03-29 09:30+02:00"),
    ],
)
def test_a_delay_ends_at_the_local_hour_across_a_clock_change(start, params, end):
    started_at = dt.datetime.fromisoformat(start).replace(tzinfo=ZoneInfo("Europe/Rome")).timestamp()

    assert Delay(Delay.Params(time_zone="Europe/Rome", **params)).end_of_wait(started_at) == dt.datetime.fromisoformat(
        end
    )


def test_a_rehearsal_waits_for_neither_the_clock_nor_a_person(lab):
    blocks = {"wait": block("delay", seconds=1000), "check": block("approval", "wait")}

    assert lab.run(blocks, items=texts(2), simulate=True)["outputs"] == {"check": texts(2)}


def test_a_person_stops_a_run_and_after_a_retry_lets_it_go_on(lab):
    blocks = {"check": block("approval", question="Fine?", retries=1), "next": code('return input["check"]', "check")}
    run = lab.start(blocks, items=texts(1))
    assert lab.finish(run)["blocks"]["check"]["reason"] == "Waits for approval. Fine?"

    decide(run=run, label="check", approved=False, comment="Too few")
    with pytest.raises(Refusal, match="decided already"):
        decide(run=run, label="check", approved=True)
    report = lab.finish(run)
    assert (states(report), "Too few" in report["blocks"]["check"]["error"]) == (
        {"check": "failed", "next": "not_started"},
        True,
    )

    services.retry_run(run)
    assert lab.finish(run)["state"] == "waiting"
    decide(run=run, label="check", approved=True)
    assert lab.finish(run)["outputs"] == {"next": texts(1)}


@pytest.mark.parametrize(
    ("params", "result"),
    [
        ({}, 6),
        ({"max_rounds": 2}, 12),
        ({"until": UNTIL_BIG, "max_rounds": 9}, 24),
        ({"until": UNTIL_BIG, "max_rounds": 2}, 12),
    ],
)
def test_a_sub_workflow_repeats_until_its_rows_are_settled_or_its_bound_is_reached(lab, params, result):
    lab.save(DOUBLE, "Double")
    run = lab.start({"loop": block("workflow", workflow="Double", **params)}, items=[{"n": 3}])
    lab.save({"double": code("return 'edited since'")}, "Double")

    assert lab.finish(run)["outputs"] == {"loop": [{"n": result}]}


def test_a_sub_workflow_is_rehearsed_with_its_parent(lab):
    lab.save({"ask": crowd_task(votes=2)}, "Ask")

    assert (
        len(lab.run({"sub": block("workflow", workflow="Ask")}, items=texts(3), simulate=True)["outputs"]["sub"]) == 6
    )


def test_a_sub_workflow_is_suspended_cancelled_and_retried_with_its_parent(lab):
    lab.save({"check": block("approval")}, "Check")
    run = lab.start({"sub": block("workflow", workflow="Check")}, items=texts(1))
    seen = []
    for act in (services.suspend_run, services.resume_run, services.cancel_run, services.retry_run):
        lab.work()
        act(run)
        lab.work()
        seen.append(run.children.get().state)

    assert seen == ["suspended", "waiting", "cancelled", "waiting"]
    decide(run=run.children.get(), label="check", approved=True)
    assert lab.finish(run)["outputs"] == {"sub": texts(1)}


def test_a_sub_workflows_failure_is_named_in_its_parent(lab):
    lab.save({"bad": code("return 1 / 0")}, "Bad")

    assert "“bad”: ZeroDivisionError" in lab.run({"sub": block("workflow", workflow="Bad")})["blocks"]["sub"]["error"]


def test_a_sub_workflow_that_is_missing_unbounded_or_its_own_parent_is_refused(lab):
    with pytest.raises(Refusal, match="Block “sub”: The project has no workflow “Absent”"):
        lab.start({"sub": block("workflow", workflow="Absent")})
    with pytest.raises(Refusal, match="needs a bound"):
        lab.start({"sub": block("workflow", workflow="Study", until=UNTIL_BIG)})
    assert not Run.objects.exists()

    assert "inside itself" in lab.run({"sub": block("workflow", workflow="Study")})["blocks"]["sub"]["error"]
