from django.contrib import admin
from django.urls import include, path

from crowdhub.health import healthz

urlpatterns = [
    path("", include("crowdhub.accounts.urls")),
    path("", include("runs.crowd.urls")),
    path("", include("runs.crowd.task_urls")),
    path("", include("runs.crowd.web.urls")),
    path("", include("runs.web.urls")),
    path("", include("workflows.web.project_urls")),
    path("", include("workflows.web.people_urls")),
    path("api/", include("crowdhub.reference")),
    path("", include("workflows.web.editor_urls")),
    path("", include("runs.web.trials")),
    path("", include("runs.notifications.urls")),
    path("", include("runs.schedules.urls")),
    path("admin/", admin.site.urls),
    path("healthz", healthz),
]
