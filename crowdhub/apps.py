from django.apps import AppConfig

from crowdhub.lean import import_without_extras

import_without_extras()  # this is the first app, so nothing else has imported those libraries yet


class CrowdHubConfig(AppConfig):
    name = "crowdhub"

    def ready(self) -> None:
        # Joined here, since only this package may import both.
        from runs.crowd.jobs.orders import order_opening
        from runs.schedules.budget import check_order

        order_opening.connect(check_order)
