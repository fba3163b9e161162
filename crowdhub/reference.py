"""The API's OpenAPI document, and the page that shows it."""

import re
from typing import Any

from django.urls import path
from django.views.generic import TemplateView
from drf_spectacular.authentication import TokenScheme
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.views import SpectacularAPIView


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


urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("docs/", TemplateView.as_view(template_name="api/reference.html"), name="api-docs"),
]
