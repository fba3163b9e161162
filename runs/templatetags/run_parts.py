"""What the templates in templates/runs/ need of a run."""

import re
from typing import Any

from django import template
from django.db.models import QuerySet
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from runs import clock, reports
from runs.models import Run
from runs.web.filters import listed_runs
from runs.web.pages import RECENT
from workflows.tables import EXTENSIONS
from workflows.values import as_text

register = template.Library()

register.filter("summary", reports.summary)
register.filter("as_text", as_text)


@register.simple_tag
def recent_runs(project: Any, workflow: Any) -> QuerySet[Run]:
    runs = listed_runs().filter(version__isnull=False, parent=None)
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


@register.filter
def since(moment: float) -> str:
    return duration(clock.now() - moment)


@register.filter
def with_code(text: str) -> SafeString:
    return mark_safe(re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)))
