from django.apps import AppConfig


class AccountsConfig(AppConfig):
    name = "crowdhub.accounts"

    def ready(self) -> None:
        from crowdhub.accounts import endings, guessing  # noqa: F401
