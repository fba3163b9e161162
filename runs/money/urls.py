from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.money import api, pages

router = SimpleRouter()
router.register("quotes", api.Quotes, basename="quote")
router.register("runs", api.RunMoney, basename="run-money")
router.register("projects", api.ProjectMoney, basename="project-money")

in_project = [
    path("", pages.money_page, name="money"),
    path("budget/", pages.set_budget, name="project-budget"),
    path("reservations/<int:reservation_id>/", pages.settle, name="settle-reservation"),
]

urlpatterns = [
    path("projects/<int:project_id>/money/", include(in_project)),
    path("api/", include(router.urls)),
]
