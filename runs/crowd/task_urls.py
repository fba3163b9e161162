from django.urls import path

from runs.crowd import media

urlpatterns = [
    path("task-media/<int:project_id>/<slug:content>/<slug:signature>", media.serve, name="task-media"),
]
