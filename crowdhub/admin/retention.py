"""How long runs keep their events and intermediate outputs."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from runs import retention


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        required=False, min_value=retention.DAYS[0], max_value=retention.DAYS[-1], label="Days after a run ends"
    )


def retention_page(request: Any) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied("Retention serves every project, so only superusers see it.")
    form = RetentionForm(request.POST or None, initial={"days": retention.kept_days()})
    if form.is_valid():
        days = form.cleaned_data["days"]
        if "save" in request.POST:
            retention.keep_for(days)
            messages.success(request, "Saved. A running server applies it within the hour." if days else "Saved.")
            return redirect("admin:retention")
        found = retention.thin(days, dry_run=True) if days else "nothing"
        messages.info(request, f"That would remove {found}. Nothing was changed.")
    context = {**admin.site.each_context(request), "title": "Retention", "form": form, "now": retention.describe()}
    return TemplateResponse(request, "admin/retention.html", context)
