from django.apps import AppConfig


class FlowConfig(AppConfig):
    name = "runs.flow"
    label = "flow"

    def ready(self) -> None:
        from runs.engine.store import blocks_stopped, run_news
        from runs.flow import approval, delay, subworkflow  # noqa: F401 - importing registers the block types

        blocks_stopped.connect(subworkflow.stop_children)
        run_news.connect(subworkflow.wake_parent)
