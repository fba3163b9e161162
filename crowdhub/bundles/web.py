"""Bundles on pages and in the REST API."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.core.paginator import Paginator
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from crowdhub.bundles import importing, limits, verdicts, writing
from runs.models import Run, Source
from runs.web.serializers import RunSerializer
from workflows.access import require_role, within_projects_of
from workflows.errors import Refusal
from workflows.web.api import checked

PAGE_SIZE = 100
TONES = {"identical": "success", "close": "info", "differs": "danger", "failed": "danger", "recorded": "warning"}
CALLOUTS = {"identical": "success", "differs": "error", "unchecked": "warning"}


class BundleQuery(serializers.Serializer[Any]):
    media = serializers.BooleanField(default=True, help_text="Include the uploaded media that tasks showed.")


class BundleUpload(serializers.Serializer[Any]):
    file = serializers.FileField()
    project = serializers.CharField(default="", allow_blank=True, help_text="The new project's name.")


class Bundles(viewsets.ViewSet):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        if (length := request.headers.get("Content-Length", "")).isdecimal():
            limits.require_size(int(length) - 2**16, limits.FILE_BYTES, "A bundle")  # before the body is read
        super().initial(request, *args, **kwargs)

    def perform_content_negotiation(self, request: Request, force: bool = False) -> Any:
        return super().perform_content_negotiation(request, force=True)  # a client may accept only a zip

    @extend_schema(parameters=[BundleQuery], responses={(200, "application/zip"): OpenApiTypes.BINARY})
    def download(self, request: Request, run_id: int) -> FileResponse:
        """A finished run as one file, which another installation can replay."""
        run = _run(request.user, run_id)
        return _download(run, with_media=checked(BundleQuery, request.query_params.dict())["media"])

    @extend_schema(request={parsers.MultiPartParser.media_type: BundleUpload}, responses={201: RunSerializer})
    def create(self, request: Request) -> Response:
        """Import a bundle as a new project, and start its replay. Nothing is bought, and nobody is contacted."""
        importing.require_may_import(request.user)
        asked = checked(BundleUpload, request.data)
        return Response(RunSerializer(_import(asked["file"], asked["project"], request.user)).data, status=201)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def reproduction(self, request: Request, run_id: int) -> Response:
        """For the replay of a bundle: whether each block gave its recorded output, or how it differs."""
        return Response(verdicts.reproduction(_run(request.user, run_id)))


@require_safe
def import_page(request: HttpRequest) -> HttpResponse:
    importing.require_may_import(request.user)
    return render(request, "bundles/import.html")


@require_safe
@never_cache
def bundle_page(request: HttpRequest, run_id: int) -> HttpResponse:
    run = _run(request.user, run_id)
    context: dict[str, Any] = {"run": run}
    try:
        writing.require_finished(run)
    except Refusal as refusal:
        context["obstacle"] = str(refusal)
    if run.source == Source.BUNDLE:
        found = verdicts.reproduction(run)
        rows = [
            block | {"name": name, "tone": TONES.get(block["verdict"]), "word": block["verdict"].replace("_", " ")}
            for name, block in found["blocks"].items()
        ]
        page = Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))
        context |= {"found": found, "page_obj": page, "tone": CALLOUTS.get(found["verdict"], "info")}
        context["changed_versions"] = list(found["changed_versions"].items())
    return render(request, "bundles/run.html", context)


@require_safe
def download_page(request: HttpRequest, run_id: int) -> HttpResponseBase:
    run = _run(request.user, run_id)
    try:
        return _download(run, with_media="no_media" not in request.GET)
    except Refusal as refusal:
        messages.error(request, str(refusal))
        return redirect("run-bundle", run.pk)


def _run(user: Any, run_id: int) -> Run:
    run = get_object_or_404(within_projects_of(user, Run.objects.all()), pk=run_id)
    require_role(run.project_id, user)
    return run


def _download(run: Run, *, with_media: bool) -> FileResponse:
    """Written whole first, so that a refusal is not half a download."""
    file = tempfile.TemporaryFile(prefix="crowdhub-")  # noqa: SIM115 - the response closes it
    try:
        writing.write_bundle(run, file, with_media=with_media)
    except BaseException:
        file.close()
        raise
    file.seek(0)
    return FileResponse(file, as_attachment=True, filename=writing.file_name(run), content_type="application/zip")


def _import(upload: UploadedFile, project_name: str, user: Any) -> Run:
    limits.require_size(upload.size or 0, limits.FILE_BYTES, "A bundle")
    with tempfile.NamedTemporaryFile(prefix="crowdhub-") as copy:
        shutil.copyfileobj(upload, copy)
        copy.flush()
        return importing.import_bundle(Path(copy.name), user=user, project_name=project_name)


urlpatterns = [
    path("bundles/", import_page, name="import-bundle"),
    path("runs/<int:run_id>/bundle/", bundle_page, name="run-bundle"),
    path("runs/<int:run_id>/bundle/download/", download_page, name="download-bundle"),
    path("api/bundles/", Bundles.as_view({"post": "create"})),
    path("api/runs/<int:run_id>/bundle/", Bundles.as_view({"get": "download"})),
    path("api/runs/<int:run_id>/reproduction/", Bundles.as_view({"get": "reproduction"})),
]
