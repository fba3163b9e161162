"""The parameters of an `aggregate` block."""

from typing import Literal, Self

from pydantic import Field, model_validator

from workflows.blocks.base import Parameters
from workflows.blocks.fields import Column, ColumnList, OptionalColumn

Kind = Literal["auto", "choice", "multiple", "rating", "pairwise", "ranking", "spans", "boxes", "text"]
Method = Literal[
    "auto", "majority", "weighted", "dawid_skene", "one_coin", "mace", "glad", "mean", "median", "bias_noise"
]

COUNTS = ("majority", "weighted")
MODELS = (*COUNTS, "dawid_skene", "one_coin", "mace", "glad")
METHODS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(("choice", "multiple", "pairwise"), MODELS),
    "rating": ("mean", "median", "bias_noise"),
    **dict.fromkeys(("ranking", "spans", "boxes", "text"), COUNTS),
}


def misfit(kind: str, method: str) -> str | None:
    if "auto" in (kind, method) or method in METHODS[kind]:
        return None
    return f"The method {method} is not for the kind {kind}. Use auto, {', '.join(METHODS[kind])}, or another `kind`."


class AggregateParams(Parameters):
    item: Column = Field("item", title="Item", description="The column of item ids.")
    worker: Column = Field("worker", title="Worker", description="The column of worker ids.")
    label: Column = Field("label", title="Answer", description="The column of answers.")
    kind: Kind = Field(
        "auto", title="Kind of answer", description="Auto takes it from the crowd task's question, or from the answers."
    )
    method: Method = Field(
        "auto", title="Method", description="Auto learns whom to trust, as far as the answers can tell."
    )
    truth: OptionalColumn = Field(
        "", title="Known answers", description="A column with the right answer for some items. These keep it."
    )
    use_gold: bool = Field(True, title="Use gold", description="Learn from answers to the crowd task's gold items.")
    min_confidence: float = Field(
        0.8, ge=0, le=1, title="Unsure below", description="Items under this confidence, and ties, also go to `unsure`."
    )
    tolerance: float | None = Field(
        None, gt=0, title="Tolerance", description="For ratings: how near counts as right. A tenth of their range."
    )
    sides: ColumnList = Field([], title="Sides", description="For comparisons: the two columns that were compared.")
    contestants: ColumnList = Field(
        [], title="Contestants", description="For comparisons: two columns that name who is behind each side."
    )

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if len({self.item, self.worker, self.label}) < 3:
            raise ValueError("Item, worker and label must be three different columns.")
        if self.truth in (self.item, self.worker, self.label):
            raise ValueError("`truth` must be a column of its own. Choose another, or none.")
        for name, columns in (("sides", self.sides), ("contestants", self.contestants)):
            if columns and not len(columns) == len(set(columns)) == 2:
                raise ValueError(f"`{name}` takes two different columns. Give both, or neither.")
        if problem := misfit(self.kind, self.method):
            raise ValueError(problem)
        return self
