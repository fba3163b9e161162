"""Who came to an order's task, and what became of them, noted as its answers are gathered.

A job goes on changing: later runs add people, and people come back, or are excluded. A run's report reads this instead.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import median
from typing import Any

from django.db import models

from runs.crowd.models import Answer, Enrolment, Order, Participation, Roll
from runs.crowd.params import DoParams
from runs.crowd.participation.studies import consent_hash
from runs.models import Source
from runs.sql import query


class Fate(models.TextChoices):
    """Everybody has one in each task. Over several tasks, they have the first of theirs in this order."""

    COUNTED = "counted", "Gave answers that are in the results"
    ATTENTION = "attention", "Excluded for failing attention checks"
    SPEED = "speed", "Excluded for answering too fast"
    GOLD = "gold", "Excluded for low accuracy on gold items"
    RETURNED = "returned", "Excluded after returning their submission"
    REJECTED = "rejected", "Excluded after their submission was rejected"
    BY_HAND = "by_hand", "Excluded by a researcher"
    FAILED_TEST = "failed_test", "Failed the qualification test"
    SCREENED_OUT = "screened_out", "Screened out"
    OVER_QUOTA = "over_quota", "Turned away by a quota"
    UNUSED = "unused", "Gave only answers that were not needed"
    NO_ANSWER = "no_answer", "Gave no answer"


# By how the stored reason begins. Any other is a researcher's own words, which may name somebody.
_EXCLUSIONS = {
    "Attention checks failed: ": Fate.ATTENTION,
    "Pages sent in under ": Fate.SPEED,
    "Gold items right: ": Fate.GOLD,
    "Their quota filled up ": Fate.OVER_QUOTA,
    "Returned their submission on ": Fate.RETURNED,
    "Rejected on ": Fate.REJECTED,
}
_TURNED_AWAY: dict[str, Fate] = {
    Participation.Status.SCREENED_OUT: Fate.SCREENED_OUT,
    Participation.Status.OVER_QUOTA: Fate.OVER_QUOTA,
}
_ENROLLED = (
    "SELECT participant_id, run_number, stage, excluded_for, pages, gold_seen, gold_right FROM crowd_enrolment"
    " WHERE job_id = %s"
)
_ARRIVED = "SELECT participant_id, status, conditions, consent, arrived_at FROM crowd_participation WHERE study_id = %s"


class RollCall:
    """Is told each item's answers as they go into the output, so the two cannot differ."""

    def __init__(self, order: Order, params: DoParams) -> None:
        self._order, self._params, self._began = order, params, order.run.started_at.timestamp()
        self._used: Counter[int] = Counter()  # by participant, like the next
        self._excluded: Counter[int] = Counter()
        self._met: set[int] = set()
        self._votes: Counter[int] = Counter()  # how many items have so many
        self._times, self._seconds = array("d"), array("d")

    def note_item(self, used: Sequence[Any], left_out: Sequence[Any]) -> None:
        """Each answer has `participant_id`, `status`, `seconds` and `submitted_at`."""
        self._votes[len(used)] += 1
        for answer in used:
            self._used[answer.participant_id] += 1
            self._times.append(answer.submitted_at)
            if answer.seconds is not None:
                self._seconds.append(answer.seconds)
        for answer in left_out:
            self._met.add(answer.participant_id)
            self._excluded[answer.participant_id] += answer.status == Answer.Status.EXCLUDED

    def roll(self) -> Roll:
        """Not yet saved."""
        order, job = self._order, self._order.job
        enrolled = {person: rest for person, *rest in query(_ENROLLED, job.pk)}
        arrived = {person: rest for person, *rest in query(_ARRIVED, job.study_id)}
        # Whoever was turned away while reused answers were being bought belongs to the story of those answers.
        runs = {enrolled[person][0] for person in self._used if person in enrolled} if order.reused else set()
        fates = dict.fromkeys(self._used, Fate.COUNTED)
        for person, (run_id, stage, reason, pages, *_) in enrolled.items():
            status, *_, arrived_at = arrived.get(person) or ("", 0)
            looked_in = not pages and (run_id in runs or arrived_at >= self._began)
            if person not in fates and (person in self._met or run_id == order.run_id or looked_in):
                fates[person] = _fate(reason, stage, status, pages)
        for person, (status, arm, _, arrived_at) in arrived.items() if job.source == Source.LIVE else ():
            if person not in enrolled and job.block_uid in arm.split() and arrived_at >= self._began:
                fates[person] = _TURNED_AWAY.get(status, Fate.NO_ANSWER)
        people = defaultdict(list)
        for person, fate in sorted(fates.items()):
            people[fate.value].append(person)
        asked, kept = consent_hash(self._params.study), [enrolled[each] for each in self._used if each in enrolled]
        figures = {
            "items": self._votes.total(),
            "answers": self._used.total(),
            "earlier": sum(at < self._began for at in self._times),
            "excluded": sum(count for person, count in self._excluded.items() if fates.get(person) != Fate.COUNTED),
            "fewest_votes": min(self._votes, default=0),
            "most_votes": max(self._votes, default=0),
            "first_at": min(self._times, default=None),
            "last_at": max(self._times, default=None),
            "median_seconds": median(self._seconds) if self._seconds else None,
            "gold_seen": sum(seen for *_, seen, _ in kept),
            "gold_right": sum(right for *_, right in kept),
            "all_consented": bool(asked) and all(each in arrived and arrived[each][2] == asked for each in self._used),
        }
        return Roll(order=order, people=people, figures=figures)


def _fate(reason: str, stage: str, status: str, pages: int) -> Fate:
    if reason:
        return next((fate for start, fate in _EXCLUSIONS.items() if reason.startswith(start)), Fate.BY_HAND)
    if stage == Enrolment.Stage.FAILED_TEST:
        return Fate.FAILED_TEST
    return _TURNED_AWAY.get(status) or (Fate.UNUSED if pages else Fate.NO_ANSWER)
