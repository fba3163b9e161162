from django.urls import include, path
from rest_framework.routers import SimpleRouter

from runs.notifications import api, pages

router = SimpleRouter()
router.register("inbox", api.Inbox)
router.register("destinations", api.Destinations, basename="api-destination")
router.register("deliveries", api.Deliveries)

in_project = [
    path("", pages.destination_list, name="destinations"),
    path("new/", pages.destination_page, name="new-destination"),
    path("<int:destination_id>/", pages.destination_page),
    path("<int:destination_id>/test/", pages.test_destination, name="test-destination"),
    path("<int:destination_id>/delete/", pages.delete_destination, name="delete-destination"),
]

urlpatterns = [
    path("inbox/", pages.inbox, name="inbox"),
    path("inbox/unread/", pages.unread, name="unread-count"),
    path("inbox/<int:entry_id>/open/", pages.open_entry, name="open-notification"),
    path("inbox/settings/", pages.preferences, name="inbox-settings"),
    path("projects/<int:project_id>/notifications/", include(in_project)),
    path("api/", include(router.urls)),
]
