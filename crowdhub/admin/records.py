"""What the admin of every model shares: it is read-only, keeps to the user's projects, and stays quick."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db import models
from django.db.models import Prefetch, Q, QuerySet
from django.db.models.functions import Cast, Left
from django.http import Http404
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.text import Truncator, capfirst

from crowdhub.admin.columns import Column, ProjectFilter, column_for, is_bulky, matching
from crowdhub.admin.newest import newest_keys
from workflows import audit
from workflows.access import within_projects_of
from workflows.errors import Refusal
from workflows.web.paging import KeysFirst

PREVIEW_LENGTH = 90
MOST_LISTED = 500  # of a large table, before a link leads to older rows
MOST_ACTED_ON = 500
REFUSALS_SHOWN = 5


def _without_bulk(rows: QuerySet[Any]) -> QuerySet[Any]:
    return rows.defer(*(field.name for field in rows.model._meta.fields if is_bulky(field)))


class LightList(ChangeList):
    model_admin: "RecordAdmin"
    older_link = ""

    def get_results(self, request: Any) -> None:
        # An action can take all the matching rows, so its list must say how many those are.
        if self.model_admin.is_large and not self.model_admin.actions:
            keys = newest_keys(self.queryset, MOST_LISTED + 1)
            self.queryset = self.model._base_manager.filter(pk__in=keys[:MOST_LISTED]).order_by("-pk")
            if len(keys) > MOST_LISTED:
                self.older_link = self.get_query_string({"id__lte": keys[MOST_LISTED]})
        super().get_results(request)
        # For a single page, Django would run the search again.
        rows = _without_bulk(self.result_list if self.multi_page else self.paginator.page(1).object_list)
        if field := self.model_admin.preview_field:
            rows = rows.annotate(preview=Left(Cast(field, models.TextField()), PREVIEW_LENGTH + 1))
        self.result_list = rows.prefetch_related(
            *(
                Prefetch(field.name, _without_bulk(field.related_model._base_manager.all()))
                for field in self.model._meta.fields
                if field.related_model and field.name in self.list_display
            )
        )


class Audited(admin.ModelAdmin[Any]):
    """Copies what the admin's own history gets into the audit log."""

    project_field: str | None = None  # the lookup to the project's id; without one, only superusers see the model

    def log_addition(self, request: Any, obj: Any, message: Any) -> Any:
        audit.record(self.project_of(obj), "changed", f"Added the {self.opts.verbose_name} {obj}")
        return super().log_addition(request, obj, message)

    def log_change(self, request: Any, obj: Any, message: Any) -> Any:
        entry = super().log_change(request, obj, message)
        if not isinstance(message, str):  # a form's list of fields; actions record themselves
            audit.record(self.project_of(obj), "changed", f"{self.describe(obj)} ({obj}): {entry.get_change_message()}")
        return entry

    def describe(self, row: Any) -> str:
        return f"{capfirst(self.opts.verbose_name)} {row.pk}"

    def project_of(self, row: Any) -> int | None:
        rows = self.model._base_manager.filter(pk=row.pk)
        return rows.values_list(self.project_field, flat=True).first() if self.project_field else None


class RecordAdmin(Audited):
    """Nothing is added, changed or deleted here unless a subclass does it through the model's service.

    Staff see what their roles in projects let them see. Django's own permissions and groups play no part.
    """

    preview_field = ""  # a text or JSON field whose beginning is the list's last column
    hidden_fields: tuple[str, ...] = ()  # secrets
    is_large = False  # may have millions of rows, which counting or sorting would have to read

    actions: Any = None
    change_list_template = "admin/records.html"
    list_per_page = 50
    list_select_related = ()
    ordering = ["-pk"]
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def __init__(self, model: Any, admin_site: admin.AdminSite) -> None:
        super().__init__(model, admin_site)
        searched = [name.replace("__", " ").replace("_", " ") for name in self.search_fields]
        self.search_help_text = f"By {', '.join(searched)}{'' if model._meta.pk.name in searched else ' or id'}."  # type: ignore[misc]

    def has_module_permission(self, request: Any) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: Any, obj: Any = None) -> bool:
        return bool(request.user.is_superuser or (request.user.is_staff and self.project_field))

    def has_add_permission(self, request: Any) -> bool:
        return False

    def has_change_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: Any) -> QuerySet[Any]:
        rows = super().get_queryset(request)
        if self.project_field:
            return within_projects_of(request.user, rows, self.project_field)
        return rows if request.user.is_superuser else rows.none()

    def lookup_allowed(self, lookup: str, value: str, request: Any = None) -> bool:
        """A filter in the address could spell out a hidden field, letter by letter."""
        return lookup.partition("__")[0] not in self.hidden_fields and super().lookup_allowed(lookup, value, request)

    def get_changelist(self, request: Any, **options: Any) -> type[ChangeList]:
        return LightList

    def get_paginator(self, request: Any, queryset: Any, per_page: int, *_: Any, **__: Any) -> Any:
        return Paginator(KeysFirst(queryset), per_page)

    def get_list_display(self, request: Any) -> Any:
        columns = [self._columns.get(name, name) for name in self.list_display]  # type: ignore[arg-type]
        return [*columns, self._preview] if self.preview_field else columns

    def get_list_filter(self, request: Any) -> Any:
        return [ProjectFilter, *self.list_filter] if self.project_field not in (None, "pk") else self.list_filter

    def get_sortable_by(self, request: Any) -> Any:
        return [] if self.is_large else super().get_sortable_by(request)

    def get_search_results(self, request: Any, queryset: Any, search_term: str) -> tuple[Any, bool]:
        if not (term := search_term.strip()[:200]):
            return queryset, False
        found = Q(pk=term) if term.isdecimal() else Q()
        for path in self.search_fields:
            found |= matching(self.model, path, icontains=term)
        return queryset.filter(found), False

    def get_fields(self, request: Any, obj: Any = None) -> Any:
        return [*self._columns.values(), *(["related"] if self._children else [])]

    def get_readonly_fields(self, request: Any, obj: Any = None) -> Any:
        return self.get_fields(request, obj)

    def get_view_on_site_url(self, obj: Any = None) -> str | None:
        return obj.get_absolute_url() if self.view_on_site and hasattr(obj, "get_absolute_url") else None

    @admin.display(description="Its records")
    def related(self, row: Any) -> str:
        links = [
            (
                reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist", query={name: row.pk}),
                capfirst(model._meta.verbose_name_plural),
            )
            for model, name in self._children
        ]
        return format_html_join(" · ", '<a href="{}">{}</a>', links)

    def act_on_each(self, request: Any, rows: QuerySet[Any], act: Callable[[Any], Any], done: str) -> None:
        """Calls a service for each row, in transactions of its own, and reports what it refused."""
        chosen = list(_without_bulk(rows)[: MOST_ACTED_ON + 1])
        if len(chosen) > MOST_ACTED_ON:
            return messages.error(request, f"Nothing was done. Choose at most {MOST_ACTED_ON} at once.")
        refusals = []
        for row in chosen:
            try:
                project_id, subject = self.project_of(row), self.describe(row)
                with audit.unless_recorded(project_id, "changed", f"{subject}: {done.lower()}"):
                    act(row)
                self.log_change(request, row, f"{done}.")
            except (Refusal, PermissionDenied, Http404) as refusal:
                refusals.append(f"{row}: {str(refusal) or 'It is no longer in your projects.'}")
        if len(refusals) < len(chosen):
            messages.success(request, f"{done}: {len(chosen) - len(refusals)} of {len(chosen)}.")
        for message in refusals[:REFUSALS_SHOWN]:
            messages.warning(request, message)
        if len(refusals) > REFUSALS_SHOWN:
            messages.warning(request, f"{len(refusals) - REFUSALS_SHOWN} more were refused.")
        return None

    @cached_property
    def _columns(self) -> dict[str, str | Column]:
        return {
            field.name: column_for(field)
            for field in self.opts.fields
            if field.name not in self.hidden_fields and not isinstance(field, models.BinaryField)
        }

    @cached_property
    def _preview(self) -> Column:
        return admin.display(description=self.preview_field)(
            lambda row: Truncator(row.preview or "-").chars(PREVIEW_LENGTH)
        )

    @cached_property
    def _children(self) -> list[tuple[Any, str]]:
        return [
            (link.related_model, f"{link.field.name}__exact")
            for link in self.opts.related_objects
            if self.admin_site.is_registered(link.related_model)
        ]
