"""What must hold after any faults. `gather` reads the evidence, and each check gives what is wrong with it."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from tests.chaos import workflows

OUTPUTS = """
import json
from runs import reports
from runs.engine.frozen import load_plan
from runs.models import Run
runs = {run.pk: (run, reports.report(run.pk)) for run in Run.objects.all()}
print(json.dumps({
    pk: [run.workflow.name, report["state"], next(iter(report["outputs"].values()), None),
         [block["error"] for block in report["blocks"].values() if block["error"]],
         load_plan(run.graph_id).spec.parameters.get("tally", "")]
    for pk, (run, report) in runs.items()
}))
"""


@dataclass
class Evidence:
    acknowledged: list  # answers' notes
    stored: Counter  # the same, in the database
    started: list  # runs whose start was acknowledged
    runs: dict  # id: workflow, state, output, errors
    steps: dict  # id: run, label, attempts, entry, finished attempts
    first_seen: dict  # step: attempts and entry, when it was first seen committed
    executions: dict  # run: the count for each label, from outside the database
    retried: Counter  # by the researcher, for each run
    studies: list  # the key in the name of each that was published on Prolific
    submissions: dict  # id: its rewards, its bonuses, and whether one is due
    in_doubt: set  # submissions whose bonus is listed for the researcher's review
    spent: int  # by Prolific's books
    booked: int  # by the ledger
    events: dict  # run: the numbers that the watcher got
    surprises: list


def gather(stage, workload):
    prolific, sql = workload.prolific, stage.sql
    notes = [json.loads(responses)["note"] for (responses,) in sql("SELECT responses FROM crowd_answer")]
    steps = sql(
        "SELECT id, run_id, label, attempts, entry_id,"
        " (SELECT COUNT(*) FROM runs_attempt WHERE step_id = step.id AND result = 'finished') FROM runs_step step"
    )
    rewards, bonuses = prolific.paid("reward"), prolific.paid("bonus")
    worked = {id for (id,) in sql("SELECT remote_id FROM prolific_submission WHERE answers > 0")}
    doubted = sql("SELECT remote_id FROM prolific_submission WHERE issue = 'bonus_doubtful'")
    runs, tallies = json.loads(stage.site.python(OUTPUTS)), workload.executions()
    return Evidence(
        acknowledged=list(workload.answers),
        stored=Counter(notes),
        started=list(workload.started),
        runs={int(id): run for id, (*run, _) in runs.items()},
        steps={id: step for id, *step in steps},
        first_seen=dict(workload.first_seen),
        executions={int(id): tallies.get(Path(tally).name, Counter()) for id, (*_, tally) in runs.items()},
        retried=Counter(workload.retried),
        studies=[
            each["internal_name"].split()[0] for each in prolific.studies.values() if each["status"] != "UNPUBLISHED"
        ],
        submissions={id: [rewards.get(id, []), bonuses.get(id, []), id in worked] for id in prolific.submissions},
        in_doubt={id for (id,) in doubted},
        spent=prolific.spent,
        booked=sql("SELECT COALESCE(SUM(amount), 0) FROM money_entry")[0][0],
        events={run: [number for number, _ in events] for run, events in workload.events.items()},
        surprises=list(workload.surprises),
    )


def no_answer_is_lost(evidence):
    for note in evidence.acknowledged:
        if evidence.stored[note] != 1:
            yield f"The acknowledged answer {note} is stored {evidence.stored[note]} times."


def no_committed_step_runs_again(evidence):
    for id, (run, label, attempts, entry, commits) in evidence.steps.items():
        executions = evidence.executions.get(run, {}).get(label, 0)
        if commits > 1 or evidence.first_seen.get(id, (attempts, entry)) != (attempts, entry):
            yield f"“{label}” of run {run} changed after it was committed."
        if executions > attempts:
            yield f"“{label}” of run {run} was executed {executions} times in {attempts} attempts."
        if label == "once" and executions > 1 + evidence.retried[run]:
            yield f"“once” of run {run} was executed {executions} times, though it may not repeat by itself."
        if label in workflows.COUNTED and commits and not executions:
            yield f"“{label}” of run {run} is committed, and left no count."


def no_study_or_payment_is_doubled(evidence):
    wanted = sum(name.startswith("prolific") for name, *_ in evidence.runs.values())
    if len(evidence.studies) > min(wanted, len(set(evidence.studies))):  # a run may add places to the last one's
        yield f"{len(evidence.studies)} studies were published for {wanted} runs: {evidence.studies}"
    if len(evidence.submissions) != wanted * workflows.VOTES["prolific"]:
        yield f"{len(evidence.submissions)} people were hired for {wanted} runs."
    for id, (rewards, bonuses, has_worked) in evidence.submissions.items():
        if len(rewards) != 1:
            yield f"Submission {id} got {len(rewards)} rewards."
        if bonuses != [workflows.BONUS] * has_worked and (bonuses or id not in evidence.in_doubt):
            yield f"Submission {id} got the bonuses {bonuses}."
    if evidence.booked != evidence.spent:
        yield f"The ledger has {evidence.booked}, and Prolific's books have {evidence.spent}."


def every_run_ends_right(evidence):
    for run in set(evidence.started) - evidence.runs.keys():
        yield f"Run {run} was started, and is gone."
    for run, (name, state, output, errors) in evidence.runs.items():
        if state != "finished":
            yield f"Run {run} of {name} is {state}: {errors}"
        elif workflows.essence(name, output) != workflows.expected(name):
            yield f"Run {run} of {name} gave {output}."


def watchers_get_each_event_once(evidence):
    for run, numbers in evidence.events.items():
        if numbers != list(range(1, len(numbers) + 1)):
            yield f"The watcher of run {run} got the events {numbers}."


def nobody_is_refused(evidence):
    yield from evidence.surprises


CHECKS = (
    no_answer_is_lost,
    no_committed_step_runs_again,
    no_study_or_payment_is_doubled,
    every_run_ends_right,
    watchers_get_each_event_once,
    nobody_is_refused,
)


def violations(evidence):
    return [violation for check in CHECKS for violation in check(evidence)]
