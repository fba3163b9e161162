from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from workflows.blocks.analysis_block import AnalysisBlock, AnswerColumns, Confidence
from workflows.blocks.base import Columns, Context, Ports, merge_columns, require_column
from workflows.blocks.fields import Column
from workflows.blocks.registry import register
from workflows.errors import BlockError, suggest

COUNTS = ("scored", "without_truth", "without_label")


@register("evaluate")
class Evaluate(AnalysisBlock):
    """Score labels against the truth: accuracy, F1 and a confusion matrix, or errors for numbers."""

    title = "Evaluate"
    version = 2
    outputs = {
        "summary": ("condition", "statistic", "value", "low", "high", *COUNTS, "note"),
        "classes": ("condition", "class", "precision", "recall", "f1", "true", "labelled", "note"),
        "confusion": ("condition", "truth", "label", "count", "share"),
        "chart": None,
    }

    class Params(AnswerColumns):
        label: Column = Field("label", title="Label", description="The column to score.")
        truth: Column = Field("truth", title="Truth", description="The column of right answers.")
        truth_from: str = Field(
            "", title="Truth from", description="The parent that holds the truth, where it is not beside the labels."
        )
        kind: Literal["auto", "choices", "sets", "numbers"] = Field(
            "auto", title="Kind", description="Choices must match, sets in any order. Numbers get measures of error."
        )
        confidence: Confidence = 0.95

    params: Params

    def check(self, inputs: Mapping[str, Columns]) -> Any:
        params, source = self.params, self._source(inputs)
        if source is None and len(inputs) == 2 and None in inputs.values():
            return self.gives(None)  # only the run will tell whether the second is the truth
        columns = merge_columns(known for name, known in inputs.items() if name != source) or None
        for param, names in {**params.renamed(), "label": [params.label]}.items():
            for name in filter(None, names):
                require_column(name, columns, param=param)
        if source is None:
            if params.truth == params.label:
                raise BlockError("It would score a column against itself. Choose another.", param="truth")
            require_column(params.truth, columns, param="truth")
        else:
            require_column(self._truth_column(inputs[source]), inputs[source] or None, param="truth")
            for known in (columns, inputs[source] or None):
                require_column(params.item or "item", known, param="item")
        return self.gives(None)

    def run(self, context: Context) -> Ports:
        from workflows.analysis.evaluation import Key, evaluate

        tables = dict(context.tables())
        columns = {name: table.columns for name, table in tables.items()}
        self.check(columns)
        if (source := self._source(columns)) is None:
            return evaluate(context, self.params, None)
        key = Key(tables.pop(source), self._truth_column(columns[source]))
        context.log.write(f"The truth is the column “{key.column}” of “{source}”.\n")
        return evaluate(Context(tables, log=context.log), self.params, key)

    def _source(self, inputs: Mapping[str, Columns]) -> str | None:
        """The parent that holds the truth: the named one, or else the second of two where the first has none."""
        if name := self.params.truth_from:
            if name not in inputs:
                raise BlockError(f"It has no parent “{name}”. {suggest(name, inputs)}", param="truth_from")
            if len(inputs) < 2:
                raise BlockError("Its only parent is the truth. Connect the labels too.", param="truth_from")
            return name
        if len(inputs) != 2:
            return None
        (_, first), (second, others) = inputs.items()
        has_truth = self.params.truth != self.params.label and self.params.truth in (first or ())
        # Two tables that name their conditions are two sets of labels, and neither is the other's truth.
        is_labels = self.params.condition in (others or ())
        return None if first is None or has_truth or is_labels else second

    def _truth_column(self, columns: Columns) -> str:
        is_unnamed = self.params.truth == "truth" and "truth" not in (columns or ())
        return self.params.label if is_unnamed and self.params.label in (columns or ()) else self.params.truth
