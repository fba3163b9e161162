from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

import orjson
from pydantic import Field, model_validator

from workflows.blocks.base import BlockType, Columns, Context, Parameters, require_column
from workflows.blocks.cells import Key, has_gap, key_of
from workflows.blocks.fields import ColumnList
from workflows.blocks.registry import register
from workflows.blocks.table_block import count_rows, free_name
from workflows.errors import BlockError
from workflows.values import TABLE_BYTES, Row, Value, require_room

MAX_PAIRS = 1_000_000  # or the two tables' rows together, where that is more


@register("join")
class Join(BlockType):
    """Combine the rows of two tables that have the same key."""

    title = "Join"

    class Params(Parameters):
        key: ColumnList = Field(
            ["item"], min_length=1, title="Key", description="The columns to match, in the left (first) input."
        )
        right_key: ColumnList = Field(
            [], title="Right key", description="Their names in the right (second) input, where those differ."
        )
        how: Literal["left", "inner", "right", "outer", "left_only", "right_only"] = Field(
            "left",
            title="Rows to keep",
            description="Inner keeps matches. Left, right and outer add the unmatched rows of one side or both. "
            "Left only and right only keep just the unmatched.",
        )

        @model_validator(mode="after")
        def _keys_pair_up(self) -> Self:
            if self.right_key and len(self.right_key) != len(self.key):
                raise ValueError("The right key needs as many columns as the key. Add or remove some.")
            return self

    params: Params

    def __init__(self, params: Params) -> None:
        super().__init__(params)
        self._right_key = params.right_key or params.key
        self._shared = [left for left, right in zip(params.key, self._right_key, strict=True) if left == right]
        self._left_key_of, self._right_key_of = key_of(params.key), key_of(self._right_key)

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        if len(inputs) != 2:
            raise BlockError(f"A join needs two inputs, and this has {len(inputs)}. Connect exactly two blocks to it.")
        keys = [("key", self.params.key), ("right_key" if self.params.right_key else "key", self._right_key)]
        for (name, columns), (param, key) in zip(inputs.items(), keys, strict=True):
            for column in key:
                try:
                    require_column(column, columns or None, param=param)
                except BlockError as error:
                    raise BlockError(error.message.replace("input", f"input “{name}”", 1), param=param) from None
        left, right = inputs.values()
        if self.params.how.endswith("_only"):
            return left if self.params.how == "left_only" else right
        return [*left, *self._right_names(left, right).values()] if left and right else None

    def run(self, context: Context) -> Value:
        self.check({name: table.columns for name, table in context.tables().items()})
        left, right = context.tables().values()
        if self.params.how.endswith("_only"):
            sides = [(left, self._left_key_of), (right, self._right_key_of)]
            (kept, kept_key_of), (other, other_key_of) = sides if self.params.how == "left_only" else sides[::-1]
            keys = {key for key in map(other_key_of, other.rows()) if not has_gap(key)}
            return Value.of_rows(row for row in kept.rows() if kept_key_of(row) not in keys)
        return Value.of_rows(self._join(left, right, context))

    def _right_names(self, left: Sequence[str], right: Sequence[str]) -> dict[str, str]:
        """The output's name for each right column, apart from the key columns that both sides share."""
        taken, names = {*left, *right}, {}
        for column in right:
            if column not in self._shared:
                names[column] = free_name(column, taken, prefix="right_") if column in left else column
                taken.add(names[column])
        return names

    def _join(self, left: Value, right: Value, context: Context) -> Iterator[Row]:
        names = self._right_names(left.columns, right.columns)
        index: defaultdict[Key, list[tuple[Any, ...]]] = defaultdict(list)
        for row in right.rows():
            if not has_gap(key := self._right_key_of(row)):
                index[key].append(tuple(map(row.get, names)))
        self._refuse_explosion(left, index, limit=max(MAX_PAIRS, count_rows(context)))
        self._refuse_bulk(left, index)

        keeps_right = self.params.how in ("right", "outer")
        no_match = [(None,) * len(names)] if self.params.how in ("left", "outer") else []
        matched, unmatched = set(), 0
        for row in left.rows():
            matches = index.get(key := self._left_key_of(row))
            unmatched += not matches
            if matches and keeps_right:
                matched.add(key)
            for cells in matches or no_match:
                joined = row.copy()
                joined.update(zip(names.values(), cells, strict=True))
                yield joined
        context.log.write(f"{unmatched:,} of the {left.row_count:,} left rows have no match.\n")

        if keeps_right:
            blank, sources = dict.fromkeys(left.columns), {column: column for column in self._shared} | names
            for row in right.rows():
                if self._right_key_of(row) not in matched:
                    yield blank | {name: row.get(column) for column, name in sources.items()}

    def _refuse_bulk(self, left: Value, index: Mapping[Key, list[Any]]) -> None:
        """One long cell, copied into each row of a chunk, could fill the memory before the output is measured."""
        sizes = {key: len(orjson.dumps(matches)) for key, matches in index.items()}
        most_matches, largest = max(map(len, index.values()), default=0), max(sizes.values(), default=0)
        if left.size * most_matches + largest * (left.row_count or 0) <= TABLE_BYTES:
            return
        keyed = ((self._left_key_of(row), row) for row in left.rows())
        require_room(sum(len(orjson.dumps(row)) * len(index[key]) + sizes[key] for key, row in keyed if key in index))

    def _refuse_explosion(self, left: Value, index: Mapping[Key, list[Any]], *, limit: int) -> None:
        if (left.row_count or 0) * max(map(len, index.values()), default=0) <= limit:
            return
        pairs = sum(len(index.get(key, ())) for key in map(self._left_key_of, left.rows()))
        if pairs > limit:
            raise BlockError(
                f"Keys repeat on both sides, so the join would give {pairs:,} rows; the limit is {limit:,}. "
                "Add a column to the key, or deduplicate or summarise one side first.",
                param="key",
            )
