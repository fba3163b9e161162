from django.apps import AppConfig


class ProlificConfig(AppConfig):
    name = "runs.crowd.platforms.prolific"
    label = "prolific"
    verbose_name = "Prolific"

    def ready(self) -> None:
        from runs import clock
        from runs.crowd import privacy
        from runs.crowd.jobs import orders
        from runs.crowd.platforms.prolific import account, listings, platform, rounds, submissions  # noqa: F401

        orders.order_opening.connect(listings.require_one_population)
        clock.went_back.connect(rounds.bring_forward)
        privacy.erasing.connect(submissions.grant_before_erasure)
