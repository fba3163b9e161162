from django.apps import AppConfig


class ModelPlatformConfig(AppConfig):
    name = "runs.crowd.platforms.model"
    label = "model"
    verbose_name = "Models"

    def ready(self) -> None:
        from runs import clock
        from runs.crowd import privacy
        from runs.crowd.platforms.model import books, models, platform  # noqa: F401 - importing `platform` registers it

        privacy.items_forgotten.connect(models.forget_prompts)
        clock.went_back.connect(books.bring_forward)
