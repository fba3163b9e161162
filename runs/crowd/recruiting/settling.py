"""Crediting people who have completed, once each. Where nobody can know whether it happened, a person decides."""

import logging

from django.db import transaction
from django.db.models import QuerySet

from runs import clock
from runs.connections.errors import NotAllowed, NotSent, Unanswered
from runs.crowd.models import Posting, Recruit, Study
from runs.crowd.participation.studies import current_setup
from runs.crowd.platforms.base import Declined, TryLater
from runs.notifications.models import Kind
from runs.notifications.telling import Audience
from runs.outages import patiently
from workflows import audit
from workflows.errors import BlockError, Conflict, Refusal

logger = logging.getLogger(__name__)

Credit = Recruit.Credit
CLAIM_SECONDS = 300
PAUSES = (5, 30, 120, 600, 3600, 4 * 3600)
NEEDS_PERSON = (Credit.FAILED, Credit.UNKNOWN)


def due() -> QuerySet[Recruit]:
    return Recruit.objects.filter(due_at__lte=clock.now())


def settle_next() -> bool:
    """Gives False where nobody was due."""
    with transaction.atomic():
        if not (recruit := due().order_by("due_at").first()):
            return False
        if recruit.credit == Credit.SENDING:
            _record(recruit, Credit.UNKNOWN, "CrowdHub stopped while it was asking for the credit.")
            return True
        recruit.tries += 1
        _record(recruit, Credit.SENDING, due_at=clock.now() + CLAIM_SECONDS)
    state, error = _attempt(recruit)
    if state == Credit.DUE and recruit.tries <= len(PAUSES):
        patiently(lambda: _record(recruit, state, error, due_at=clock.now() + PAUSES[recruit.tries - 1]))
    else:
        patiently(lambda: _record(recruit, Credit.FAILED if state == Credit.DUE else state, error))
    return True


@transaction.atomic
def decide(recruit: Recruit, *, send: bool) -> None:
    """Ask the platform again, or note that it has been dealt with there."""
    recruit.refresh_from_db()
    if recruit.credit not in (*NEEDS_PERSON, Credit.NONE):
        raise Conflict(f"The credit of {recruit.participant.name} is {recruit.get_credit_display().lower()} already.")
    if not current_setup(recruit.study_id).platform.overrides("settle"):
        raise Refusal("This study's platform takes no credit from CrowdHub. Pay people there.")
    recruit.tries = 0
    done = "Asked for a participant's credit" if send else "Marked a participant's credit as settled"
    audit.record(recruit.participant.project_id, "paid", f"{done} in study {recruit.study_id}")
    _record(recruit, Credit.DUE if send else Credit.BY_HAND, due_at=clock.now() if send else None)


def troubles(study: Study) -> list[str]:
    """For the top of a live study's page."""
    undecided = study.recruits.filter(credit__in=NEEDS_PERSON).count()
    retried = study.recruits.filter(credit=Credit.DUE).exclude(error="").values_list("error", flat=True).first()
    unstopped = Posting.objects.filter(order__job__study=study).exclude(error="").values_list("error", flat=True)
    advice = "An owner finds them under Recruits. Exclude anybody whose id was made up, or their answers count."
    return [
        *([f"Credits that need a decision: {undecided:,}. {advice}"] if undecided else []),
        *([f"Credit could not be sent, and will be tried again. {retried}"] if retried else []),
        *(f"It may still be recruiting: stopping it failed, and will be tried again. {each}" for each in unstopped[:1]),
    ]


def doubt_unsettled() -> list[str]:
    """A restored database cannot know what was sent after its backup was made."""
    error = "It may have been granted after the backup was made."
    count = Recruit.objects.filter(due_at__isnull=False).update(credit=Credit.UNKNOWN, due_at=None, error=error)
    return [f"{count:,} credits may have been granted already. Decide on each on its study's page."] if count else []


def _attempt(recruit: Recruit) -> tuple[str, str]:
    try:
        setup = current_setup(recruit.study_id)
        setup.platform.settle(setup.study, recruit.person)
    except (Declined, NotAllowed, BlockError) as error:
        return Credit.FAILED, str(error)
    except (TryLater, NotSent) as error:
        return Credit.DUE, str(error)
    except Unanswered as error:
        return Credit.UNKNOWN, str(error)
    except Exception as error:
        logger.exception("Crediting recruit %s failed.", recruit.pk)
        return Credit.UNKNOWN, f"The platform's code failed ({type(error).__name__}). See the server's log."
    return Credit.GRANTED, ""


@transaction.atomic
def _record(recruit: Recruit, credit: str, error: str = "", *, due_at: float | None = None) -> None:
    study = recruit.study
    if credit in NEEDS_PERSON and not study.recruits.filter(credit__in=NEEDS_PERSON).exists():  # once for many
        Audience(study.workflow.project).notify(
            kind=Kind.NEEDS_PERSON,
            title="A participant's credit needs a decision",
            workflow=study.workflow,
            body="",
            path=f"/studies/{study.pk}/",
        )
    # Not `save`, since they may have been erased meanwhile.
    Recruit.objects.filter(pk=recruit.pk).update(credit=credit, error=error[:500], due_at=due_at, tries=recruit.tries)
    recruit.credit, recruit.error, recruit.due_at = credit, error[:500], due_at
