"""A project's chat channels and webhooks. Their URLs hold secrets, so each is stored encrypted and never shown."""

from typing import Any

from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, QuerySet, Subquery
from django.views.decorators.debug import sensitive_variables

from runs.notifications.messages import Undeliverable
from runs.notifications.models import Delivery, Destination
from runs.sealing import seal, unseal
from workflows import audit
from workflows.access import require_role
from workflows.errors import Refusal
from workflows.models import Role

MAX_URL = 2000
MOST_PER_PROJECT = 20


@sensitive_variables()
def save_destination(
    destination: Destination, *, by: Any, url: str = "", allow_private: bool | None = None, **fields: Any
) -> Destination:
    """Adds or changes one. Without `url` it keeps its own. A new URL loses the leave to reach private addresses."""
    require_role(destination.project_id, by, Role.OWNER)
    if allow_private and not by.is_superuser:
        raise PermissionDenied("Only an administrator can let a destination reach private addresses.")
    if allow_private and not url and destination.pk and not destination.allow_private:
        raise Refusal("Enter the URL again, so that you know which address you allow.")
    if not destination.pk and not url:
        raise Refusal("Give the destination's URL.")
    if not destination.pk and destination.project.destinations.count() >= MOST_PER_PROJECT:
        raise Refusal(f"A project has at most {MOST_PER_PROJECT} destinations. Remove one first.")
    if url:
        from runs.notifications import chat

        destination.service = chat.check(url, allow_private=bool(allow_private))
        destination.sealed_url = seal(url, purpose="destinations")
    if url or allow_private is not None:
        destination.private_by = by if allow_private else None
    for name, value in fields.items():
        setattr(destination, name, value)
    # Only what was given, lest a stale copy pair one person's URL with the leave that another URL was given.
    changed = list(fields)
    if url or allow_private is not None:
        changed += ["private_by", "service", "sealed_url"]
    destination.save(update_fields=changed if destination.pk else None)
    reach = ", which may reach private addresses" if destination.allow_private else ""
    audit.record(destination.project_id, "changed", f"Saved the destination “{destination.name}”{reach}", by=by)
    return destination


def delete_destination(destination: Destination, *, by: Any) -> None:
    require_role(destination.project_id, by, Role.OWNER)
    destination.delete()
    audit.record(destination.project_id, "changed", f"Deleted the destination “{destination.name}”", by=by)


def with_last_state(destinations: QuerySet[Destination]) -> QuerySet[Destination]:
    last = Delivery.objects.filter(destination=OuterRef("pk")).values("state")[:1]
    return destinations.select_related("private_by").annotate(last_state=Subquery(last))


def url_of(destination: Destination) -> str:
    if (url := unseal(destination.sealed_url, purpose="destinations")) is None:
        raise Undeliverable("The URL was stored under another secret_key file. Enter it again.")
    return url
