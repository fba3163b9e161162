from django.urls import path

from workflows.web import projects

urlpatterns = [
    path("", projects.project_list, name="projects"),
    path("projects/<int:project_id>/", projects.overview, name="project"),
]
