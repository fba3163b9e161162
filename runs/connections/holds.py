"""Holding all outside effects, for when the database may know less than the platforms do, as after a restore."""

from runs.connections.models import Hold

HELD = "Outside effects are held. An administrator can release them."
HELD_SECONDS = 5  # between a waiting block's looks


class Unchecked(str):
    """Among the notes of reconciling, one that says what could not be compared. It keeps the hold in place."""


def effects_are_held() -> bool:
    return Hold.objects.exists()


def hold_effects(reason: str) -> None:
    Hold.objects.create(reason=reason[:500])


def release_effects() -> None:
    Hold.objects.all().delete()
