from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from workflows.blocks.base import Columns, Context, Parameters
from workflows.blocks.fields import ONE_OR_MANY, Column, ColumnList, Name, require_distinct
from workflows.blocks.registry import register
from workflows.blocks.table_block import TableBlock
from workflows.errors import BlockError
from workflows.values import Value


class Rename(Parameters):
    column: Column = Field(title="Column", description="Its name in the input.")
    to: Name = Field(title="New name", description="Its name in the output.")


@register("select")
class Select(TableBlock):
    """Keep, drop, reorder and rename columns."""

    title = "Select and rename"

    class Params(Parameters):
        columns: ColumnList = Field([], title="Keep", description="The columns to keep, in order. Empty keeps all.")
        drop: ColumnList = Field([], title="Drop", description="The columns to leave out.")
        rename: Annotated[list[Rename], ONE_OR_MANY] = Field(
            [], title="Rename", description="New names for columns that are kept."
        )

        @model_validator(mode="after")
        def _renames_kept_columns(self) -> Self:
            require_distinct((rename.column for rename in self.rename), what="columns to rename")
            for rename in self.rename:
                if rename.column in self.drop or (self.columns and rename.column not in self.columns):
                    raise ValueError(f"“{rename.column}” is renamed but not kept. Keep it, or remove its new name.")
            return self

    params: Params

    def reads(self) -> Mapping[str, Iterable[str]]:
        renamed = [rename.column for rename in self.params.rename]
        return {"columns": self.params.columns, "drop": self.params.drop, "rename": renamed}

    def gives(self, columns: Columns) -> Columns:
        return list(self._sources(columns or [])) if columns or self.params.columns else None

    def transform(self, context: Context) -> Value:
        sources = self._sources(context.columns() or []).items()
        return Value.of_rows({name: row.get(column) for name, column in sources} for row in context.rows())

    def _sources(self, columns: Sequence[str]) -> dict[str, str]:
        """The input column for each output column."""
        new_names = {rename.column: rename.to for rename in self.params.rename}
        sources: dict[str, str] = {}
        for column in self.params.columns or columns:
            name = new_names.get(column, column)
            if column not in self.params.drop and sources.setdefault(name, column) != column:
                raise BlockError(
                    f"“{sources[name]}” and “{column}” would both be called “{name}”. Drop or rename one of them.",
                    param="rename",
                )
        return sources
