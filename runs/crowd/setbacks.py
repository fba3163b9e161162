"""The crowd's own timers, after the clock was put back. Platforms see to theirs."""

from typing import Any

from django.db.models import F

from runs import clock
from runs.crowd.models import Page, Posting, Recruit
from runs.crowd.recruiting import hiring, settling


def bring_forward(*, now: float, **_: Any) -> None:
    early = Page.objects.filter(state=Page.State.OPEN, issued_at__gt=now)
    early.update(expires_at=F("expires_at") - F("issued_at") + now, issued_at=0)  # which marks its time as unknown
    clock.no_later_than(now + hiring.CLAIM_SECONDS, Posting.objects.all(), "due_at")
    clock.no_later_than(now + settling.CLAIM_SECONDS, Recruit.objects.all(), "due_at")
    clock.no_later_than(now, Recruit.objects.filter(credit=Recruit.Credit.DUE, tries=0), "due_at")
