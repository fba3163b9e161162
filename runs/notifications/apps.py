from django.apps import AppConfig


class NotificationsConfig(AppConfig):
    name = "runs.notifications"
    label = "notifications"

    def ready(self) -> None:
        from runs.engine.store import run_news
        from runs.notifications.outbox import record

        run_news.connect(record)
