from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from workflows.blocks.analysis_block import AnalysisBlock, AnswerColumns, Confidence
from workflows.blocks.base import Columns, Context, Ports, merge_columns, require_column
from workflows.blocks.fields import Column, ColumnList, require_distinct
from workflows.blocks.registry import register

CORRECT = "correct"


@register("compare")
class Compare(AnalysisBlock):
    """Test the differences between conditions, allowing for repeated participants and items."""

    title = "Compare"
    version = 2
    outputs = {
        "comparisons": (
            *("measure", "condition", "baseline", "difference", "low", "high", "p", "p_adjusted", "significant"),
            *("effect", "effect_size", "effect_low", "effect_high", "se", "t", "df", "design", "note"),
        ),
        "conditions": ("measure", "condition", "mean", "low", "high", "sd", "workers", "items", "answers", "missing"),
        "chart": None,
        "effects_chart": None,
    }

    class Params(AnswerColumns):
        condition: Column = Field("condition", title="Condition", description="The column of conditions.")
        measures: ColumnList = Field(
            ["label"],
            min_length=1,
            max_length=50,
            title="Measures",
            description="The columns to compare. “correct” is whether the label is the truth.",
        )
        choices: ColumnList = Field(
            [], title="Choices", description="Measures whose numbers are only names of classes."
        )
        baseline: str = Field("", title="Baseline", description="Compare the others with this condition alone.")
        correction: Literal["holm", "bonferroni", "fdr", "none"] = Field(
            "holm", title="Correction", description="How p is adjusted for the number of comparisons."
        )
        weight: Literal["workers", "answers"] = Field(
            "workers", title="Equal weight for", description="What counts once in a condition's mean."
        )
        paired: bool = Field(
            False, title="Complete participants only", description="Leave out those who lack any of the conditions."
        )
        label: Column = Field("label", title="Label", description="For the measure “correct”: the answers.")
        truth: Column = Field("truth", title="Truth", description="For the measure “correct”: the right answers.")
        confidence: Confidence = 0.95

        @field_validator("measures")
        @classmethod
        def _no_repeats(cls, measures: list[str]) -> list[str]:
            require_distinct(measures, what="measures")
            return measures

        def sources(self, measure: str, columns: Columns) -> list[str]:
            """The columns that a measure is made from."""
            return [self.label, self.truth] if measure == CORRECT and CORRECT not in (columns or ()) else [measure]

    params: Params

    def check(self, inputs: Mapping[str, Columns]) -> Any:
        params, columns = self.params, merge_columns(inputs.values()) or None
        measured = [name for measure in params.measures for name in params.sources(measure, columns)]
        needed = {**params.renamed(), "condition": [params.condition], "measures": measured, "choices": params.choices}
        for param, names in needed.items():
            for name in filter(None, names):
                require_column(name, columns, param=param)
        return self.gives(columns)

    def transform(self, context: Context) -> Ports:
        from workflows.analysis.comparison import compare

        return compare(context, self.params)
