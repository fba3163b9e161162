from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from sys import intern
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from workflows.blocks.base import Columns, Context, Parameters
from workflows.blocks.fields import Column
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock, free_name
from workflows.errors import BlockError
from workflows.values import Row, Value, as_text

OUTPUT = ("item", "label", "confidence", "votes", "tie")
NO_VOTES = (None, 0.0, 0, False)
DIGITS = 6


@dataclass
class Answers:
    """The answers given under one condition."""

    first_rows: dict[str, Row] = field(default_factory=dict)  # by item
    items: list[str] = field(default_factory=list)
    workers: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)


@register("aggregate")
class Aggregate(TableBlock):
    """Turn several people's answers into one label for each item."""

    title = "Aggregate"
    category = "Analysis"

    class Params(Parameters):
        item: Column = Field("item", title="Item", description="The column of item ids.")
        worker: Column = Field("worker", title="Worker", description="The column of worker ids.")
        label: Column = Field("label", title="Answer", description="The column of answers.")
        method: Literal["auto", "majority", "dawid_skene"] = Field(
            "auto",
            title="Method",
            description="Majority counts every vote alike. Dawid-Skene, which auto uses, learns whom to trust.",
        )

        @model_validator(mode="after")
        def _three_columns(self) -> Self:
            if len({self.item, self.worker, self.label}) < 3:
                raise ValueError("Item, worker and label must be three different columns.")
            return self

    params: Params

    def reads(self) -> Mapping[str, Iterable[str]]:
        return {"item": [self.params.item], "worker": [self.params.worker], "label": [self.params.label]}

    def gives(self, columns: Columns) -> Columns:
        """Every column that the output may have: only the rows tell which are constant within each item."""
        return None if columns is None else [*OUTPUT, *self._carried(columns).values()]

    def transform(self, context: Context) -> Value:
        columns = context.columns() or []
        names = self._carried(columns)
        conditions, constant = self._read(context.rows(), list(names))
        if varying := [column for column in names if column not in constant]:
            context.log.write(f"Left out, because they vary within an item: {', '.join(varying)}.\n")
        carried = {column: names[column] for column in constant}
        return Value.of_rows(row for answers in conditions for row in self._label(answers, carried))

    def _carried(self, columns: Sequence[str]) -> dict[str, str]:
        """The columns that may describe an item rather than an answer, each with its name in the output."""
        left_out = {"worker", "seconds", self.params.worker, self.params.label, *({"item"} & {self.params.item})}
        taken = {*OUTPUT, *columns}
        return {
            column: free_name(column, taken, prefix="source_") if column in OUTPUT else column
            for column in columns
            if column not in left_out
        }

    def _read(self, rows: Iterable[Row], constant: list[str]) -> tuple[Iterable[Answers], list[str]]:
        """The answers by condition, and those of the given columns that are constant within every item."""
        item_column, worker_column, label_column = self.params.item, self.params.worker, self.params.label
        has_conditions = "condition" in constant and item_column != "condition"
        conditions: defaultdict[str, Answers] = defaultdict(Answers)
        for number, row in enumerate(rows, 1):
            answers = conditions[as_text(row.get("condition")) if has_conditions else ""]
            item, label = as_text(row.get(item_column)), as_text(row.get(label_column))
            if label.strip():
                worker = as_text(row.get(worker_column))
                if not (item and worker):
                    param, column = ("worker", worker_column) if item else ("item", item_column)
                    raise BlockError(
                        f"Row {number:,} has an answer but no “{column}”. Fill it in, or filter such rows out.",
                        param=param,
                    )
                # Interned, a million answers hold each id once.
                answers.items.append(intern(item))
                answers.workers.append(intern(worker))
                answers.labels.append(intern(label))
            elif not item:
                continue
            first = answers.first_rows.get(item)
            if first is None:
                answers.first_rows[intern(item)] = {column: row.get(column) for column in constant}
                continue
            for column in constant:
                cell = row.get(column)
                if cell != first[column] and as_text(cell) != as_text(first[column]):
                    constant = [other for other in constant if other != column]
        return conditions.values(), constant

    def _label(self, answers: Answers, carried: Mapping[str, str]) -> Iterator[Row]:
        results = self._estimate(answers) if answers.items else {}
        for item, first in answers.first_rows.items():
            label, confidence, votes, tie = results.get(item, NO_VOTES)
            row = {"item": item, "label": label, "confidence": confidence, "votes": votes, "tie": tie}
            for column, name in carried.items():
                row[name] = first[column]
            yield row

    def _estimate(self, answers: Answers) -> dict[str, tuple[Any, ...]]:
        # Imported here, so that listing the block types does not load NumPy.
        from workflows.inference.dawid_skene import TooManyClasses, dawid_skene
        from workflows.inference.majority import majority
        from workflows.inference.votes import Votes

        votes = Votes.of(answers.items, answers.workers, answers.labels)
        try:
            estimate = majority(votes) if self.params.method == "majority" else dawid_skene(votes)
        except TooManyClasses as error:
            raise BlockError(
                f"“{self.params.label}” has {error}, which is too many for Dawid-Skene. "
                "Set the method to majority, or check that this is the column of choices.",
                param="method",
            ) from None
        labels = [votes.labels[code] for code in estimate.label.tolist()]
        confidence = estimate.confidence.round(DIGITS).tolist()
        results = zip(labels, confidence, votes.voters.tolist(), estimate.tie.tolist(), strict=True)
        return dict(zip(votes.items, results, strict=True))
