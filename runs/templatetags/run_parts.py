"""What the templates in templates/runs/ need of a run."""

from typing import Any

from django import template
from django.db.models import QuerySet

from runs import reports
from runs.models import Run
from runs.web.filters import listed_runs
from runs.web.pages import RECENT
from workflows.tables import EXTENSIONS

register = template.Library()

register.filter("summary", reports.summary)


@register.simple_tag
def recent_runs(project: Any, workflow: Any) -> QuerySet[Run]:
    runs = listed_runs().filter(version__isnull=False)
    return (runs.filter(workflow=workflow) if workflow else runs.filter(project=project))[:RECENT]


@register.simple_tag
def table_extensions() -> str:
    return ",".join(EXTENSIONS)


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "—"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"
