from django.apps import AppConfig


class ConnectionsConfig(AppConfig):
    name = "runs.connections"
    label = "connections"

    def ready(self) -> None:
        from runs.connections import web_api  # noqa: F401 - importing registers it
