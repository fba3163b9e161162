"""Made-up participants, who come one after another and take the path that people take."""

from collections.abc import Iterator
from itertools import count
from random import Random
from typing import Any

from runs.crowd.models import Order
from runs.crowd.participation import admission, assignment
from runs.crowd.participation.journey import Journey, Screen
from runs.crowd.participation.studies import Condition, current_setup
from runs.crowd.participation.submission import Reply
from runs.crowd.rehearsals.responses import make_up
from runs.sql import query, to_json

SKILL_SPREAD = 0.15
SPAMMERS_HURRY = 8  # times as fast
PATIENCE = 300  # newcomers in a row who bring the job no further, after which its rules are taken to admit nobody


def simulated_turns(order: Order, seed: int) -> Iterator[None]:
    job = order.job
    condition, fewest_missing, fruitless = current_setup(job.study_id).condition(job.pk), order.missing, 0
    for number in count(order.turns_played):
        person = Person(condition, number, seed)
        while person.act():
            yield
        sql = "SELECT is_open, total - collected - reused + excluded FROM crowd_order WHERE id = %s"
        [(is_open, missing)] = query(sql, order.pk)
        if not missing:  # they are the first to be offered a further round of adaptive votes
            return
        order.turns_played = number + 1
        fewest_missing, fruitless = (
            min(missing, fewest_missing),
            0 if missing < fewest_missing else fruitless + person.is_new,
        )
        if not is_open or fruitless >= PATIENCE:
            return
        yield


class Person:
    """All that they do follows from the seed, their name and what is stored, so they can be taken up again anywhere."""

    def __init__(self, condition: Condition, number: int, seed: int) -> None:
        self._condition, self._number, self.is_new = condition, number, False
        job, params = condition.job, condition.params
        # Blocks that may not share people get their own, or whichever was played first would take them.
        apart = (params.group and not params.is_within) or params.study.keep_out in ("workflow", "project")
        pool = params.group if params.is_within else job.label
        self._name = f"sim-{pool}-{number + 1:02}" if apart else f"sim-{number + 1:02}"
        self._seed, self._key = seed, f"{seed} {self._name}"
        traits, crowd = Random(self._key), params.simulation
        is_spammer = traits.random() < crowd.spammers
        spread = min(SKILL_SPREAD, crowd.skill, 1 - crowd.skill)
        self._skill = 0 if is_spammer else crowd.skill + traits.uniform(-spread, spread)
        self._seconds = crowd.seconds * traits.lognormvariate(0, 0.25) / (SPAMMERS_HURRY if is_spammer else 1)

    def act(self) -> bool:
        """Takes them to the end of their next page. Gives False once they have left."""
        job = self._condition.job
        journey = Journey(job.study_id, self._name, rehearsing=self._condition)
        while (screen := journey.screen()).name != "page":
            if screen.name == "welcome":
                arms = [arm for arm in admission.arms_of(journey.setup) if job.block_uid in arm.split()]
                self.is_new = journey.begin(arms[self._number % len(arms)])
            elif screen.name == "questions":
                questions = journey.setup.rules.questions
                journey.answer_questions(make_up(questions, {}, truth="", person=Random(self._key), skill=0, gold={}))
            elif screen.name in ("instructions", "feedback"):
                journey.go_on(screen.name)
            else:
                return False
        return self._take(journey, screen)

    def _take(self, journey: Journey, screen: Screen) -> bool:
        page, enrolment, params = screen.page, screen.enrolment, self._condition.params
        assert page and enrolment
        draws = Random(f"{self._key} {self._condition.job.label} {enrolment.pages}")
        if draws.random() < params.simulation.drop_out:
            assignment.give_up_page(enrolment)
            journey.lapse()
            return False
        gold = assignment.gold_on([unit_id for unit_id in page.unit_ids if unit_id not in page.held])
        replies = {
            unit_id: self._reply(shown, gold.get(unit_id, {}))
            for unit_id, shown in assignment.shown_on(page.unit_ids).items()
        }
        check = page.check and (page.check.answer if self._skill else draws.choice(page.check.options))
        journey.submit(page, replies, check)
        return True

    def _reply(self, shown: dict[str, str], gold: dict[str, Any]) -> Reply:
        item = f"{self._seed} {to_json(shown)}"
        draws, accepted = Random(f"{self._name} {item}"), {name: each["accepted"] for name, each in gold.items()}
        may_skip = self._number > 0  # so that even the smallest rehearsal answers every optional question
        responses = make_up(
            self._condition.params.task,
            shown,
            truth=item,
            person=draws,
            skill=self._skill,
            gold=accepted,
            may_skip=may_skip,
        )
        return Reply(responses, round(self._seconds * draws.lognormvariate(0, 0.4), 1))
