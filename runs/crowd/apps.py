from django.apps import AppConfig


class CrowdConfig(AppConfig):
    name = "runs.crowd"
    label = "crowd"

    def ready(self) -> None:
        from runs import clock
        from runs.crowd import block, setbacks  # noqa: F401 - importing `block` registers `do`
        from runs.crowd.jobs import orders
        from runs.crowd.platforms import connect, link, recruiter, sona  # noqa: F401
        from runs.engine.store import blocks_stopped
        from runs.money.services import finishing

        blocks_stopped.connect(orders.close_stopped)
        finishing.connect(orders.close_short)
        clock.went_back.connect(setbacks.bring_forward)
