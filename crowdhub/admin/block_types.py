"""Every block type with its library, and its switch."""

from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.models import CHANGE, LogEntry
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from workflows.errors import Refusal
from workflows.plugins.catalogue import BUILT_IN, entries, switch_type


def block_types(request: Any) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Block types serve every project, so only superusers see them.")
    if request.method == "POST":
        _switch(request, request.POST.get("name", ""), on=request.POST.get("to") == "on")
        return redirect("admin:block-types")
    listed = sorted(entries(), key=lambda entry: (not entry.error, entry.library == BUILT_IN, entry.name))
    rows = [(entry, entry.block_type.summary() or "-" if entry.block_type else "") for entry in listed]
    context = {**admin.site.each_context(request), "title": "Block types", "rows": rows}
    return TemplateResponse(request, "admin/block_types.html", context)


def _switch(request: Any, name: str, *, on: bool) -> None:
    try:
        switch_type(name, on=on, by=request.user)
    except Refusal as refusal:
        return messages.error(request, str(refusal))
    done = f"Switched {'on' if on else 'off'} the block type “{name}”."
    LogEntry.objects.create(user=request.user, action_flag=CHANGE, object_repr=done, change_message=done)
    return messages.success(request, done)
