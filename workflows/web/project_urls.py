from django.urls import include, path
from rest_framework.routers import SimpleRouter

from workflows.web import item_api, media_api, project_api, projects, upload_api

router = SimpleRouter()
router.register("projects", project_api.Projects, basename="api-project")

in_project = SimpleRouter()
in_project.register("items", item_api.Items, basename="api-item")
in_project.register("uploads", upload_api.Uploads, basename="api-upload")
in_project.register("media", media_api.Media, basename="api-media")

urlpatterns = [
    path("", projects.project_list, name="projects"),
    path("projects/<int:project_id>/", projects.overview, name="project"),
    path("projects/<int:project_id>/items/", projects.items, name="project-items"),
    path("projects/<int:project_id>/media/", projects.media, name="project-media"),
    path("projects/<int:project_id>/settings/", projects.settings, name="project-settings"),
    path("projects/<int:project_id>/delete/", projects.delete, name="delete-project"),
    path("api/", include(router.urls)),
    path("api/projects/<int:project_id>/", include(in_project.urls)),
]
