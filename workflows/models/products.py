from django.db import models

from workflows.models.design import Workflow


class Declaration(models.Model):
    """A block of a workflow's latest saved version produces or requires a product. Saving rewrites these."""

    workflow = models.ForeignKey(Workflow, models.CASCADE, related_name="declarations")
    label = models.CharField(max_length=300)
    block_uid = models.CharField(max_length=36)
    product = models.CharField(max_length=200, db_index=True)
    produces = models.BooleanField(help_text="Or else it requires the product.")
    template = models.TextField(
        blank=True, help_text="The product as written, where the block repeats over a list that a run can change."
    )

    def __str__(self) -> str:
        return f"“{self.label}” {'produces' if self.produces else 'requires'} “{self.product}”"
