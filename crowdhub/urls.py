from django.contrib import admin
from django.urls import include, path

from crowdhub.health import healthz

urlpatterns = [
    path("", include("crowdhub.accounts.urls")),
    path("", include("runs.crowd.urls")),
    path("", include("workflows.web.project_urls")),
    path("admin/", admin.site.urls),
    path("healthz", healthz),
]
