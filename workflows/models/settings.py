from django.db import models


class Setting(models.Model):
    """Something that all of an installation's machines must agree on."""

    name = models.CharField(max_length=100, primary_key=True)
    value = models.CharField(max_length=100)

    def __str__(self) -> str:
        return self.name
