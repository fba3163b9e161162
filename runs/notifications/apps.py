from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "runs.notifications"
    label = "notifications"

    def ready(self) -> None:
        from runs import clock
        from runs.engine.store import run_news
        from runs.notifications.outbox import bring_forward, record

        run_news.connect(record)
        clock.went_back.connect(bring_forward)
