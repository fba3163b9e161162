"""The API's OpenAPI document, and the page that shows it."""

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


urlpatterns = [
    path("schema/", SpectacularAPIView.as_view(), name="api-schema"),
    path("docs/", TemplateView.as_view(template_name="api/reference.html"), name="api-docs"),
]
