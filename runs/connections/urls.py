from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.connections import api, pages

router = SimpleRouter()
router.register("connections", api.Connections, basename="api-connection")

urlpatterns = [
    path("connections/", pages.connection_list),
    path("connections/new/", pages.new_connection),
    path("connections/<int:connection_id>/", pages.connection_page),
    path("connections/<int:connection_id>/test/", pages.test_connection),
    path("connections/<int:connection_id>/remove/", pages.remove_connection),
    path("projects/<int:project_id>/connections/", pages.connection_list),
    path("projects/<int:project_id>/connections/new/", pages.new_connection),
    path("projects/<int:project_id>/connections/approve/", pages.approve_project),
    path("api/", include(router.urls)),
]
