from django.urls import include, path

from runs.crowd.participation import views

urlpatterns = [
    path("tasks/<str:token>/", views.task, name="task"),
    path("", include("runs.crowd.platforms.prolific.web")),
]
