from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.web import api, pages

router = SimpleRouter()
router.register("runs", api.RunViewSet)
router.register("cache-entries", api.CacheEntryViewSet)

urlpatterns = [
    path("runs/", pages.run_list, name="runs"),
    path("runs/table/", pages.run_table, name="runs-table"),
    path("runs/chart/", pages.chart_frame, name="chart-frame"),
    path("runs/<int:run_id>/", pages.run_page, name="run"),
    path("runs/<int:run_id>/compare/", pages.compare_page, name="compare-runs"),
    path("api/", include(router.urls)),
]
