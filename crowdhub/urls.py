from django.contrib import admin
from django.urls import include, path

from crowdhub.health import healthz
from crowdhub.telemetry.views import metrics

admin.autodiscover()

urlpatterns = [
    path("", include("crowdhub.accounts.urls")),
    path("", include("runs.connections.urls")),
    path("", include("runs.crowd.urls")),
    path("", include("runs.crowd.participation.task_urls")),
    path("", include("runs.crowd.web.urls")),
    path("", include("runs.crowd.platforms.model.urls")),
    path("", include("runs.web.urls")),
    path("", include("workflows.web.project_urls")),
    path("", include("workflows.web.people_urls")),
    path("", include("workflows.web.audit_log")),
    path("api/", include("crowdhub.reference")),
    path("", include("workflows.web.editor_urls")),
    path("", include("runs.web.trials")),
    path("", include("runs.notifications.urls")),
    path("", include("runs.schedules.urls")),
    path("", include("runs.money.urls")),
    path("", include("crowdhub.bundles.web")),
    path("admin/", admin.site.urls),
    path("healthz", healthz),
    path("metrics", metrics),
]
