from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.crowd.platforms.model import preview, web

router = SimpleRouter()
router.register("studies", web.Replies, basename="study-reply")

urlpatterns = [
    path("studies/<int:study_id>/replies/", web.reply_list),
    path("studies/<int:study_id>/replies/<int:exchange_id>/", web.reply_page),
    path("live/studies/<int:study_id>/replies/", web.reply_list, {"live": True}),
    path("api/workflows/<int:pk>/prompt-preview/", preview.PromptPreview.as_view({"post": "create"})),
    path("api/", include(router.urls)),
]
