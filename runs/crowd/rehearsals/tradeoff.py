"""Accuracy against cost: a replay's recording tried with other numbers of votes, fixed and adaptive."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any

import numpy as np

from runs.crowd.jobs.adaptive import Vote, confidence_of, votes_on
from runs.crowd.jobs.subjects import Subject
from runs.crowd.models import Order
from runs.crowd.params import DoParams
from runs.crowd.platforms.replayed import shuffled_pages
from runs.crowd.rehearsals.responses import read_cell
from runs.crowd.task import Question
from runs.crowd.web.inputs import params_of, stored_input, subjects_of
from runs.engine.frozen import load_plan
from runs.outputs import load_value
from workflows.errors import Refusal
from workflows.inference import ratings
from workflows.inference.blend import blend
from workflows.inference.calibration import estimate
from workflows.inference.settling import Rule
from workflows.inference.votes import Codes
from workflows.values import as_text

MAX_ITEMS = 1000
MAX_VOTES = 20
CONFIDENCES = (0.8, 0.87, 0.92, 0.95)


@dataclass(frozen=True)
class Point:
    confidence: float | None  # None for fixed votes
    votes_per_item: float
    score: float


@dataclass(frozen=True)
class Tradeoff:
    question: str
    measure: str  # "accuracy", or "rmse" for numbers
    truth_column: str  # empty where it is scored against the label from all recorded votes
    items: int
    scored: int
    least: int
    most: int
    points: list[Point]


def tradeoff_of(order: Order) -> Tradeoff:
    if not order.run.recording_id:
        raise Refusal("Accuracy against cost needs recorded answers. Rehearse the workflow with a replay.")
    return _tradeoff(order.pk, order.run.recording_id, order.run.graph_id)


@lru_cache(maxsize=32)
def _tradeoff(order_id: int, recording: str, graph: str) -> Tradeoff:
    order = Order.objects.select_related("run", "job__study").get(pk=order_id)
    params = params_of(order.label, load_plan(graph).spec.blocks)
    if not params.settling_questions:
        raise Refusal("The task has no required choice, comparison, scale or number to score.")
    if not (inputs := stored_input(order.run, order.label)):
        raise Refusal("The block's items are no longer stored. Replay the workflow again.")
    subjects = {s.item: s for s in islice((s for s in subjects_of(inputs, params) if not s.gold), MAX_ITEMS)}
    recorded, conditions = defaultdict(list), list(order.job.study.conditions.values())
    for worker, page in shuffled_pages(load_value(recording), params, order.label, conditions, order.run.seed):
        for each in page:
            if subject := subjects.get(each.item):
                recorded[each.item].append(Vote(each.item, worker, each.reply(params, subject.shown).responses))
    if not recorded:
        raise Refusal("The recording has no answers to the block's first items.")
    trial = _Trial(params, dict(recorded), subjects)
    most = min(order.votes if order.least_votes else MAX_VOTES, MAX_VOTES, int(trial.available.max()))
    least = order.least_votes or 2
    fixed = sorted({min(count, most) for count in (1, 2, 3, 4, 5, 7, 10, 15, most)})
    points = [trial.point(None, np.minimum(trial.available, count)) for count in fixed]
    for confidence in sorted({*CONFIDENCES, params.vote_range.confidence}) if least < most else ():
        points.append(trial.point(confidence, trial.adapt(Rule(least, most, confidence))))
    measure = "rmse" if trial.question.settles_as == "rating" else "accuracy"
    return Tradeoff(trial.question.name, measure, trial.column, len(recorded), len(trial.truth), least, most, points)


class _Trial:
    """Each item takes its recorded votes in the replay's order."""

    def __init__(self, params: DoParams, recorded: dict[str, list[Vote]], subjects: dict[str, Subject]) -> None:
        self._questions, self._recorded = params.settling_questions, recorded
        self.question = self._questions[0]
        self.available = np.array([len(votes) for votes in recorded.values()])
        self.column = ""
        self.truth: dict[str, Any] = {}
        for column in (f"{self.question.name}_gold", "truth"):
            if not self.truth and (truth := _truth_in(column, self.question, [subjects[item] for item in recorded])):
                self.column, self.truth = column, truth
        self.truth = self.truth or self._labels(self.available)

    def adapt(self, rule: Rule) -> Codes:
        asked = np.full(len(self.available), rule.least)
        while True:
            had = np.minimum(asked, self.available)
            confidence = confidence_of(list(self._recorded), self._votes(had), self._questions, {})
            before, asked = asked, rule.votes_wanted(confidence, had, asked, is_stalled=True)
            if not (asked > before).any():
                return had

    def point(self, confidence: float | None, had: Codes) -> Point:
        labels = self._labels(had)
        pairs = [(labels[item], right) for item, right in self.truth.items() if item in labels]
        if self.question.settles_as == "rating":
            score = math.sqrt(sum((float(label) - float(right)) ** 2 for label, right in pairs) / max(len(pairs), 1))
        else:
            score = sum(label == right for label, right in pairs) / max(len(self.truth), 1)
        return Point(confidence, float(had.mean()), score)

    def _votes(self, had: Codes) -> list[Vote]:
        return [vote for votes, count in zip(self._recorded.values(), had, strict=True) for vote in votes[:count]]

    def _labels(self, had: Codes) -> dict[str, Any]:
        if not (votes := votes_on(self.question, self._votes(had), {})):
            return {}
        if self.question.settles_as == "rating":
            labels = ratings.model_or_median(ratings.Ratings(votes, np.array(votes.labels, float))).value.tolist()
        else:
            labels = [votes.labels[code] for code in estimate(votes, blend(votes)).label]
        return dict(zip(votes.items, labels, strict=True))


def _truth_in(column: str, question: Question, subjects: list[Subject]) -> dict[str, Any]:
    truth = {}
    for subject in subjects:
        if cell := as_text(subject.row.get(column)).strip():
            try:  # the true value of a rating is often a mean, which lies between the scale's steps
                is_number = question.settles_as == "rating"
                truth[subject.item] = float(cell) if is_number else as_text(read_cell(question, cell, subject.shown))
            except (Refusal, ValueError):
                raise Refusal(
                    f"Item “{subject.item}” has “{cell[:100]}” in “{column}”, which is no answer to the question. "
                    "Correct or clear it."
                ) from None
    return truth
