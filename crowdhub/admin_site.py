"""The admin site. It is apart from `crowdhub.admin`, which cannot be imported until the models are."""

from typing import Any

from django.contrib import admin
from django.contrib.admin import apps
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import path, reverse
from django.utils.decorators import method_decorator


class AdminConfig(apps.SimpleAdminConfig):
    """Models are registered when the addresses are loaded, which most commands never do."""

    default_site = "crowdhub.admin_site.AdminSite"


class AdminSite(admin.AdminSite):
    site_header = site_title = "CrowdHub admin"
    index_title = "Records"
    index_template = "admin/home.html"
    enable_nav_sidebar = False  # wide tables need the room on a laptop

    def get_urls(self) -> list[Any]:
        from crowdhub.admin.block_types import block_types
        from crowdhub.admin.health import health
        from crowdhub.admin.retention import retention_page

        # Django's shortcut gives any staff member any object's address, and a job's address is its secret.
        urls = [url for url in super().get_urls() if getattr(url, "name", "") != "view_on_site"]
        urls.insert(0, path("block-types/", self.admin_view(block_types), name="block-types"))
        urls.insert(0, path("retention/", self.admin_view(retention_page), name="retention"))
        return [path("health/", self.admin_view(health), name="health"), *urls]

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        places = {"runs": 0, "workflows": 1, "crowd": 2}
        return sorted(super().get_app_list(request, app_label), key=lambda app: places.get(app["app_label"], 3))

    @method_decorator(login_not_required)
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """The site has one sign-in page."""
        if not request.user.is_authenticated:
            return redirect(reverse("sign-in", query={"next": request.GET.get("next", reverse("admin:index"))}))
        if not self.has_permission(request):
            raise PermissionDenied("The admin site is for staff. Ask this site's administrator.")
        return redirect("admin:index")
