"""Projects, with their members."""

from typing import Any

from django.conf import settings
from django.db import models


class Role(models.IntegerChoices):
    VIEWER = 1  # reads everything
    EDITOR = 2  # also changes items and workflows, and starts and cancels runs
    OWNER = 3  # also manages the project and its members


class ProjectQuerySet(models.QuerySet["Project"]):
    def visible_to(self, user: Any) -> "ProjectQuerySet":
        if not user.is_active:
            return self.none()
        return self.all() if user.is_superuser else self.filter(memberships__user=user)


class ProjectManager(models.Manager["Project"]):
    def get_queryset(self) -> ProjectQuerySet:
        return ProjectQuerySet(self.model, using=self._db).filter(is_deleted=False)

    def visible_to(self, user: Any) -> ProjectQuerySet:
        return self.get_queryset().visible_to(user)


class Project(models.Model):
    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True, max_length=10_000)
    created_at = models.DateTimeField(auto_now_add=True)
    # Anybody with an account can make a project, and must not thereby get to spend the site's money.
    uses_site_connections = models.BooleanField(default=True, editable=False)
    # Kept by workflows.items, so that no page has to read every item.
    item_count = models.PositiveIntegerField(default=0, editable=False)
    item_columns = models.JSONField(default=list, editable=False)
    item_tally = models.JSONField(default=list, editable=False)
    items_revision = models.PositiveIntegerField(default=0, editable=False)
    # A large project takes many short transactions to remove, and is hidden from the first.
    is_deleted = models.BooleanField(default=False, editable=False)

    objects = ProjectManager()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"/projects/{self.pk}/"


class Membership(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.PositiveSmallIntegerField(choices=Role.choices)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "user"], name="one_role_per_member")]

    def __str__(self) -> str:
        return f"{self.user} in {self.project}"
