from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import Field, field_validator

from workflows.blocks.analysis_block import AnalysisBlock, AnswerColumns, Confidence
from workflows.blocks.base import Context, Ports
from workflows.blocks.fields import Column, Name, Seed, require_distinct
from workflows.blocks.registry import register


@register("agreement")
class Agreement(AnalysisBlock):
    """Measure how far workers agree: Krippendorff's alpha, and Fleiss' and Cohen's kappa."""

    title = "Agreement"
    version = 2
    outputs = {
        "summary": ("condition", "statistic", "level", "value", "low", "high", "items", "workers", "answers", "note"),
        "pairs": ("condition", "worker", "other_worker", "items", "raw_agreement", "kappa", "low", "high", "note"),
        "chart": None,
    }

    class Params(AnswerColumns):
        item: Column = Field("item", title="Item", description="The column of item ids.")
        label: Column = Field("label", title="Answer", description="The column of answers.")
        level: Literal["auto", "nominal", "ordinal", "interval", "ratio", "masi", "jaccard"] = Field(
            "auto", title="Level", description="How alpha weighs a disagreement. MASI and Jaccard suit multiple choice."
        )
        order: list[Name] = Field([], title="Order", description="For a scale in words: its answers, lowest first.")
        weights: Literal["none", "linear", "quadratic"] = Field(
            "none", title="Weights", description="How Cohen's kappa weighs a disagreement on a scale."
        )
        pair_workers: int = Field(
            20,
            ge=2,
            le=100,
            title="Workers to pair",
            description="Cohen's kappa is given among this many of the busiest.",
        )
        confidence: Confidence = 0.95
        seed: Seed = 0

        @field_validator("order")
        @classmethod
        def _no_repeats(cls, order: list[str]) -> list[str]:
            require_distinct(order, what="answers")
            return order

    params: Params

    def reads(self) -> Mapping[str, Iterable[str]]:
        return {**self.params.renamed(), "item": [self.params.item], "label": [self.params.label]}

    def transform(self, context: Context) -> Ports:
        from workflows.analysis.agreement import measure_agreement

        return measure_agreement(context, self.params)
