from django.urls import include, path
from rest_framework.routers import SimpleRouter

from workflows.web import people, people_api

router = SimpleRouter()
router.register("members", people_api.Members)
router.register("invitations", people_api.Invitations, basename="api-invitation")

in_project = [
    path("", people.people, name="people"),
    path("<int:membership_id>/role/", people.change_role, name="change-role"),
    path("<int:membership_id>/remove/", people.remove_member, name="remove-member"),
    path("invitations/<int:invitation_id>/revoke/", people.revoke_invitation, name="revoke-invitation"),
]

urlpatterns = [
    path("projects/<int:project_id>/people/", include(in_project)),
    path("invitations/<str:key>/", people.invitation, name="invitation"),
    path("api/", include(router.urls)),
]
