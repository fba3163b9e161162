from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.web import api, pages, plans, products, workers
from runs.web.retention_api import RetentionView

router = SimpleRouter()
router.register("runs", api.RunViewSet)
router.register("cache-entries", api.CacheEntryViewSet)
router.register("clusters", workers.Clusters, basename="cluster")
router.register("queues", workers.Queues, basename="queue")
router.register("ready-steps", workers.ReadySteps, basename="ready-step")

urlpatterns = [
    path("api/retention/", RetentionView.as_view()),
    path("runs/", pages.run_list, name="runs"),
    path("runs/table/", pages.run_table, name="runs-table"),
    path("runs/chart/", pages.chart_frame, name="chart-frame"),
    path("runs/<int:run_id>/", pages.run_page, name="run"),
    path("runs/<int:run_id>/compare/", pages.compare_page, name="compare-runs"),
    path("projects/<int:project_id>/products/", products.products_page, name="project-products"),
    path("workers/", workers.workers_page, {"template": "runs/workers.html"}, name="workers"),
    path("workers/tables/", workers.workers_page, {"template": "runs/worker_tables.html"}),
    path("api/projects/<int:project_id>/products/", products.ProductMap.as_view({"get": "show"})),
    path("api/workflows/<int:pk>/plan/", plans.Plans.as_view({"get": "plan"})),
    path("api/workflows/<int:pk>/parameters/", plans.Plans.as_view({"get": "parameters"})),
    path("api/", include(router.urls)),
]
