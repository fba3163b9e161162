"""The editor's page, and the page that starts a new workflow."""

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from workflows import gallery
from workflows.access import require_role
from workflows.checking import describe_block_types, settings_schemas
from workflows.errors import Refusal
from workflows.models import Project, Role, Workflow
from workflows.web.workflow_api import create_as_asked, draft_data
from workflows.web.workflow_serializers import NewWorkflowSerializer


@login_required
@never_cache  # or the Back button would show an old draft
def editor(request: HttpRequest, pk: int) -> HttpResponse:
    workflow = get_object_or_404(Workflow.objects.select_related("project"), pk=pk)
    role = require_role(workflow.project_id, request.user)
    data = {
        "id": workflow.pk,
        "name": workflow.name,
        "project": workflow.project_id,
        "itemCount": workflow.project.item_count,
        "canEdit": role >= Role.EDITOR,
        "canDelete": role >= Role.OWNER,
        # Ids alone would repeat in another installation at the same address.
        "backupKey": f"draft:{request.user.pk}:{workflow.pk}:{workflow.created_at.timestamp()}:",
        "draft": draft_data(workflow) | {"notices": [str(notice) for notice in messages.get_messages(request)]},
        "types": describe_block_types(),
        "settings": settings_schemas(),
    }
    context = {"workflow": workflow, "project": workflow.project, "editor": data}
    return render(request, "workflows/editor.html", context)


@login_required
def new_workflow(request: HttpRequest, pk: int) -> HttpResponse:
    require_role(pk, request.user, Role.EDITOR)
    project, error = get_object_or_404(Project, pk=pk), ""
    if request.method == "POST":
        fields = {**request.POST.dict(), **request.FILES.dict(), "project": pk}
        asked = NewWorkflowSerializer(data=fields | {"with_items": "with_items" in fields})
        try:
            if not asked.is_valid():
                raise Refusal(" ".join(f"{name.title()}: {faults[0]}" for name, faults in asked.errors.items()))
            workflow, notices = create_as_asked(request.user, asked.validated_data)
        except Refusal as refusal:
            error = str(refusal)
        else:
            for notice in notices:
                messages.info(request, notice)
            return redirect(workflow)
    templates = [
        {"key": key, "spec": file.spec, "types": [block.type for block in file.spec.blocks.values()], "file": file}
        for key, file in gallery.templates().items()
    ]
    context = {"project": project, "templates": templates, "error": error}
    return render(request, "workflows/new.html", context, status=400 if error else 200)
