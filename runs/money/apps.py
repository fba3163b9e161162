from django.apps import AppConfig


class MoneyConfig(AppConfig):
    name = "runs.money"
    label = "money"

    def ready(self) -> None:
        from runs.engine.store import blocks_stopped
        from runs.money import services, shortfalls
        from workflows.removal import deleting

        blocks_stopped.connect(shortfalls.forget_stopped)
        deleting.connect(services.require_settled)
