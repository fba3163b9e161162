"""Creating, describing and deleting projects."""

from typing import Any
from uuid import uuid4

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Count

from workflows import audit, media, uploads
from workflows.access import is_trusted
from workflows.errors import Conflict, Refusal
from workflows.models import Project, Role
from workflows.removal import deleting, remove_gradually


@transaction.atomic
def create_project(*, name: str, owner: Any, description: str = "") -> Project:
    if not is_trusted(owner):
        raise PermissionDenied("On this server only staff create projects. Ask its administrator.")
    _require_free_name(name)
    project = Project.objects.create(name=name, description=description, uses_site_connections=owner.is_superuser)
    project.memberships.create(user=owner, role=Role.OWNER)
    audit.record(project.pk, "changed", f"Created the project “{name}”", by=owner)
    return project


@transaction.atomic
def describe_project(*, project: Project, **fields: str) -> None:
    """Sets `name`, `description` or both."""
    if "name" in fields:
        _require_free_name(fields["name"], project.pk)
    for field, text in fields.items():
        setattr(project, field, text)
    project.save(update_fields=list(fields))
    audit.record(project.pk, "changed", f"Set the {' and '.join(fields) or 'details'} of the project “{project.name}”")


def deletion_cost(project: Project) -> dict[str, int]:
    """What would go with the project."""
    live = project.workflows.filter(jobs__source="live")
    return {
        "live_answers": live.aggregate(total=Count("jobs__answers"))["total"],
        "workflows": project.workflows.count(),
        "runs": project.runs.count(),
        "active_runs": project.runs.filter(ended_at=None).count(),
        "items": project.item_count,
        "media_files": project.media_files.count(),
    }


def delete_project(*, project: Project, typed_name: str) -> None:
    if typed_name != project.name:
        answers = deletion_cost(project)["live_answers"]
        raise Refusal(f"To delete “{project.name}” and its live answers ({answers:,}), give its exact name.")
    with transaction.atomic():
        if run := project.runs.filter(ended_at=None).first():
            raise Conflict(f"Run {run.pk} is still active. Cancel it, or wait for it to end.")
        deleting.send(None, instance=project)
        project.memberships.all().delete()
        uploads.switch_off(project)
        audit.record(project.pk, "changed", f"Deleted the project “{project.name}”")
        Project.objects.filter(pk=project.pk).update(is_deleted=True, name=f"Deleted {uuid4()}")
    tidy()


def tidy() -> None:
    """Removes what nobody can reach: deleted projects, abandoned uploads, replaced items and unused media."""
    deleted = Project._base_manager.filter(is_deleted=True)
    for project in deleted:
        remove_gradually(project.runs.all())  # their steps keep cache entries from being removed
        remove_gradually(project.media_files.all())
        for upload in project.uploads.filter(batches__isnull=False).distinct():
            uploads.discard_upload(upload)
    uploads.remove_leftovers()
    media.remove_unused_content()
    remove_gradually(deleted)


def _require_free_name(name: str, project_id: int = 0) -> None:
    # Commands find a project by its name alone.
    if Project.objects.filter(name=name).exclude(pk=project_id).exists():
        raise Refusal(f"The name “{name}” is taken on this server. Choose another.")
