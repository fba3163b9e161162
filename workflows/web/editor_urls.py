from django.urls import include, path
from rest_framework.routers import SimpleRouter

from workflows.web import editor, workflow_api

router = SimpleRouter()
router.register("workflows", workflow_api.WorkflowViewSet)
router.register("block-types", workflow_api.BlockTypeViewSet, basename="block-type")
router.register("templates", workflow_api.TemplateViewSet, basename="template")

urlpatterns = [
    path("workflows/<int:pk>/", editor.editor, name="editor"),
    path("projects/<int:pk>/workflows/new/", editor.new_workflow, name="new-workflow"),
    path("api/", include(router.urls)),
]
