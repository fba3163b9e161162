"""Limits on guessing. Each count starts afresh a fixed time after its first try, however many follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.db import transaction
from django.db.models import F
from django.http import HttpRequest
from django.utils import timezone
from django.utils.crypto import salted_hmac

from crowdhub.accounts.models import Throttle
from workflows.errors import Refusal
from workflows.rates import network

WINDOW = timedelta(minutes=15)


class TooManyTries(Refusal):
    def __init__(self, seconds: float) -> None:
        self.seconds, minutes = math.ceil(seconds), math.ceil(seconds / 60)
        super().__init__(f"There have been too many tries. Wait {minutes} minute{'' if minutes == 1 else 's'}.")


@dataclass(frozen=True)
class Limit:
    most: int
    subject: tuple[object, ...]

    @property
    def key(self) -> str:
        return fingerprint(*self.subject)


def fingerprint(*parts: object) -> str:
    return salted_hmac("throttle", ascii(parts), algorithm="sha256").hexdigest()


def network_of(request: HttpRequest) -> str:
    return network(request.META.get("REMOTE_ADDR", ""))


def check(limits: Sequence[Limit]) -> None:
    most, now = {limit.key: limit.most for limit in limits}, timezone.now()
    counts = Throttle.objects.filter(key__in=most, ends_at__gt=now)
    if ends := [count.ends_at for count in counts if count.tries >= most[count.key]]:
        raise TooManyTries((max(ends) - now).total_seconds())


def take(limits: Sequence[Limit]) -> None:
    """Counts a try before it is made, so that tries sent all at once cannot pass a limit together."""
    check(limits)  # a flood of refused tries must not queue for the database's one writer
    with transaction.atomic():
        check(limits)
        now = timezone.now()
        Throttle.objects.filter(ends_at__lte=now).delete()
        for limit in limits:
            if not Throttle.objects.filter(key=limit.key).update(tries=F("tries") + 1):
                Throttle.objects.create(key=limit.key, tries=1, ends_at=now + WINDOW)


@transaction.atomic
def give_back(limits: Sequence[Limit]) -> None:
    """The try was right, so it does not count."""
    Throttle.objects.filter(key__in=[limit.key for limit in limits], tries__gt=0).update(tries=F("tries") - 1)
