from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.schedules import api, pages

router = SimpleRouter()
router.register("schedules", api.Schedules)
router.register("firings", api.Firings)

in_project = [
    path("", pages.schedule_list, name="schedules"),
    path("new/", pages.edit, name="new-schedule"),
    path("<int:schedule_id>/", pages.schedule_page),
    path("<int:schedule_id>/edit/", pages.edit, name="edit-schedule"),
    path("<int:schedule_id>/switch/", pages.switch, name="switch-schedule"),
    path("<int:schedule_id>/delete/", pages.delete, name="delete-schedule"),
]

urlpatterns = [
    path("projects/<int:project_id>/schedules/", include(in_project)),
    path("api/", include(router.urls)),
]
