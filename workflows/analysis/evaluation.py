"""The outputs of the `evaluate` block."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from workflows.analysis import charts
from workflows.analysis.columns import EMPTY, LONGEST_SCALE, Coded, by_condition, cells_of, note_of, read_columns, tidy
from workflows.analysis.matching import match
from workflows.blocks.base import Context, Ports
from workflows.blocks.evaluate import COUNTS, Evaluate
from workflows.blocks.plots import in_order
from workflows.errors import BlockError
from workflows.inference.bootstrap import Coefficient
from workflows.inference.repeated import Codes, Floats
from workflows.inference.scoring import Scorer, class_counts
from workflows.values import Row, Value

DRAWN_CLASSES = 20
DRAWN_POINTS = 2000
MAX_CODED_CLASSES = 1000  # more different whole numbers than this are quantities
NOTHING = Coefficient(note="No row has both a label and a truth.")
MACRO = {"Macro precision": 0.0, "Macro recall": 1.0, "Macro F1": 0.5}


class Key(NamedTuple):
    """The right answers, in a table of their own."""

    table: Value
    column: str


def evaluate(context: Context, params: Evaluate.Params, key: Key | None) -> Ports:
    names, item_name = params.present(context.columns()), params.item or "item"
    columns = read_columns(context.rows(), [params.label, item_name if key else params.truth, *names.values()])
    label = columns[params.label]
    truth, truth_count = _look_up(columns[item_name], key) if key else (columns[params.truth], 0)
    numbers, has_classes = _kinds(label, truth, params.kind)
    spelling = ""
    if has_classes:
        label, truth, spelling = match(label, truth, params.kind)
        numbers, has_classes = _kinds(label, truth, params.kind)
    classes = in_order({*label.texts, *truth.texts}) if has_classes else []
    labels, truths = label.codes_among(classes), truth.codes_among(classes)
    has_label, has_truth = label.codes != EMPTY, truth.codes != EMPTY
    usable = has_label & has_truth
    workers, items = np.zeros(len(usable), np.int64), np.arange(len(usable))
    if "worker" in names:
        workers = columns[params.worker].require_filled(usable, param="worker")
    if "item" in names:
        items = columns[params.item].require_filled(usable, param="item")

    is_quantity = bool(numbers) and not 0 < len(classes) <= LONGEST_SCALE
    warning = (label.why_not_numbers() or truth.why_not_numbers()) if params.kind == "auto" else ""
    summary, by_class, matrices, points = [], [], {}, {}
    for heading, rows in by_condition(columns.get(names.get("condition", "")), len(usable)):
        scored, panel = rows[usable[rows]], heading.get("condition") or ""
        absent = truth_count - len(np.unique(columns[item_name].codes[rows[has_truth[rows]]])) if key else 0
        missing = int((has_label & ~has_truth)[rows].sum()), int((~has_label[rows]).sum()) + absent
        counts = dict(zip(COUNTS, (len(scored), *missing), strict=True))
        scorer, found = Scorer(workers[scored], items[scored], params.confidence), {}
        if has_classes and len(scored):
            pair = labels[scored], truths[scored]
            found["Accuracy"] = scorer.accuracy(*pair)
            found |= {name: scorer.macro(*pair, recall_weight=weight) for name, weight in MACRO.items()}
            by_class += [{**heading, **row} for row in _classes(*pair, classes)]
            matrices[panel] = [{**heading, **row} for row in _confusion(*pair, classes)]
        if numbers and len(scored):
            given, true = numbers[0][label.codes[scored]], numbers[1][truth.codes[scored]]
            errors = _errors(scorer, given, true)
            found = errors | found if is_quantity else found | errors
            points[panel] = _points(given, true)
        for name, score in (found or {"Accuracy" if has_classes else "Mean absolute error": NOTHING}).items():
            summary.append(
                {
                    **heading,
                    "statistic": name,
                    **cells_of(score),
                    **counts,
                    "note": note_of(score.note, warning, spelling),
                }
            )

    if has_classes and numbers:
        context.log.write("Whole numbers may be classes or ratings, so both are scored. Set `kind` for one.\n")
    title = f"{params.label} against the truth"
    if not is_quantity:
        chart = _matrix_chart(matrices, classes, title)
    else:
        is_cut = any(row["scored"] > DRAWN_POINTS for row in summary)
        chart = charts.against_truth(points, title, [f"Showing {DRAWN_POINTS:,} evenly spaced points."] * is_cut)
    confusion = [row for matrix in matrices.values() for row in matrix]
    return Ports(summary=summary, classes=by_class, confusion=confusion, chart=chart)


def _look_up(items: Coded, key: Key) -> tuple[Coded, int]:
    """The truth of each row's item, and how many items have one."""
    columns = read_columns(key.table.rows(), [items.name, key.column])
    ids, truth = columns[items.name], columns[key.column]
    known = truth.codes != EMPTY
    id_codes, truth_codes = ids.require_filled(known, param="item")[known], truth.codes[known]
    by_id = np.full(len(ids.texts) + 1, EMPTY)  # the last stands for an item that the key lacks
    by_id[id_codes] = truth_codes
    if len(clashes := id_codes[by_id[id_codes] != truth_codes]):
        raise BlockError(
            f"The truth gives item “{ids.texts[clashes[0]][:60]}” two different values of “{key.column}”. "
            "Keep one for each item, or name the parent that holds the truth in `truth_from`.",
            param="truth_from",
        )
    return Coded(key.column, truth.texts, by_id[items.codes_among(ids.texts)]), int((by_id != EMPTY).sum())


def _kinds(label: Coded, truth: Coded, kind: str) -> tuple[tuple[Floats, Floats] | None, bool]:
    """The numbers that labels and truths spell, if they are scored as such, and whether they are as classes."""
    if kind == "numbers":
        remedy = "Set the kind to choices, or filter such rows out first."
        return (
            label.require_numbers(param="label", remedy=remedy),
            truth.require_numbers(param="truth", remedy=remedy),
        ), False
    if kind != "auto" or label.numbers is None or truth.numbers is None:
        return None, True
    values = np.union1d(label.numbers, truth.numbers)
    is_whole = not (values % 1).any()
    if is_whole and len(values) <= 2:
        return None, True
    return (label.numbers, truth.numbers), is_whole and len(values) <= MAX_CODED_CLASSES


def _errors(scorer: Scorer, given: Floats, true: Floats) -> dict[str, Coefficient]:
    return {
        "Mean absolute error": scorer.mean(abs(given - true), least=0),
        "Root mean square error": scorer.root_mean_square(given - true),
        "Mean error": scorer.mean(given - true),
        "Correlation": scorer.correlation(given, true),
    }


def _classes(labels: Codes, truths: Codes, classes: Sequence[str]) -> Iterator[Row]:
    counts = (column.tolist() for column in class_counts(labels, truths))
    for name, right, given, true in zip(classes, *counts, strict=False):
        if given or true:
            yield {
                "class": name,
                "precision": tidy(right / given) if given else None,
                "recall": tidy(right / true) if true else None,
                "f1": tidy(2 * right / (given + true)),
                "true": true,
                "labelled": given,
                "note": "Never given as a label." if not given else "Never the truth." if not true else None,
            }


def _confusion(labels: Codes, truths: Codes, classes: Sequence[str]) -> Iterator[Row]:
    """Every cell of a small matrix, and those of a large one that are not zero."""
    cells, sizes = np.unique(truths * len(classes) + labels, return_counts=True)
    counts = {divmod(cell, len(classes)): size for cell, size in zip(cells.tolist(), sizes.tolist(), strict=True)}
    totals = np.bincount(truths, minlength=len(classes)).tolist()
    everything = range(len(classes))
    for truth, label in product(everything, everything) if len(classes) <= DRAWN_CLASSES else counts:
        count = counts.get((truth, label), 0)
        share = tidy(count / max(totals[truth], 1))
        yield {"truth": classes[truth], "label": classes[label], "count": count, "share": share}


def _matrix_chart(matrices: dict[str, list[Row]], classes: list[str], title: str) -> Row:
    if len(classes) <= DRAWN_CLASSES:
        return charts.confusion(matrices, classes, title, [])
    sizes: Counter[str] = Counter()
    for matrix in matrices.values():
        for row in matrix:
            sizes[row["truth"]] += row["count"]
    shown = {name for name, _ in sizes.most_common(DRAWN_CLASSES)}
    cells = {name: [row for row in rows if {row["truth"], row["label"]} <= shown] for name, rows in matrices.items()}
    note = f"Showing the {len(shown)} commonest of {len(classes):,} classes."
    return charts.confusion(cells, in_order(shown), title, [note])


def _points(given: Floats, true: Floats) -> list[Row]:
    order = np.lexsort((given, true))[np.linspace(0, len(true) - 1, min(len(true), DRAWN_POINTS)).round().astype(int)]
    return [{"truth": x, "label": y} for x, y in zip(true[order].tolist(), given[order].tolist(), strict=True)]
