"""Gold items: rows whose right answers are known, which test participants instead of being bought."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from runs.crowd.params import DoParams
from runs.crowd.rehearsals.responses import is_right, read_gold
from workflows.blocks.base import Columns, require_column
from workflows.errors import BlockError, Refusal
from workflows.values import Row, as_text

FLAG = "_golden"
Gold = dict[str, dict[str, Any]]  # question: {"accepted": [...], "reason": "..."}


def gold_columns(params: DoParams, columns: Sequence[str]) -> dict[str, str]:
    """By question: `gold_column` for the first, and the original CrowdHub's NAME_gold for any."""
    found = {q.name: f"{q.name}_gold" for q in params.questions if f"{q.name}_gold" in columns}
    return found | ({params.questions[0].name: params.quality.gold_column} if params.quality.gold_column else {})


def check_gold_columns(params: DoParams, columns: Columns) -> None:
    if params.quality.gold_column:
        require_column(params.quality.gold_column, columns, param="quality")
    secret = {FLAG, *gold_columns(params, params.shown_columns).values()}
    for column in params.shown_columns:
        if column in secret or column.removesuffix("_reason") in secret:
            raise BlockError(
                f"The task shows “{column}”, which gives gold answers away. Remove that part.", param="task"
            )
    if columns is not None and (params.quality.training or params.quality.test) and not gold_columns(params, columns):
        raise BlockError("Training and the test need gold items. Set `gold_column`.", param="quality")


class GoldRows:
    """Tells gold rows from work. With a `_golden` column, only the rows that it marks are gold."""

    def __init__(self, rows: Callable[[], Iterator[Row]], columns: Sequence[str], params: DoParams) -> None:
        self._params, self._flagged = params, FLAG in columns
        self._columns = gold_columns(params, columns)
        if self._columns and all(map(self.is_gold, rows())):
            if self._flagged or params.quality.gold_column:
                raise BlockError("Every item is a gold item, so there is nothing to ask. Add the items to be answered.")
            self._columns = {}  # a NAME_gold column that is filled throughout is the truth, for evaluation

    def __bool__(self) -> bool:
        return bool(self._columns)

    def is_gold(self, row: Row) -> bool:
        if self._flagged and as_text(row.get(FLAG)).strip().casefold() not in ("true", "1", "yes"):
            return False
        return any(as_text(row.get(column)).strip() for column in self._columns.values())

    def answers(self, item: str, row: Row, shown: dict[str, str]) -> Gold:
        gold = {}
        for question in self._params.questions:
            column = self._columns.get(question.name, "")
            if as_text(row.get(column)).strip():
                try:
                    accepted = read_gold(question, row[column], shown)
                except Refusal as refusal:
                    raise BlockError(f"Gold item “{item}”, column “{column}”: {refusal}") from None
                gold[question.name] = {"accepted": accepted, "reason": as_text(row.get(f"{column}_reason"))}
        return gold


def share_out(unit_ids: Sequence[int], params: DoParams) -> dict[str, list[int]]:
    """In the items' order: the first train, the next test, and the rest are hidden among the work."""
    training, test = params.quality.training, params.quality.test
    if len(unit_ids) < training + test:
        raise BlockError(
            f"Training and the test need {training + test} gold items, and there are {len(unit_ids)}. Add some."
        )
    ids = list(unit_ids)
    return {"training": ids[:training], "test": ids[training : training + test], "hidden": ids[training + test :]}


def answers_rightly(params: DoParams, gold: Gold, responses: dict[str, Any]) -> bool:
    return all(is_right(q, responses[q.name], gold[q.name]["accepted"]) for q in params.questions if q.name in gold)
