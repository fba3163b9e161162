from typing import Any

from django.contrib import admin

from crowdhub.admin.records import RecordAdmin
from workflows import members
from workflows.models import AuditEntry


@admin.register(AuditEntry)
class AuditEntryAdmin(RecordAdmin):
    project_field = "project_id"
    list_display = ["at", "actor", "via", "kind", "what", "project"]
    list_filter = ["kind", "via"]
    search_fields = ["actor", "what"]
    is_large = True

    def get_queryset(self, request: Any) -> Any:
        return members.for_owner(super().get_queryset(request), request.user)
