"""Models as a job's participants: who has yet to answer what, and counting their answers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db import transaction

from runs import clock
from runs.crowd.jobs import orders
from runs.crowd.jobs.gold import answers_rightly
from runs.crowd.models import Answer, Enrolment, Order, Participation
from runs.crowd.params import DoParams
from runs.crowd.participation import assignment
from runs.crowd.participation.admission import FOR_GOOD
from runs.crowd.platforms.model.asks import Ask
from runs.crowd.platforms.model.models import Exchange, Tally
from runs.crowd.platforms.model.params import Voter
from runs.sql import execute_many, from_json, query, query_in, to_json

UNITS_PER_READ = 200
Status = Answer.Status


class Panel:
    """An order's voters. Gold items measure them, and only a researcher excludes one."""

    def __init__(self, order: Order, block: DoParams, voters: Sequence[Voter]) -> None:
        self._order, self._block = order, block
        with transaction.atomic():
            self.ids = {voter: self._enrol(voter) for voter in voters}

    def barred(self) -> set[int]:
        sql = (
            "SELECT participant_id FROM crowd_enrolment JOIN crowd_participant person ON person.id = participant_id"
            " WHERE job_id = %s AND (excluded_for <> '' OR is_blocked)"
        )
        return {participant_id for (participant_id,) in query(sql, self._order.job_id)}

    def unasked(self, tally: Tally) -> Iterator[Ask]:
        """Gold comes first, so that a poor model shows before much is spent. Reads a few units at a time."""
        gold = [unit_id for ids in self._order.job.gold.values() for unit_id in ids]
        for start in range(0, len(gold), UNITS_PER_READ):
            sql = "SELECT id, shown, gold, %s FROM crowd_unit WHERE id IN ({}) ORDER BY id"
            yield from self._asks(tally, list(query_in(sql, len(self.ids), among=gold[start : start + UNITS_PER_READ])))
        sql = (
            "SELECT id, shown, gold, wanted - answered FROM crowd_unit unit WHERE id > %s AND id <= %s"
            " AND answered < wanted AND EXISTS (SELECT 1 FROM crowd_demand WHERE unit_id = unit.id AND order_id = %s)"
            " ORDER BY id LIMIT %s"
        )
        order_id = self._order.pk
        [(first, last)] = query("SELECT MIN(unit_id), MAX(unit_id) FROM crowd_demand WHERE order_id = %s", order_id)
        after = (first or 0) - 1
        while units := query(sql, after, last or 0, order_id, UNITS_PER_READ):
            yield from self._asks(tally, units)
            after = units[-1][0]

    def count(self, answers: Sequence[tuple[Ask, dict[str, Any], float]]) -> None:
        """Each with its responses and seconds. Call this in a transaction."""
        barred, stored = self.barred(), self._answered([ask.unit_id for ask, *_ in answers])
        rows, counted, counts = [], [], defaultdict[int, list[int]](lambda: [0, 0, 0])
        for ask, responses, seconds in answers:
            if (ask.unit_id, who := self.ids[ask.voter]) in stored:
                continue
            is_right = answers_rightly(self._block, ask.gold, responses) if ask.gold else None
            if ask.gold or who in barred:
                status = Status.GOLD if ask.gold else Status.EXCLUDED
            else:
                status = Status.COUNTED if orders.take_place(ask.unit_id) else Status.SPARE
            counted += [ask.unit_id] * (status == Status.COUNTED)
            counts[who][bool(ask.gold)] += 1
            counts[who][2] += bool(is_right)
            rows.append((ask.unit_id, who, to_json(responses), round(seconds, 3), clock.now(), status.value, is_right))
        job_id = self._order.job_id
        execute_many(
            "INSERT INTO crowd_answer (job_id, unit_id, participant_id, responses, seconds, submitted_at, status,"
            " is_right) VALUES (%s, %s, %s, %s, %s, %s, %s, %s)",
            [(job_id, *row) for row in rows],
        )
        execute_many(
            "UPDATE crowd_enrolment SET answers = answers + %s, gold_seen = gold_seen + %s,"
            " gold_right = gold_right + %s WHERE participant_id = %s AND job_id = %s",
            [(*numbers, who, job_id) for who, numbers in counts.items()],
        )
        while counted:  # it counts one answer for each unit at a time
            orders.count_answers(once := list(dict.fromkeys(counted)))
            for unit_id in once:
                counted.remove(unit_id)

    def _asks(self, tally: Tally, units: list[Any]) -> Iterator[Ask]:
        unit_ids = [unit[0] for unit in units]
        settled, barred, failures = self._answered(unit_ids), self.barred(), defaultdict(list)
        sql = (
            "SELECT unit_id, participant_id, outcome, was_given_up FROM model_exchange"
            " WHERE tally_id + 0 = %s AND unit_id IN ({})"
        )
        for unit_id, who, outcome, was_given_up in query_in(sql, tally.pk, among=unit_ids):
            failures[unit_id, who].append(outcome == Exchange.Outcome.FAILED)
            if was_given_up:
                settled.add((unit_id, who))
        for unit_id, shown, gold, lacking in units:
            free = [
                (voter, who) for voter, who in self.ids.items() if who not in barred and (unit_id, who) not in settled
            ]
            for voter, who in free[:lacking]:
                earlier = failures[unit_id, who]
                yield Ask(unit_id, from_json(shown), from_json(gold), voter, earlier.count(False), earlier.count(True))

    def _answered(self, unit_ids: list[int]) -> set[tuple[int, int]]:
        return set(query_in("SELECT unit_id, participant_id FROM crowd_answer WHERE unit_id IN ({})", among=unit_ids))

    def _enrol(self, voter: Voter) -> int:
        job, run = self._order.job, self._order.run
        participant = assignment.participant_named(run.project_id, job.source, voter.name)
        if not assignment.find_enrolment(job.pk, participant.pk):
            assignment.enrol(job, participant, run_id=run.pk, stage=Enrolment.Stage.WORK)
            new = {"arrived_at": clock.now(), "holds_until": FOR_GOOD, "status": Participation.Status.ADMITTED}
            part, _ = participant.participations.get_or_create(study_id=job.study_id, defaults=new)
            part.conditions = " ".join(dict.fromkeys([*part.conditions.split(), job.block_uid]))
            part.code = "model"  # so that it stands as completed, and not as somebody who left
            part.save(update_fields=["conditions", "code"])
        return participant.pk
