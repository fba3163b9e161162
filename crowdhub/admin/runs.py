"""What the engine writes. Every action goes through `runs.services`."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages

from crowdhub.admin.records import RecordAdmin
from crowdhub.templatetags.components import state_badge
from runs import models, services
from workflows.access import require_role, role_in
from workflows.models import Role, Setting

CLEARED_PER_COMMIT = 900


@admin.display(description="state", ordering="state")
def badge(row: Any) -> str:
    return state_badge(row.state)


@admin.register(models.Run)
class RunAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["id", "workflow", "project", badge, "source", "started_by", "started_at", "ended_at"]
    list_filter = ["state", "source", "started_at"]
    search_fields = ["workflow__name", "project__name", "started_by__username"]
    actions = ["cancel", "retry"]

    @admin.action(description="Cancel the selected runs")
    def cancel(self, request: Any, runs: Any) -> None:
        self._as_editor(request, runs, services.cancel_run, "Cancelled")

    @admin.action(description="Retry the selected runs")
    def retry(self, request: Any, runs: Any) -> None:
        self._as_editor(request, runs, services.retry_run, "Retried")

    def _as_editor(self, request: Any, runs: Any, service: Callable[[models.Run], None], done: str) -> None:
        def act(run: models.Run) -> None:
            require_role(run.project_id, request.user, Role.EDITOR)
            service(run)

        self.act_on_each(request, runs, act, done)


class ReusableFilter(admin.SimpleListFilter):
    title = parameter_name = "reusable"

    def lookups(self, request: Any, model_admin: Any) -> Any:
        return [("yes", "Yes"), ("no", "No")]

    def queryset(self, request: Any, queryset: Any) -> Any:
        return {"yes": queryset.exclude(key=""), "no": queryset.filter(key="")}.get(self.value() or "", queryset)


@admin.register(models.CacheEntry)
class CacheEntryAdmin(RecordAdmin):
    project_field = "workflow__project_id"
    list_display = ["id", "label", "workflow", "run", "reusable"]
    list_filter = [ReusableFilter]
    search_fields = ["label", "workflow__name", "key"]
    actions = ["clear"]
    is_large = True

    def reusable(self, entry: models.CacheEntry) -> str:
        return "Yes" if entry.key else "No"

    @admin.action(description="Clear the selected cache entries")
    def clear(self, request: Any, entries: Any) -> None:
        projects = entries.order_by().values_list(self.project_field, flat=True).distinct()
        if any((role_in(project_id, request.user) or 0) < Role.EDITOR for project_id in projects):
            return messages.error(request, "Nothing was cleared: this needs the editor role in each entry's project.")
        keys, cleared = list(entries.exclude(key="").values_list("pk", flat=True)), 0
        for start in range(0, len(keys), CLEARED_PER_COMMIT):
            cleared += services.clear_cache(self.model.objects.filter(pk__in=keys[start : start + CLEARED_PER_COMMIT]))
        return messages.success(request, f"Cleared: {cleared:,}. Their runs still show them, and answers are kept.")


@admin.register(models.Step)
class StepAdmin(RecordAdmin):
    project_field = "run__project_id"
    list_display = ["id", "run", "label", "phase", badge, "attempts", "cached", "started_at"]
    list_filter = ["state", "cached"]
    search_fields = ["label", "run__workflow__name"]
    preview_field = "error"
    is_large = True


@admin.register(models.Attempt)
class AttemptAdmin(RecordAdmin):
    project_field = "step__run__project_id"
    list_display = ["id", "step", "number", "result", "worker", "ended_at"]
    list_filter = ["result"]
    search_fields = ["step__label", "worker"]
    preview_field = "error"
    is_large = True


@admin.register(models.Event)
class EventAdmin(RecordAdmin):
    project_field = "run__project_id"
    list_display = ["id", "run", "number"]
    search_fields = ["run__workflow__name"]
    preview_field = "data"
    is_large = True


@admin.register(models.Output)
class OutputAdmin(RecordAdmin):
    list_display = ["hash", "size", "row_count"]
    list_filter = [("row_count", admin.EmptyFieldListFilter)]
    search_fields = ["hash"]
    preview_field = "columns"


@admin.register(models.Chunk)
class ChunkAdmin(RecordAdmin):
    list_display = ["hash"]
    search_fields = ["hash"]


@admin.register(models.Cluster)
class ClusterAdmin(RecordAdmin):
    list_display = ["host", "pid", "workers", "url", "started_at", "seen_at"]
    list_filter = ["host"]
    search_fields = ["host", "url"]


@admin.register(Setting)
class SettingAdmin(RecordAdmin):
    list_display = ["name", "value"]
    search_fields = ["name"]


@admin.register(models.Queue)
class QueueAdmin(RecordAdmin):
    list_display = ["name", "max_running"]
    search_fields = ["name"]
