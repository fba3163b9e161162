"""The outputs of a run's analysis blocks, as tables and charts. No worker is named."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from runs.crowd.report.blocks import Block
from runs.crowd.report.parts import MAX_ROWS, NONE, Figure, Section, Table, count, interval, measure, p_value, percent
from workflows.analysis.images import chart_in
from workflows.values import Row, Value, as_text

COMMON_LABELS = 20
MAX_COLUMNS = 12
OF_WORKERS = {"worker", "source_worker", "other_worker"}

Cell = str | Callable[[Row], Any]  # a column's name, or how to make the cell


def result_of(block: Block) -> Section | None:
    """None for a block that is no result."""
    kind = block.spec.type
    if kind == "chart" and OF_WORKERS & {block.params.x, block.params.series}:
        return None
    if kind == "summarise" and OF_WORKERS & {*block.params.group_by}:
        return None
    if kind not in WRITERS and not (kind == "lambda" and any(map(chart_in, block.outputs.values()))):
        return None
    section = Section(block.name, kind.capitalize())
    if not block.is_finished:
        section.notes.append(f"There is no result: the block's state is “{block.state.replace('_', ' ')}”.")
    elif not any(value.is_table or chart_in(value) for value in block.outputs.values()):
        section.notes.append("Its result is no longer stored, or is too large to draw. An erasure removes results.")
    else:
        section.tables += WRITERS[kind](block) if kind in WRITERS else ()
        section.figures += [
            Figure(f"{block.name}: {port.replace('_', ' ').replace('out', 'chart')}", value)
            for port, value in block.outputs.items()
            if chart_in(value)
        ]
    if block.run.parent_id and block.within and block.run.round.number > 1:
        section.notes.append(f"This is from the last round, number {block.run.round.number}.")
    return section


def level_of(block: Block) -> str:
    return percent(block.params.confidence)


def first_rows(block: Block, port: str) -> list[Row]:
    table = block.table(port)
    return list(table.rows(0, MAX_ROWS + 1)) if table else []


def _table(caption: str, rows: list[Row], words: dict[str, Cell], numbers: dict[str, Cell]) -> Iterator[Table]:
    """With a column for the condition where there is one, and the rows' notes below."""
    if not rows:
        return
    if "condition" in rows[0] and "Condition" not in words and "Comparison" not in words:
        words = {"Condition": "condition", **words}
    columns = words | numbers
    cells = ([row.get(cell) if isinstance(cell, str) else cell(row) for cell in columns.values()] for row in rows)
    notes = dict.fromkeys(_note(row) for row in rows if row.get("note"))
    yield Table.of(caption, list(columns), cells, len(words), " ".join(islice(notes, 20)))


def _note(row: Row) -> str:
    about = ", ".join(as_text(row[name]) for name in ("measure", "condition", "class") if row.get(name))
    return f"{about}: {row['note']}" if about else row["note"]


def _measured(*names: str) -> dict[str, Cell]:
    def cell(name: str) -> Cell:
        return lambda row: measure(row.get(name))

    return {name.replace("_", " ").capitalize(): cell(name) for name in names}


def _interval(block: Block) -> dict[str, Cell]:
    return {f"{level_of(block)} interval": lambda row: interval(row["low"], row["high"])}


def _agreement(block: Block) -> Iterator[Table]:
    counts: dict[str, Cell] = {"Items": "items", "Workers": "workers", "Answers": "answers"}
    words: dict[str, Cell] = {"Statistic": "statistic", "Level": "level"}
    yield from _table("Agreement", first_rows(block, "summary"), words, _measured("value") | _interval(block) | counts)


def _evaluate(block: Block) -> Iterator[Table]:
    counts: dict[str, Cell] = {"Scored": "scored", "No truth": "without_truth", "No label": "without_label"}
    numbers = _measured("value") | _interval(block) | counts
    yield from _table("Against the truth", first_rows(block, "summary"), {"Statistic": "statistic"}, numbers)
    numbers = _measured("precision", "recall", "f1") | {"True": "true", "Labelled": "labelled"}
    yield from _table("By class", first_rows(block, "classes"), {"Class": "class"}, numbers)


def _compare(block: Block) -> Iterator[Table]:
    words: dict[str, Cell] = {"Measure": "measure", "Condition": "condition"}
    counts: dict[str, Cell] = {"Workers": "workers", "Items": "items", "Answers": "answers"}
    numbers = _measured("mean") | _interval(block) | {"SD": lambda row: measure(row["sd"])} | counts
    yield from _table("Conditions", first_rows(block, "conditions"), words, numbers)
    words = {"Measure": "measure", "Comparison": lambda row: f"{row['condition']} \N{MINUS SIGN} {row['baseline']}"}
    tests: dict[str, Cell] = {
        "t (df)": lambda row: NONE if row["t"] is None else f"{measure(row['t'])} ({row['df']:,.1f})",
        "p": lambda row: p_value(row["p"]),
        "Adjusted p": lambda row: p_value(row["p_adjusted"]),
        "Effect": lambda row: f"{row['effect'][-1]} = {measure(row['effect_size'])}" if row["effect"] else NONE,
    }
    numbers = _measured("difference") | _interval(block) | tests
    yield from _table("Differences", first_rows(block, "comparisons"), words, numbers)


def _aggregate(block: Block) -> Iterator[Table]:
    fits = first_rows(block, "model")
    counts: dict[str, Cell] = {"Items": "items", "Workers": "workers", "Answers": "answers"}
    if any(fit["known_answers"] for fit in fits):
        counts["Of those, to known items"] = "known_answers"
    for table in _table("Method", fits, {"Method": "description"}, counts):
        if labels := block.table("out"):
            unsure = block.table("unsure")
            least = block.params.min_confidence
            total, doubted = count(labels.row_count or 0, "label"), unsure.row_count if unsure else 0
            table.note += f"Tied, or under a confidence of {least:g}: {doubted:,} of {total}."
        yield table
    if fits and (labels := block.table("out")):
        yield from _labels(labels, fits[0]["kind"], by_condition="condition" in fits[0])
    numbers: dict[str, Cell] = {"Rank": "rank"} | _measured("score") | {"Wins": lambda row: f"{row['wins']:,.12g}"}
    numbers["Comparisons"] = lambda row: f"{row['comparisons']:,.12g}"
    yield from _table("Bradley-Terry scores", first_rows(block, "scores"), {"Contestant": "contestant"}, numbers)


def _labels(labels: Value, kind: str, *, by_condition: bool) -> Iterator[Table]:
    """Free text and marks have no classes to count."""
    if kind not in ("choice", "pairwise", "multiple", "rating"):
        return
    given: dict[str, list[Any]] = defaultdict(list)
    for row in labels.rows():
        if row["label"] is not None:
            given[as_text(row.get("condition")) if by_condition else ""].append(row["label"])
    rows: list[Row] = []
    for condition, values in given.items():
        heading = {"condition": condition} if by_condition else {}
        if kind == "rating":
            rows.append(heading | {"mean": sum(values) / len(values), "lowest": min(values), "highest": max(values)})
            continue
        classes = Counter(_ticks(values) if kind == "multiple" else map(as_text, values))
        rows += [
            heading | {"label": label, "items": items, "share": f"{items / len(values):.1%}"}
            for label, items in classes.most_common(COMMON_LABELS)
        ]
        if len(classes) > COMMON_LABELS:
            rows[-1]["note"] = f"These are the {COMMON_LABELS} most common of {len(classes):,} labels."
    if kind == "rating":
        yield from _table("Items' ratings", rows, {}, _measured("mean", "lowest", "highest"))
    else:
        yield from _table("Labels", rows, {"Label": "label"}, {"Items": "items", "Share": "share"})


def _ticks(lists: Iterable[list[Any]]) -> Iterator[str]:
    return (as_text(option) for ticked in lists for option in ticked)


def _summary(block: Block) -> Iterator[Table]:
    if table := block.table("out"):
        groups, columns = block.params.group_by, list(table.columns)[:MAX_COLUMNS]
        rows = ([as_text(row.get(c)) if c in groups else row.get(c) for c in columns] for row in table.rows())
        note = f"Only the first {MAX_COLUMNS} columns are shown." if len(table.columns) > MAX_COLUMNS else ""
        yield Table.of("Summary", columns, rows, len(groups), note)


WRITERS: dict[str, Callable[[Block], Iterable[Table]]] = {
    "agreement": _agreement,
    "aggregate": _aggregate,
    "evaluate": _evaluate,
    "compare": _compare,
    "summarise": _summary,
    "chart": lambda block: (),
}
