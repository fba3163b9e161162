from django.apps import AppConfig


class CrowdConfig(AppConfig):
    name = "runs.crowd"
    label = "crowd"

    def ready(self) -> None:
        from runs.crowd import block, orders  # noqa: F401 - importing `block` registers `do`
        from runs.engine.store import blocks_stopped

        blocks_stopped.connect(orders.close_stopped)
