"""A participant's path through a study. What they see next follows from what is stored, never from an address.

Use a `Journey` inside one transaction. People and the simulated crowd both come through here.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.crypto import get_random_string

from runs import clock
from runs.crowd.jobs import orders
from runs.crowd.models import Answer, Enrolment, Job, Page, Participation
from runs.crowd.participation import admission, assignment, submission
from runs.crowd.participation.admission import FOR_GOOD, Status
from runs.crowd.participation.assignment import Handout, Stage
from runs.crowd.participation.studies import Condition, current_setup
from runs.crowd.participation.submission import Reply
from runs.crowd.platforms.base import Person
from runs.sql import fetch, from_json, query, to_json, update

CODE_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


@dataclass(frozen=True)
class Screen:
    name: str  # welcome, instructions, questions, page, feedback, thanks, or why there is nothing to do
    condition: Condition | None = None
    enrolment: Enrolment | None = None
    page: Handout | None = None
    may_return: bool = False  # there may be more to do later
    why: str = ""  # there is nothing to do, for somebody who is thanked


class Journey:
    def __init__(
        self, study_id: int, name: str, *, rehearsing: Condition | None = None, recruit: Person | None = None
    ) -> None:
        """A rehearsal plays one condition by itself, whatever the hour. `recruit` is whom a platform sent."""
        self._recruit = recruit
        self.setup, self._name, self._rehearsing = current_setup(study_id), name, rehearsing
        self.participant = assignment.find_participant(self.setup.project_id, self.setup.study.source, name)
        self.answered: Job | None = None  # whose progress the caller announces before it commits
        where = "participant_id = %s AND study_id = %s"
        self.person = fetch(Participation, where, self.participant.pk, study_id) if self.participant else None

    def screen(self) -> Screen:
        """Hands out a page if one is due. A newcomer is given nothing: they may be a chat program's preview."""
        if barrier := self._barrier():
            return self._ending(barrier, may_return=barrier == "not_now")
        if self.person is None or self.person.consent != self.setup.consent_hash:
            lone = len(admission.arms_of(self.setup)) == 1
            return Screen("welcome", self.setup.condition(next(iter(self.setup.open_jobs.values()))) if lone else None)
        if self.person.has_stopped:
            return self._ending("full", may_return=True)
        sequence = self.person.conditions.split()
        if self._rehearsing:
            return self._screen_in(self.person, self._rehearsing) or self._ending("closed")
        for position in range(self.person.position, len(sequence)):
            condition = self.setup.open_condition(sequence[position])
            if condition and (screen := self._screen_in(self.person, condition)):
                if position != self.person.position:
                    update(self.person, position=position)
                return screen
        enrolment = assignment.find_enrolment(condition.job.pk, self.person.participant_id) if condition else None
        if condition and enrolment and not self._is_capped(condition, enrolment) and assignment.may_get_more(enrolment):
            return self._ending("full", may_return=True)
        return self._ending("closed")

    def begin(self, arm: str | None = None) -> bool:
        """They have agreed, or pressed Start. Gives False where there is no room, and then stores nothing."""
        welcome = self.screen()
        if welcome.name != "welcome":
            return True
        if self.person:
            update(self.person, consent=self.setup.consent_hash)
            return True
        if (arm := arm or admission.choose_arm(self.setup)) is None:
            return False
        self.participant = assignment.participant_named(self.setup.project_id, self.setup.study.source, self._name)
        self.person = Participation.objects.create(
            study=self.setup.study,
            participant=self.participant,
            conditions=arm,
            consent=self.setup.consent_hash,
            arrived_at=clock.now(),
            holds_until=0,
        )
        if welcome.condition and not self.setup.rules.consent:  # the welcome page held the instructions
            self._enrol(welcome.condition, Stage.TRAINING)
        return True

    def go_on(self, seen: str) -> None:
        """Past the instructions or a training item's feedback, if that is where they are."""
        screen = self.screen()
        if screen.name == seen and screen.enrolment and seen in (Stage.INSTRUCTIONS, Stage.FEEDBACK):
            update(screen.enrolment, stage=Stage.TRAINING.value)

    def answer_questions(self, responses: dict[str, Any]) -> None:
        """Once only, so that nobody can try other answers until they are admitted."""
        if self.person and self.screen().name == "questions":
            update(
                self.person,
                attributes=to_json(from_json(self.person.attributes) | responses),
                asked=self.setup.questions_hash,
                status=Status.ARRIVED.value,
            )

    def submit(self, page: Handout, replies: Mapping[int, Reply], check_response: Any = None) -> None:
        """Answers are stored even if the study has closed since their page was handed out."""
        assert self.person
        if page.state == Page.State.SUBMITTED:
            return
        condition = self.setup.condition(page.job_id)
        enrolment = assignment.find_enrolment(page.job_id, self.person.participant_id)
        assert enrolment
        if page.stage == Stage.WORK and not enrolment.excluded_for and not self._admit(self.person, condition):
            submission.exclude(condition.job, enrolment, "Their quota filled up while they were away.")
        submission.submit_page(condition, enrolment, page, replies, check_response=check_response)
        if page.stage == Stage.WORK:
            self._hold(self.person, 0 if enrolment.excluded_for else FOR_GOOD)
            for other in self._enrolments() if enrolment.excluded_for and not self._rehearsing else ():
                if not other.excluded_for:
                    submission.exclude(job := self.setup.condition(other.job_id).job, other, enrolment.excluded_for)
                    orders.announce(job)
        elif page.stage == enrolment.stage == Stage.TRAINING:
            update(enrolment, stage=Stage.FEEDBACK.value)
        orders.announce(condition.job, only_if_full=True)
        self.answered = condition.job
        self.setup = current_setup(self.setup.study.pk)

    def stop(self, stopped: bool = True) -> None:
        """They want their completion code now, or to go on after all."""
        if self.person and (stopped or not self.setup.rules.debrief):
            update(self.person, has_stopped=stopped)
            for enrolment in self._enrolments() if stopped else ():
                assignment.give_up_page(enrolment)
                orders.use_spare_answers(job := self.setup.condition(enrolment.job_id).job)
                orders.announce(job, only_if_full=True)
            self.setup = current_setup(self.setup.study.pk)

    def lapse(self) -> None:
        """As if they had stayed away past their page's time."""
        if self.person and self.person.holds_until != FOR_GOOD:
            self._hold(self.person, 0)

    def answers_given(self) -> int:
        """With gold items, which they cannot tell from the rest."""
        sql = (
            "SELECT COALESCE(SUM(answers + gold_seen), 0) FROM crowd_enrolment JOIN crowd_job job ON job.id = job_id"
            " WHERE participant_id = %s AND job.study_id = %s"
        )
        return query(sql, self.person.participant_id, self.setup.study.pk)[0][0] if self.person else 0

    def _barrier(self) -> str | None:
        if self.participant and self.participant.is_blocked:
            return "closed"
        if not self.setup.open_jobs:
            return "closed"
        if self.participant and admission.is_kept_out(self.setup, self.participant.pk):
            return "returning"
        if self._recruit and not self.setup.platform.has_work_for(self.setup.study, self._recruit):
            return "closed"
        if self._rehearsing:
            return None
        is_early = self.person is None and not admission.all_conditions_are_published(self.setup)
        is_shut = self.setup.study.is_paused or not self.setup.rules.is_in_window(clock.now())
        return "not_now" if is_early or is_shut else None

    def _screen_in(self, person: Participation, condition: Condition) -> Screen | None:
        """None where the condition has nothing more for them."""
        enrolment = assignment.find_enrolment(condition.job.pk, person.participant_id)
        enrolment = enrolment or self._enrol(
            condition, Stage.INSTRUCTIONS if condition.params.instructions else Stage.TRAINING
        )
        if enrolment.excluded_for or enrolment.stage == Stage.FAILED_TEST:
            return self._ending("not_eligible")
        if not enrolment.has_seen_items and enrolment.run_number != (run_id := self._run_of(condition)):
            update(enrolment, run_number=run_id)  # they only looked in on the earlier one
        if enrolment.stage == Stage.INSTRUCTIONS or person.asked != self.setup.questions_hash != "":
            self._keep_place(person, condition)
            return Screen(
                "instructions" if enrolment.stage == Stage.INSTRUCTIONS else "questions", condition, enrolment
            )
        if not self._admit(person, condition):
            is_full = person.status == Status.OVER_QUOTA
            return self._ending("full" if is_full else "not_eligible", may_return=is_full)
        if enrolment.stage == Stage.FEEDBACK:
            return Screen("feedback", condition, enrolment)
        page = self._gold_page(condition, enrolment) if enrolment.stage != Stage.WORK else None
        if enrolment.stage == Stage.FAILED_TEST:
            self.lapse()
            return self._ending("not_eligible")
        page = page or assignment.next_page(condition, enrolment)
        return Screen("page", condition, enrolment, page) if page else None

    def _gold_page(self, condition: Condition, enrolment: Enrolment) -> Handout | None:
        """The next page of training or of the test. With none left, marks the test and moves them on."""
        for stage, size in ((Stage.TRAINING, 1), (Stage.TEST, condition.params.items_per_page)):
            if left := assignment.unanswered(enrolment, condition.job.gold[stage]):
                update(enrolment, stage=stage.value, has_seen_items=True)
                return assignment.open_page(enrolment) or assignment.issue_page(
                    condition, enrolment, stage, left[:size], []
                )
        test = condition.job.gold[Stage.TEST]
        answers = Answer.objects.filter(participant_id=enrolment.participant_id, unit_id__in=test, is_right=True)
        has_passed = not test or answers.count() / len(test) >= condition.params.quality.pass_mark
        update(enrolment, stage=(Stage.WORK if has_passed else Stage.FAILED_TEST).value)
        return None

    def _admit(self, person: Participation, condition: Condition) -> bool:
        """Somebody whose place has lapsed is judged again, since it may have gone to another."""
        if person.status != Status.ADMITTED or person.holds_until < clock.now():
            update(person, status=admission.judge_attributes(self.setup, person).value)
        if person.status == Status.ADMITTED:
            self._keep_place(person, condition)
        else:
            self._hold(person, 0)
        return person.status == Status.ADMITTED

    def _keep_place(self, person: Participation, condition: Condition) -> None:
        if person.holds_until < clock.now() and person.status == Status.ADMITTED and self.setup.rules.quotas:
            update(person, status=admission.judge_attributes(self.setup, person).value)
        self._hold(person, max(person.holds_until, clock.now() + 60 * condition.params.minutes_per_page))

    def _hold(self, person: Participation, until: float) -> None:
        if self._rehearsing and self._rehearsing.params.is_within and self.setup.rules.quotas:
            # The conditions are played side by side, and who is admitted must not depend on which is ahead.
            until = FOR_GOOD if person.status == Status.ADMITTED else 0
        if until != person.holds_until:
            update(person, holds_until=until)

    def _enrol(self, condition: Condition, stage: str) -> Enrolment:
        """An exclusion or a reinstatement follows them to the study's other conditions and later designs."""
        assert self.participant
        others = [] if self._rehearsing else self._enrolments()
        enrolment = assignment.enrol(condition.job, self.participant, run_id=self._run_of(condition), stage=stage)
        if judged := next((other for other in others if other.excluded_for or other.is_trusted), None):
            update(enrolment, excluded_for=judged.excluded_for, is_trusted=judged.is_trusted)
        return enrolment

    def _run_of(self, condition: Condition) -> int:
        return self.setup.run_of.get(condition.job.pk, 0)

    def _enrolments(self) -> list[Enrolment]:
        return list(Enrolment.objects.filter(participant=self.participant, job__study=self.setup.study))

    def _is_capped(self, condition: Condition, enrolment: Enrolment) -> bool:
        return enrolment.answers >= (condition.params.max_per_participant or FOR_GOOD)

    def _ending(self, why: str, *, may_return: bool = False) -> Screen:
        """Whoever has done work is thanked and given their code, also where it has been left out."""
        if not (self.person and self.answers_given()):
            return Screen(why, may_return=may_return)
        if not self.person.code:
            update(self.person, code=self.setup.rules.completion_code or get_random_string(8, CODE_LETTERS))
        if self.setup.rules.debrief and (self.person.has_stopped or not may_return):
            update(self.person, has_stopped=True)  # whoever has read what the study was about can do no more of it
            return Screen("thanks")
        return Screen("thanks", may_return=may_return, why=why)
