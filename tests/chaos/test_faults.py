"""The short version of `make chaos`. It asserts no time."""

import os
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from tests import servers
from tests.chaos import campaign, invariants, soak, workflows
from tests.chaos.faults import Faults
from tests.chaos.stage import Stage

ON_BOTH = ["kill -9 busy worker", "full store", "duplicate delivery", "kill -9 everything", "pause everything"]


@pytest.mark.timeout(900)
def test_runs_answers_and_payments_come_through_faults(tmp_path, migrated_database):
    on_postgres = bool(os.environ.get(servers.DATABASE_VARIABLE))
    stage = Stage(tmp_path, on_postgres=on_postgres, migrated=migrated_database)
    with campaign.at_work(stage, pace=0.1, hurries_prolific=True) as workload:
        faults = Faults(stage, workload, Random(1), brief=True)
        for kind in ["PostgreSQL crash", "Redis crash"] * on_postgres + ON_BOTH[: 4 if on_postgres else 5]:
            campaign.inject(faults, kind)
        evidence = campaign.settle(stage, workload)

    assert invariants.violations(evidence) == [], stage.site.log
    assert evidence.acknowledged and evidence.spent and evidence.first_seen and any(evidence.events.values())


LABELS = [{"item": item, "label": label, "votes": votes} for item, label, votes in workflows.expected("prolific a")]
RUNS = {1: ["pipeline", "finished", workflows.expected("pipeline"), []], 2: ["prolific a", "finished", LABELS, []]}
PAID = dict.fromkeys("st", ([101], [25], True))
SOUND = invariants.Evidence(
    acknowledged=["note"],
    stored=Counter(["note"]),
    started=[1, 2],
    runs=RUNS,
    steps={7: [1, "once", 2, 70, 1]},
    first_seen={7: (2, 70)},
    executions={1: Counter(once=1)},
    retried=Counter(),
    studies=["key"],
    submissions=PAID,
    in_doubt=set(),
    spent=176,
    booked=176,
    events={1: [1, 2, 3]},
    surprises=[],
)
SPOILT = [
    ("stored 0 times", {"stored": Counter()}),
    ("stored 2 times", {"stored": Counter(note=2)}),
    ("after it was committed", {"steps": {7: [1, "once", 2, 70, 2]}}),
    ("after it was committed", {"first_seen": {7: (1, 69)}}),
    ("3 times in 2 attempts", {"executions": {1: Counter(once=3)}, "retried": Counter({1: 2})}),
    ("may not repeat", {"executions": {1: Counter(once=2)}}),
    ("left no count", {"executions": {}}),
    ("2 studies were published", {"studies": ["key", "key"]}),
    ("3 people were hired", {"submissions": PAID | {"u": PAID["s"]}}),
    ("2 rewards", {"submissions": PAID | {"s": [[101, 101], [25], True]}}),
    ("[25, 25]", {"submissions": PAID | {"s": [[101], [25, 25], True]}, "in_doubt": {"s"}}),
    ("bonuses []", {"submissions": PAID | {"s": [[101], [], True]}}),
    ("The ledger has 175", {"booked": 175}),
    ("is gone", {"started": [1, 2, 3]}),
    ("is waiting", {"runs": RUNS | {1: ["pipeline", "waiting", None, []]}}),
    ("gave 0", {"runs": RUNS | {1: ["pipeline", "finished", 0, []]}}),
    ("[1, 3]", {"events": {1: [1, 3]}}),
    ("404", {"surprises": ["404"]}),
]


@pytest.mark.parametrize(("words", "change"), SPOILT)
def test_each_check_can_fail(words, change):
    [violation] = invariants.violations(replace(SOUND, **change))
    assert words in violation and not invariants.violations(SOUND)


def test_the_soak_tells_a_leak_from_warming_up():
    def samples(memory):
        return {minute: Counter({"PSS, MB": memory(minute)}) for minute in range(20)}

    assert not list(soak.growth(samples(lambda minute: 300 + 20 * min(minute, 4))))
    assert list(soak.growth(samples(lambda minute: 300 + 2 * minute))) == ["PSS, MB grew from 314 to 334."]
