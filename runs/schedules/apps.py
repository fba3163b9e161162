from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save, pre_delete


class SchedulesConfig(AppConfig):
    name = "runs.schedules"
    label = "schedules"

    def ready(self) -> None:
        from runs.schedules import budget, services

        pre_delete.connect(budget.carry_over, sender="crowd.Order")
        for signal in (post_save, post_delete):
            signal.connect(services.membership_changed, sender="workflows.Membership")
