from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.crowd.web import api, pages, platforms, recruits, tradeoffs

router = SimpleRouter()
router.register("studies", api.Studies)
router.register("studies", api.Participants, basename="study-participant")
router.register("studies", api.PersonalLinks, basename="study-link")
router.register("studies", recruits.Recruits, basename="study-recruit")
router.register("studies", tradeoffs.Tradeoffs, basename="study-tradeoff")

in_study = [
    path("recruits/", recruits.recruit_list),
    path("", pages.overview),
    path("participants/", pages.participant_list),
    path("participants/<int:participant_id>/", pages.participant_page),
]

urlpatterns = [
    path("projects/<int:project_id>/studies/", pages.study_list),
    path("studies/<int:study_id>/", include(in_study)),
    path("studies/<int:study_id>/orders/<int:order_id>/", tradeoffs.tradeoff_page),
    path("live/studies/<int:study_id>/", include(in_study), {"live": True}),
    path("api/projects/<int:project_id>/platforms/", platforms.Platforms.as_view()),
    path("", include("runs.crowd.report.web")),
    path("api/", include(router.urls)),
]
