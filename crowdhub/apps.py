from django.apps import AppConfig


class CrowdHubConfig(AppConfig):
    name = "crowdhub"

    def ready(self) -> None:
        # Joined here, since only this package may import both.
        from runs.crowd.orders import order_opening
        from runs.schedules.budget import check_order

        order_opening.connect(check_order)
