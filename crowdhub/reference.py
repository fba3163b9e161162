"""The API's OpenAPI document, and the page that shows it."""

import re
from functools import cache
from typing import Any

from django.http import HttpResponse
from django.urls import path
from django.views.generic import TemplateView
from drf_spectacular.authentication import TokenScheme
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiYamlRenderer
from drf_spectacular.utils import extend_schema
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request


class BearerScheme(TokenScheme):
    target_class = "crowdhub.accounts.tokens.BearerAuthentication"
    name = "token"

    def get_security_definition(self, auto_schema: AutoSchema) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer", "description": "An API token from your account page."}


def add_summaries(result: dict[str, Any], **_: Any) -> dict[str, Any]:
    """The reference lists routes by summary. The first sentence of a view's docstring serves as one."""
    for operations in result["paths"].values():
        for operation in operations.values():
            if "summary" not in operation and operation.get("description"):
                operation["summary"] = re.split(r"\.(?:\s|$)", operation["description"])[0]
    return result


class Document(SpectacularAPIView):
    @extend_schema(exclude=True)
    def get(self, request: Request, *_: Any, **__: Any) -> HttpResponse:
        renderer = request.accepted_renderer
        name = {"Content-Disposition": f'inline; filename="CrowdHub.{renderer.format}"'}
        return HttpResponse(_written_as(renderer.format), f"{renderer.media_type}; charset=utf-8", headers=name)


@cache
def _written_as(format_name: str) -> Any:
    """The document is the same for everybody, and slow to make."""
    renderer = OpenApiJsonRenderer() if format_name == "json" else OpenApiYamlRenderer()
    return renderer.render(SchemaGenerator().get_schema(public=True), renderer_context={})


urlpatterns = [
    path("schema/", Document.as_view(), name="api-schema"),
    path("docs/", TemplateView.as_view(template_name="api/reference.html"), name="api-docs"),
]
