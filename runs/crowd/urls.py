from django.urls import path

from runs.crowd import views

urlpatterns = [path("tasks/<str:token>/", views.task, name="task")]
