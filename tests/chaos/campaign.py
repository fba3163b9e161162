"""Faults one after another, each followed by a wait for work to resume."""

import time
from collections import defaultdict
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import pairwise
from random import Random
from statistics import median

from tests.chaos import invariants
from tests.chaos.faults import REFUSE_WRITES, Faults
from tests.chaos.stage import Stage, faketime_library, load
from tests.chaos.workload import Workload
from tests.installation import wait_until

RESUME_SECONDS, PATIENCE_SECONDS = 15, 90
ROUND_SECONDS = 15  # at which a study on Prolific is read when all is well
UNSETTLED = (
    "SELECT id FROM runs_run WHERE ended_at IS NULL UNION ALL"
    " SELECT id FROM prolific_listing listing WHERE quiet_since IS NULL AND NOT EXISTS"
    " (SELECT 1 FROM prolific_submission WHERE listing_id = listing.id AND issue = 'bonus_doubtful')"
)


@dataclass
class Injected:
    kind: str
    began: float
    ended: float
    resumed_in: float
    last_to_resume: str
    load: float


def wait_for_work(workload, since):
    """Until an answer is acknowledged, the watcher hears an event, and every run that needs no person has finished
    another step. Gives what took longest.
    """
    wait_until(lambda: workload.looked_at > since, timeout=PATIENCE_SECONDS)
    before = {run: seen for run, seen in workload.open_runs.items() if seen[0] in ("pipeline", "model")}
    last = ""
    while time.monotonic() < since + PATIENCE_SECONDS:
        missing = [f"run {run} ({seen[0]})" for run, seen in before.items() if workload.open_runs.get(run) == seen]
        missing += ["answers"] * (workload.answered_at < since) + ["events"] * (workload.heard_at < since)
        if not missing:
            break
        last = ", ".join(missing)
        time.sleep(0.05)
    return last


def inject(faults, kind):
    faults.stage.note(kind)
    began = time.monotonic()
    faults.kinds[kind]()
    ended = time.monotonic()
    faults.stage.note("ended")
    last = wait_for_work(faults.workload, ended)
    return Injected(kind, began, ended, time.monotonic() - ended, last, load())


@contextmanager
def at_work(stage, **options):
    with stage, Workload(stage, **options) as workload:
        if stage.on_postgres:
            stage.sql(REFUSE_WRITES)  # none, until a fault says so
        stage.start()
        stage.wait_until_ready()
        workload.begin()
        wait_for_work(workload, time.monotonic())
        yield workload


def settle(stage, workload):
    """Lets runs end and payments arrive. What does not is for the invariants to name."""
    workload.starts_runs = False
    time.sleep(0.5)
    with suppress(AssertionError):
        wait_until(lambda: not stage.sql(UNSETTLED), timeout=240, interval=0.5)
    workload.stop()
    return invariants.gather(stage, workload)


def longest_without_a_round(workload, injected):
    """That any study on Prolific went unread, less the time for which faults lasted, and those faults' numbers."""
    longest = (0, [])
    for reads in workload.rounds.values():
        for (start, status), (end, _) in pairwise(reads):
            if status == "COMPLETED":  # it may rest until more places start it again
                continue
            overlaps = {n: min(end, fault.ended) - max(start, fault.began) for n, fault in enumerate(injected, 1)}
            during = {number: seconds for number, seconds in overlaps.items() if seconds > 0}
            longest = max(longest, (end - start - sum(during.values()), list(during)))
    return longest


def table(injected):
    by_kind = defaultdict(list)
    for fault in injected:
        by_kind[fault.kind].append(fault)
    lines = ["| Fault | Times | Median resumption, s | Longest, s | Load then |", "|---|---|---|---|---|"]
    for kind, faults in [*sorted(by_kind.items()), ("all", injected)]:
        worst, usual = max(faults, key=lambda fault: fault.resumed_in), median(each.resumed_in for each in faults)
        lines.append(f"| {kind} | {len(faults)} | {usual:.1f} | {worst.resumed_in:.1f} | {worst.load:.1f} |")
    return "\n".join(lines)


def totals(evidence):
    payments = sum(len(rewards) + len(bonuses) for rewards, bonuses, _ in evidence.submissions.values())
    return (
        f"{len(evidence.runs):,} runs, {len(evidence.steps):,} steps, {len(evidence.acknowledged):,} acknowledged "
        f"answers, {len(evidence.studies):,} studies, {payments:,} payments. Left to the researcher: "
        f"{len(evidence.retried)} steps that may not repeat, {len(evidence.in_doubt)} bonuses in doubt."
    )


def run(folder, on_postgres, seed, count, only):
    """Gives the problems."""
    if not faketime_library():
        return ["The jumping clock needs libfaketime. On Debian or Ubuntu: sudo apt install libfaketime"]
    stage, injected = Stage(folder, on_postgres=on_postgres, with_clock=True), []
    with at_work(stage) as workload:
        faults = Faults(stage, workload, Random(seed))
        faults.kinds = {name: fault for name, fault in faults.kinds.items() if only in name}
        for number, kind in enumerate(faults.schedule(count), 1):
            injected.append(fault := inject(faults, kind))
            print(
                f"{number:4} {kind}, {fault.ended - fault.began:.1f} s: resumed in {fault.resumed_in:.1f} s"
                f" ({fault.last_to_resume}) at load {fault.load:.1f}",
                flush=True,
            )
            if fault.resumed_in >= PATIENCE_SECONDS or (folder / "stop").exists():
                break
        evidence = settle(stage, workload)
    unread, during = longest_without_a_round(workload, injected)
    print(table(injected), f"Seed {seed}. {totals(evidence)}", sep="\n\n")
    print(f"Outside faults, a study on Prolific went unread for at most {unread:.0f} s; {ROUND_SECONDS} s is usual.")
    slow = [f"After {each.kind}: {each.resumed_in:.1f} s." for each in injected if each.resumed_in > RESUME_SECONDS]
    slow += [f"Prolific was left for too long, over faults {during}."] * (unread > ROUND_SECONDS + RESUME_SECONDS)
    return invariants.violations(evidence) + slow
