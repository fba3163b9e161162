"""Reading the rows: the answers under each condition, and what is known of their items."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from sys import intern

from workflows.aggregation.params import AggregateParams
from workflows.errors import BlockError
from workflows.values import Row, as_text

# Marks an answer to a gold item, which teaches about its worker and gets no label. By question: the accepted responses.
GOLD_COLUMN = "_gold_answers"


@dataclass
class Answers:
    """Those given under one condition. All are text, a list being its JSON."""

    first_rows: dict[str, Row] = field(default_factory=dict)  # by item, without the gold ones
    items: list[str] = field(default_factory=list)
    workers: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    truth: dict[str, str] = field(default_factory=dict)  # by item

    def add(self, item: str, worker: str, label: str) -> None:
        # Interned, a million answers hold each id once.
        self.items.append(intern(item))
        self.workers.append(intern(worker))
        self.labels.append(intern(label))


def read_answers(
    rows: Iterable[Row], params: AggregateParams, constant: list[str]
) -> tuple[dict[str, Answers], list[str]]:
    """The answers by condition, and those of the given columns that are constant within every item."""
    item_column, worker_column, label_column, truth_column = params.item, params.worker, params.label, params.truth
    has_conditions = "condition" in constant and item_column != "condition"
    conditions: defaultdict[str, Answers] = defaultdict(Answers)
    for number, row in enumerate(rows, 1):
        answers = conditions[as_text(row.get("condition")) if has_conditions else ""]
        # Most cells are text already, and calls would take much of the time.
        item = cell if type(cell := row.get(item_column)) is str else as_text(cell)
        label = cell if type(cell := row.get(label_column)) is str else as_text(cell)
        if GOLD_COLUMN in row and isinstance(row[GOLD_COLUMN], dict):
            if params.use_gold and label.strip():
                _add_gold(answers, row, params)
            continue
        if label.strip():
            worker = cell if type(cell := row.get(worker_column)) is str else as_text(cell)
            if not (item and worker):
                param, column = ("worker", worker_column) if item else ("item", item_column)
                raise BlockError(
                    f"Row {number:,} has an answer but no “{column}”. Fill it in, or filter such rows out.", param=param
                )
            answers.add(item, worker, label)
        elif not item:
            continue
        if truth_column and (truth := as_text(row.get(truth_column))).strip():
            _add_truth(answers, item, truth, truth_column)
        first = answers.first_rows.get(item)
        if first is None:
            answers.first_rows[intern(item)] = {column: row.get(column) for column in constant}
            continue
        for column in constant:
            cell = row.get(column)
            if cell != first[column] and as_text(cell) != as_text(first[column]):
                constant = [other for other in constant if other != column]
    return {name: answers for name, answers in conditions.items() if answers.first_rows}, constant


def _add_truth(answers: Answers, item: str, truth: str, column: str) -> None:
    if (earlier := answers.truth.setdefault(item, truth)) != truth:
        raise BlockError(
            f"“{column}” has both “{earlier[:60]}” and “{truth[:60]}” for item “{item}”. Keep one.", param="truth"
        )


def _add_gold(answers: Answers, row: Row, params: AggregateParams) -> None:
    accepted = [as_text(each) for each in row[GOLD_COLUMN].get(params.label) or ()]
    if accepted:
        label = as_text(row[params.label])
        # Where several responses are right, those who gave each are taken to have seen an item of their own.
        truth = label if label in accepted else accepted[0]
        item = f"\0gold {as_text(row.get('item'))} {accepted.index(truth)}"
        answers.add(item, as_text(row.get(params.worker)), label)
        answers.truth[item] = truth
