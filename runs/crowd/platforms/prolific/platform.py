"""Prolific as a source of workers for `do`."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction

from runs import clock
from runs.connections.errors import Unanswered
from runs.connections.lookup import find_connection
from runs.crowd.jobs.subjects import Subjects
from runs.crowd.models import Answer, Participation, Recruit, Study
from runs.crowd.platforms.base import Ending, Hire, Outcome, Person, Platform, TurnedAway
from runs.crowd.platforms.prolific import (
    account,
    bonuses,
    leases,
    listings,
    places,
    restoring,
    review,
    rounds,
    submissions,
)
from runs.crowd.platforms.prolific.client import Client, ProlificError
from runs.crowd.platforms.prolific.models import APPROVED, AWAITING, REJECTED, RETURNED, WORKING, Listing, Submission
from runs.crowd.platforms.prolific.terms import Terms, minor
from runs.crowd.platforms.registry import register_platform
from runs.money.amounts import Money
from runs.money.quotes import Price
from runs.sql import update
from runs.stopping import is_stopping
from workflows.blocks.base import Columns, Wait, require_column
from workflows.errors import BlockError, Refusal

ID = re.compile(r"[0-9A-Za-z]{8,64}")
QUIET_AT_ONCE = 3  # of the studies that have ended, before the live ones are looked at again
SOON_SECONDS, AGAIN_SECONDS = 2, 300  # rounds wake the block when there is news, so the last is only a safeguard


@register_platform
class Prolific(Platform):
    """Paid participants from Prolific. CrowdHub publishes the study, approves the work and pays bonuses."""

    name = "prolific"
    title = "Prolific"
    pays_by_person = True
    tabs = (("prolific", "Prolific", "wallet"),)
    Params = Terms  # type: ignore[assignment]
    params: Terms

    def design(self) -> Mapping[str, object]:
        """Answers from one population do not stand in for another's."""
        return self.params.population

    def check(self, columns: Columns) -> None:
        block, bonus = self.block, self.params.bonus
        if block.max_per_participant is None:
            message = "Prolific pays each person one reward. Set `max_per_participant` to the items that it is for."
            raise BlockError(message, param="max_per_participant")
        if block.study.access == "personal" or block.study.completion_code:
            raise BlockError(
                "Prolific has its own links and codes. Remove `access` and `completion_code`.", param="study"
            )
        if bonus.min_accuracy and not block.quality.gold_column:
            raise BlockError("The bonus's `min_accuracy` needs gold items. Set `quality.gold_column`.", param="bonus")
        if self._item_column:
            require_column(self._item_column, columns, param="bonus")
        self.params.check_pay()

    def check_live(self, project_id: int) -> None:
        connection = find_connection(project_id, self.params.connection, kind="prolific")
        if urlsplit(settings.PUBLIC_URL or "").scheme != "https" and not connection.allow_private:
            raise BlockError("Prolific sends people to this server. Set CROWDHUB_URL to its public https address.")

    def price(self, project_id: int, *, answers: int, subjects: Subjects | None) -> Price:
        connection = find_connection(project_id, self.params.connection, kind="prolific")
        client = Client(connection, is_awaited=True)
        try:
            wallet, markup = account.wallet_of(client, connection), client.markup()
        except (ProlificError, Refusal) as error:
            raise BlockError(str(error), param="connection") from None
        currency, share, votes = (
            wallet.available.currency,
            self.block.max_per_participant or 1,
            self.block.vote_range.max,
        )
        self.params.check_pay(currency)
        people = places.people_for(answers, most_for_one_item=min(votes, answers), share=share)
        pay = (minor(self.params.reward), self.params.bonus.most(share))
        cost = Money(people * sum(pay), currency)
        place = Money(sum(account.with_fees(amount, markup) for amount in pay), currency)
        total = place * people
        note = f"{people:,} {'person' if people == 1 else 'people'} at {Money(pay[0], currency)}"
        note += f" and a bonus of up to {Money(pay[1], currency)}" * bool(pay[1])
        note += f"; the Prolific workspace has only {wallet.available}" * (wallet.available < total)
        note += "; that is for all the group's conditions" * self.block.is_within
        is_estimate = bool(pay[1]) or self.block.is_within or subjects is None or answers != len(subjects) * votes
        # Each further round of votes can end with somebody who is paid in full for part of a share.
        return Price(cost, total - cost, is_estimate, note, margin=place * (votes - self.block.vote_range.min))

    def publish(self, hire: Hire) -> Wait | None:
        if self._item_column and hire.subjects:
            bonuses.note_column(hire.order.job, hire.subjects, self._item_column, self.params.written_currency)
        return self._hindrance(hire)

    def follow(self, hire: Hire) -> Wait:
        return self._hindrance(hire) or Wait(clock.now() + AGAIN_SECONDS, "Waits for people on Prolific.")

    def stop(self, hire: Hire) -> None:
        """Other orders may share the study, which the round knows."""
        review.look_again(hire.order.job.study)

    def entry_link(self, link: str) -> str:
        return ""

    @classmethod
    def warnings(cls, study: Study) -> list[str]:
        said = [text for each in study.listings.order_by("pk") for text in (each.trouble, review.pay_warning(each))]
        if count := Submission.objects.filter(listing__study=study).exclude(issue="").count():
            said.append(f"Submissions to review on the Prolific tab: {count:,}.")
        return list(filter(None, said))

    def identify(self, query: Mapping[str, str]) -> Person:
        person, study, submission = (query.get(name, "") for name in ("PROLIFIC_PID", "STUDY_ID", "SESSION_ID"))
        if not all(map(ID.fullmatch, (person, study, submission))):
            raise TurnedAway
        if Submission.objects.filter(remote_id=submission, status__in=(APPROVED, RETURNED, REJECTED)).exists():
            raise TurnedAway("returning")  # further work would go unpaid
        return Person(person, {"study": study, "submission": submission})

    def verify(self, study: Study, person: Person) -> Person:
        """Anybody can type a link, so Prolific has to confirm all three of its parts."""
        if not (listing := study.listings.filter(remote_id=person.details["study"]).first()):
            raise TurnedAway
        try:
            report = Client(listing.connection, is_awaited=True).submission(person.details["submission"])
        except ProlificError as error:
            raise TurnedAway() if error.status in (400, 403, 404) else Unanswered(str(error)) from None
        if (report.participant, report.study) != (person.id, listing.remote_id):
            raise TurnedAway
        if report.status not in (*WORKING, AWAITING):
            raise TurnedAway("returning")
        with transaction.atomic():
            row, _ = listing.submissions.get_or_create(remote_id=report.id, defaults={"status": report.status})
            if row.answers_before is None:
                earlier = submissions.answers_so_far(study.pk).filter(participant__in=_recruits(study, person))
                update(row, answers_before=sum(count for _, count in earlier))
        return person

    def has_work_for(self, study: Study, person: Person) -> bool:
        """The block may have been edited since they took their place, on the terms of that day."""
        row = Submission.objects.select_related("listing").get(remote_id=person.details["submission"])
        theirs = Answer.objects.filter(participant__in=_recruits(study, person), job__study=study)
        since = theirs.filter(status__in=bonuses.WORK).order_by("pk").values_list("status", flat=True)
        given = sum(status != Answer.Status.GOLD for status in since[row.answers_before or 0 :])
        return given < row.listing.share and row.listing.terms.population == self.params.population

    def ending(self, study: Study, person: Person, outcome: Outcome) -> Ending:
        rows = Submission.objects.select_related("listing__connection")
        row = rows.get(remote_id=person.details["submission"], listing__study=study)
        theirs = {"participant__in": _recruits(study, person)}
        if Participation.objects.filter(study=study, status=Participation.Status.OVER_QUOTA, **theirs).exists():
            outcome = "screened_out" if outcome == "full" else outcome
        # Finding no work is paid, but not if they had been turned down before, or had given up their place.
        is_after = outcome in ("full", "closed") and (bool(row.outcome) or row.status not in WORKING)
        if row.outcome not in (outcome, "completed") and not is_after:
            update(row, outcome=outcome, ended_at=clock.now())
        if not row.outcome:
            return Ending()
        listing, is_asked_back = row.listing, submissions.is_asked_back(row.listing, row)
        code = listing.codes[row.outcome if is_asked_back else "completed"]
        text = "paid_all_the_same" if row.outcome != "completed" else ""
        if is_asked_back:
            text = "paid_for_screening" if row.outcome == "screened_out" else "please_return"
        return Ending(f"{listing.connection.options.completion_url}?cc={code}", code, text)

    @classmethod
    def has_work(cls) -> bool:
        return leases.due().exists()

    @classmethod
    def tend(cls) -> None:
        due = leases.due().values_list("pk", flat=True)
        for pk in [*due.filter(quiet_since=None), *due.exclude(quiet_since=None)[:QUIET_AT_ONCE]]:
            if not is_stopping():
                rounds.go_round(pk)

    @classmethod
    def reconcile(cls) -> list[str]:
        return restoring.reconcile()

    @property
    def _item_column(self) -> str:
        column = self.params.bonus.column
        return "" if column in (question.name for question in self.block.questions) else column

    def _hindrance(self, hire: Hire) -> Wait | None:
        """Takes a round, and says what stands between the order and its people. Rounds tell the members themselves."""
        try:
            opened: Listing = listings.open_listing(hire.order)
        except (Refusal, ProlificError) as error:
            if isinstance(error, Refusal) or error.is_refusal:
                raise BlockError(str(error), param="connection") from None
            return Wait(clock.now() + rounds.BUSY_SECONDS, f"{error} It is tried again.")
        listing = rounds.go_round(opened.pk)
        if listing is None or listing.is_closed:
            return Wait(clock.now() + SOON_SECONDS, "Waits its turn at the study on Prolific.")
        if listing.is_refused:
            raise BlockError(f"The study was not created. {listing.trouble}")
        lack = listing.purchases.filter(order=hire.order).values_list("lack", flat=True).first()
        if reason := lack or listing.trouble:
            return Wait(clock.now() + AGAIN_SECONDS, reason)
        return None


def _recruits(study: Study, person: Person) -> list[int]:
    return list(Recruit.objects.filter(study=study, external_id=person.id).values_list("participant", flat=True))
