from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.crowd.web import api, pages

router = SimpleRouter()
router.register("studies", api.Studies)
router.register("studies", api.Participants, basename="study-participant")
router.register("studies", api.PersonalLinks, basename="study-link")
router.register("forecasts", api.Forecasts, basename="forecast")

in_study = [
    path("", pages.overview),
    path("participants/", pages.participant_list),
    path("participants/<int:participant_id>/", pages.participant_page),
]

urlpatterns = [
    path("projects/<int:project_id>/studies/", pages.study_list),
    path("studies/<int:study_id>/", include(in_study)),
    path("live/studies/<int:study_id>/", include(in_study), {"live": True}),
    path("api/", include(router.urls)),
]
