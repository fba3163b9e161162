from django.urls import path

from runs.crowd.participation import media, preview

urlpatterns = [
    path("task-media/<int:project_id>/<slug:content>/<slug:signature>", media.serve, name="task-media"),
    path("api/workflows/<int:pk>/task-preview/", preview.PreviewViewSet.as_view({"post": "create"})),
]
