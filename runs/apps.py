from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_delete


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        from workflows.models import Workflow
        from workflows.products import producers_changed

        producers_changed.connect(_look_at_gates)
        post_delete.connect(_workflow_deleted, sender=Workflow)


def _look_at_gates(*, project_id: int, **_: Any) -> None:
    from runs.engine.store import look_at_gates
    from runs.models import Run

    look_at_gates(Run.objects.filter(project_id=project_id))


def _workflow_deleted(*, instance: Any, **_: Any) -> None:
    from django.db import transaction

    # Afterwards, because a project's deletion may be only half-way through.
    transaction.on_commit(lambda: _look_at_gates(project_id=instance.project_id))
