"""Columns and filters for the admin's lists and detail pages."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from django.contrib import admin
from django.contrib.admin.utils import get_fields_from_path
from django.db import models
from django.utils.html import format_html

from runs.models import Source
from workflows.models import Project

MAX_SHOWN = 20_000  # characters of one field
PROJECTS_OFFERED = 20

Column = Callable[[Any], Any]


def is_bulky(field: Any) -> bool:
    return isinstance(field, models.BinaryField | models.JSONField | models.TextField)


def is_unix_time(field: Any) -> bool:
    return isinstance(field, models.FloatField) and field.name.endswith(("_at", "_since"))


def column_for(field: Any) -> str | Column:
    """The field's name, where Django's own way of showing it will do."""
    if not (is_bulky(field) or is_unix_time(field) or isinstance(field, models.BooleanField)):
        return field.name

    @admin.display(description=field.verbose_name, ordering=field.name)
    def column(row: Any) -> Any:
        value = getattr(row, field.name)
        if isinstance(value, bool):
            return "Yes" if value else "No"  # Django's red cross would read as a fault
        if value in (None, ""):
            return "-"
        return datetime.fromtimestamp(value, UTC).strftime("%Y-%m-%d %H:%M:%S") if is_unix_time(field) else _text(value)

    column.__name__ = field.name  # Django finds the help text by this
    return column


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    rest = f"\n… and {len(text) - MAX_SHOWN:,} more characters" if len(text) > MAX_SHOWN else ""
    return format_html("<pre>{}{}</pre>", text[:MAX_SHOWN], rest)


class ProjectFilter(admin.SimpleListFilter):
    """Offers the user's newest projects. Django's own filter would name every project on the server."""

    title = parameter_name = "project"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[Any, str]]:
        self._field = model_admin.project_field
        chosen = self.value() or ""
        self._chosen = int(chosen) if chosen.isdecimal() and len(chosen) < 19 else 0
        projects = Project.objects.visible_to(request.user).values_list("pk", "name")
        offered = {*projects.order_by("-pk")[:PROJECTS_OFFERED], *projects.filter(pk=self._chosen)}
        return sorted(offered, key=lambda project: project[1].casefold())

    def queryset(self, request: Any, queryset: Any) -> Any:
        return queryset.filter(**{self._field: self._chosen}) if self.value() else queryset


def source_filter(field: str) -> type[admin.SimpleListFilter]:
    """For a field that holds `Run.source_key`."""

    class SourceFilter(admin.SimpleListFilter):
        title = parameter_name = "source"

        def lookups(self, request: Any, model_admin: Any) -> Any:
            return Source.choices

        def queryset(self, request: Any, queryset: Any) -> Any:
            return (
                queryset.filter(matching(queryset.model, field, startswith=self.value())) if self.value() else queryset
            )

    return SourceFilter


def matching(model: Any, path: str, **lookup: Any) -> models.Q:
    """Tests a related table's few rows first, rather than joining it to each of a million."""
    relation, _, field = path.rpartition("__")
    test = models.Q(**{f"{field}__{name}": value for name, value in lookup.items()})
    if not relation:
        return test
    related = get_fields_from_path(model, path)[-1].model
    return models.Q(**{f"{relation}__in": related._base_manager.filter(test)})
