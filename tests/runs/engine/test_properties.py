"""Random graphs over several workflows, with products, failures, lost workers and people's interventions."""

import time
from collections import Counter
from contextlib import suppress
from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from runs import reports, services
from runs.engine import store
from runs.engine.frozen import load_plan
from runs.engine.states import Outcome, State, failure
from runs.models import Attempt, Step
from tests.lab import code
from workflows.errors import Refusal
from workflows.models import Project
from workflows.values import Value

DONE = ("finished", "skipped")
PROJECTS = count()
ACTIONS = ["claim"] * 6 + ["finish"] * 5 + ["nothing", "fail", "lose", "resend", "give_back"]
INTERVENTIONS = [services.retry_run, services.skip_block, services.suspend_run, services.resume_run]


@st.composite
def workflows(draw):
    """Blocks depend only on earlier ones, so there is no cycle. Product N is produced only up to block N."""
    size, graphs = draw(st.integers(2, 9)), {}
    for number in range(size):
        blocks = graphs.setdefault(f"w{draw(st.integers(0, 2))}", {})
        after = draw(st.lists(st.sampled_from(sorted(blocks)), unique=True, max_size=3)) if blocks else []
        blocks[f"b{number}"] = code(
            "return 1",
            *after,
            retries=draw(st.integers(0, 1)),
            produces=[f"p{n}" for n in draw(st.sets(st.integers(number, min(number + 1, size)), max_size=2))],
            requires=[f"p{n}" for n in draw(st.sets(st.integers(0, number - 1), max_size=1))] if number else [],
        )
    return graphs


class Trial:
    def __init__(self, lab, graphs):
        lab.project = Project.objects.create(name=f"Trial {next(PROJECTS)}")
        for name, blocks in graphs.items():
            lab.save(blocks, name)
        self.runs = [lab.start(blocks, name=name) for name, blocks in graphs.items()]
        self.blocks = {label: block for blocks in graphs.values() for label, block in blocks.items()}
        self.steps = Step.objects.filter(run__in=self.runs).order_by("pk")
        self.held, self.spent = [], []

    def claim(self, step):
        block, states = self.blocks[step.label], dict(self.steps.values_list("label", "state"))
        assert all(states[parent] in DONE for parent in block["after"]), "started before a parent"
        for product in block["requires"]:
            producers = [label for label, other in self.blocks.items() if product in other["produces"]]
            assert producers and all(states[label] in DONE for label in producers), "started before a product"
        with store.changing(step.run_id) as (machine, _):
            self.held.append((step.run_id, machine.claim(step.number, "0:1")))

    def end(self, action, run_id, claim):
        outcome = Outcome(claim, time.time(), outputs={"out": None if action == "nothing" else Value.of(1)})
        if action == "fail":
            outcome.state, outcome.error = State.FAILED, failure("no")
        with store.changing(run_id) as (machine, _):
            if action == "give_back":
                machine.give_back(claim)
            elif action != "lose":
                machine.settle(outcome, "0:1")
            elif machine.confirm(claim, "0:1"):
                machine.lose(claim.number, blamed=True)
        self.spent.append((run_id, claim))

    def act(self, action, pick):
        def one(things):
            return things[pick % len(things)]

        if action == "claim" and (ready := list(self.steps.filter(state="ready"))):
            self.claim(one(ready))
        elif action == "resend" and self.spent:
            self.end("finish", *one(self.spent))
        elif action == "cancel":
            with suppress(Refusal):
                services.cancel_run(one(self.runs))
        elif callable(action):
            step = one(list(self.steps.all()))
            with suppress(Refusal):
                action(step.run, None if pick > 70 and action != services.skip_block else step.label)
        elif action not in ("claim", "resend") and self.held:
            self.end(action, *self.held.pop(pick % len(self.held)))

    def drain(self):
        while self.held or self.steps.filter(state="ready").exists():
            self.act("finish" if self.held else "claim", 0)

    def check(self):
        finishes = Attempt.objects.filter(step__run__in=self.runs, result="finished").values_list("step_id")
        assert max(Counter(finishes).values(), default=0) <= 1, "finished twice"
        states = dict(self.steps.values_list("label", "state"))
        for run in self.runs:
            report, parents = reports.report(run.pk), load_plan(run.graph_id).parents
            assert report["state"] != "running"
            assert (report["state"] == "finished") == all(states[label] in DONE for label in parents)
            for label, view in report["blocks"].items():
                if view["state"] == "not_started":
                    assert any(states[parent] not in DONE for parent in parents[label]), "forgotten"
                if view["state"] == "waiting":
                    [product] = self.blocks[label]["requires"]
                    producers = [name for name, other in self.blocks.items() if product in other["produces"]]
                    unfinished = [name for name in producers if states[name] not in DONE]
                    assert unfinished or not producers, "waits for what is there"
                    assert any(name in view["reason"] for name in unfinished or ["no block produces"])


@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    graphs=workflows(),
    script=st.lists(
        st.tuples(st.sampled_from([*ACTIONS, *INTERVENTIONS, "cancel"]), st.integers(0, 99)), min_size=15, max_size=50
    ),
)
def test_no_block_starts_early_or_finishes_twice_and_every_run_ends_or_names_its_wait(lab, graphs, script):
    trial = Trial(lab, graphs)
    for action, pick in script:
        trial.act(action, pick)
    trial.drain()
    trial.check()

    for mend in (services.resume_run, services.retry_run):
        for run in trial.runs:
            with suppress(Refusal):
                mend(run)
    trial.drain()
    trial.check()
    assert not trial.steps.filter(state__in=["failed", "cancelled", "suspended"]).exists()
