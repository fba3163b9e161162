"""Creating, describing and deleting projects."""

from typing import Any

from django.db import transaction

from workflows.errors import Refusal
from workflows.models import Project, Role


@transaction.atomic
def create_project(*, name: str, owner: Any, description: str = "") -> Project:
    _require_free_name(name)
    project = Project.objects.create(name=name, description=description)
    project.memberships.create(user=owner, role=Role.OWNER)
    return project


def _require_free_name(name: str, project_id: int = 0) -> None:
    # Commands find a project by its name alone.
    if Project.objects.filter(name=name).exclude(pk=project_id).exists():
        raise Refusal(f"The name “{name}” is taken on this server. Choose another.")
