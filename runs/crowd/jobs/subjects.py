"""How a `do` block's input rows become items with ids, and answers become rows again."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import orjson

from runs.crowd.jobs.gold import Gold, GoldRows
from runs.crowd.params import DoParams
from workflows.values import Row, as_text, digest


@dataclass(slots=True)
class Subject:
    item: str  # unique within the input
    key: str  # of its unit: the same in any run that shows the same item in the same way
    shown: dict[str, str]
    row: Row
    gold: Gold | None


class Subjects:
    """Reads the input afresh for each pass, so that it is never all in memory."""

    def __init__(self, rows: Callable[[], Iterator[Row]], columns: Sequence[str], params: DoParams) -> None:
        self._rows, self._shown = rows, params.shown_columns
        self._id_columns = [name for name in ("item", "id") if name in columns] or [
            column for name in ("item", "id") for column in columns if column.casefold() == name
        ]
        self._gold = GoldRows(rows, columns, params)
        self.gold_count = sum(map(self._gold.is_gold, rows())) if self._gold else 0
        self._counts = Counter(self._given_id(row) or _content_id(row) for row in rows())
        self._shares_ids = self._counts.total() > len(self._counts) and bool(self._id_columns)
        overwritten = [name for name in params.added_columns if name in columns and name != "item"]
        self._moved = {name: free_name(name, columns) for name in overwritten}
        self._source_item = free_name("item", columns)

    def __len__(self) -> int:
        """The items to be answered, which gold items are not."""
        return self._counts.total() - self.gold_count

    def __iter__(self) -> Iterator[Subject]:
        repeats: Counter[str] = Counter()
        twins: Counter[bytes] = Counter()
        for row in self._rows():
            given = self._given_id(row)
            item = given or _content_id(row)
            shown = {column: as_text(row.get(column)) for column in self._shown}
            identity, twin = orjson.dumps([given, shown], option=orjson.OPT_SORT_KEYS), 1
            if not given or self._counts[item] > 1:
                twin = twins[identity] = twins[identity] + 1
            if self._counts[item] > 1:
                item = self._own_id(item, repeats)
            gold = self._gold.answers(item, row, shown) if self._gold and self._gold.is_gold(row) else None
            yield Subject(
                item, digest(b"%b %d%b" % (identity, twin, orjson.dumps(gold) if gold else b"")), shown, row, gold
            )

    def carried(self, subject: Subject) -> Row:
        """The item's columns in an answer's row. A value that the answer would overwrite moves aside."""
        row = {self._moved.get(name, name): value for name, value in subject.row.items()}
        if self._shares_ids:
            row[self._source_item] = self._given_id(subject.row)
        row["item"] = subject.item
        return row

    def _given_id(self, row: Row) -> str:
        return next(filter(None, (as_text(row.get(column)) for column in self._id_columns)), "")

    def _own_id(self, shared: str, repeats: Counter[str]) -> str:
        while True:
            repeats[shared] += 1
            if (item := f"{shared}#{repeats[shared]}") not in self._counts:
                return item


def free_name(name: str, columns: Sequence[str]) -> str:
    name = f"source_{name}"
    return free_name(name, columns) if name in columns else name


def _content_id(row: Row) -> str:
    return digest(orjson.dumps(row, option=orjson.OPT_SORT_KEYS))[:16]
