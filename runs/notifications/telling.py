"""Who hears of what: members' inboxes, their e-mail, and their projects' destinations."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from runs.models import Run
from runs.notifications.models import TEST, Delivery, Destination, InboxEntry, Kind, Notification, Preference
from workflows.access import within_projects_of
from workflows.errors import Refusal
from workflows.models import Project, Workflow

TESTS_PER_MINUTE = 5
KEPT_DAYS = 90


class Audience:
    """A project's members, or the administrators where it has none, and its destinations."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._users = User.objects.filter(is_active=True).select_related("notification_preference")
        self._members = list(self._users.filter(memberships__project=project) or self._users.filter(is_superuser=True))
        self._destinations = list(project.destinations.all())

    def notify(
        self,
        *,
        kind: str,
        title: str,
        workflow: Workflow,
        body: str,
        path: str,
        run: Run | None = None,
        at: datetime | None = None,
    ) -> None:
        """Call it inside a transaction. It only writes rows."""
        now, starter = timezone.now(), run.started_by_id if run else None
        about = f"{workflow.name} · {self._project.name}"
        notification = self._project.notifications.create(
            run=run, kind=kind, title=title, about=about, body=body, path=path, created_at=at or now
        )
        users = self._members
        if starter and all(user.pk != starter for user in users):
            users = [*users, *self._users.filter(pk=starter, is_superuser=True)]
        wishes = [preference_of(user) for user in users]
        InboxEntry.objects.bulk_create(
            InboxEntry(
                notification=notification,
                user_id=wish.user_id,
                is_read=kind == Kind.STARTED and wish.user_id == starter,
            )
            for wish in wishes
            if kind in wish.inbox_kinds
        )
        recipients: list[dict[str, Any]] = [{"destination": each} for each in self._destinations if kind in each.kinds]
        if settings.SMTP_URL:
            recipients += [{"user_id": wish.user_id} for wish in wishes if wish.address and kind in wish.email_kinds]
        Delivery.objects.bulk_create(Delivery(notification=notification, due_at=now, **each) for each in recipients)


def preference_of(user: Any) -> Preference:
    return getattr(user, "notification_preference", None) or Preference(user_id=user.pk, address=user.email)


def set_preference(*, user: Any, **fields: Any) -> Preference:
    defaults = {"address": user.email, **fields}
    return Preference.objects.update_or_create(user=user, defaults=fields, create_defaults=defaults)[0]


def inbox_of(user: Any) -> QuerySet[InboxEntry]:
    return within_projects_of(user, InboxEntry.objects.filter(user=user), "notification__project_id")


def mark_read(*, user: Any, up_to: int) -> int:
    """Up to the newest entry that they have seen, so that one which arrives meanwhile stays unread."""
    return InboxEntry.objects.filter(user=user, is_read=False, pk__lte=up_to).update(is_read=True)


def emails_to(user: Any) -> QuerySet[Delivery]:
    mine = Delivery.objects.filter(user=user)
    return within_projects_of(user, mine, "notification__project_id") | mine.filter(notification__project=None)


def send_test_email(*, user: Any) -> Delivery:
    if not settings.SMTP_URL:
        raise Refusal("This server sends no e-mail. Ask its administrator to set CROWDHUB_SMTP_URL.")
    if not preference_of(user).address:
        raise Refusal("Save an e-mail address first.")
    return _send_test(None, "/inbox/settings/", user=user)


def send_test_to(destination: Destination) -> Delivery:
    return _send_test(destination.project, destination.get_absolute_url(), destination=destination)


def forget_old() -> None:
    old = Notification.objects.filter(created_at__lt=timezone.now() - timedelta(days=KEPT_DAYS))
    if some := list(old.values_list("pk", flat=True)[:200]):
        Notification.objects.filter(pk__in=some).delete()


@transaction.atomic
def _send_test(project: Project | None, path: str, **recipient: Any) -> Delivery:
    now = timezone.now()
    recent = Notification.objects.filter(kind=TEST, created_at__gt=now - timedelta(minutes=1))
    if Delivery.objects.filter(notification__in=recent, **recipient).count() >= TESTS_PER_MINUTE:
        raise Refusal(f"That makes over {TESTS_PER_MINUTE} tests in a minute. Wait a little.")
    notification = Notification.objects.create(
        project=project,
        kind=TEST,
        title="A test from CrowdHub",
        about=project.name if project else "Your notifications",
        body="Notifications will arrive here.",
        path=path,
        created_at=now,
    )
    return notification.deliveries.create(due_at=now, **recipient)
