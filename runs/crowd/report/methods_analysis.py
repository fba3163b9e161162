"""The sentences of the methods paragraph that say how the answers were analysed, from the blocks' own outputs."""

from collections.abc import Iterator

from runs.crowd.report.blocks import Block
from runs.crowd.report.parts import count, interval, listed, measure, quoted
from runs.crowd.report.references import OF_AGGREGATION, References
from runs.crowd.report.results import first_rows, level_of
from workflows.values import Row, as_text

CORRECTIONS = {
    "holm": ("Holm's method", "Holm, 1979"),
    "fdr": ("the false discovery rate", "Benjamini and Hochberg, 1995"),
    "bonferroni": ("Bonferroni's method",),
}


def of_analysis(blocks: list[Block], references: References) -> Iterator[str]:
    writers = {"aggregate": _aggregate, "agreement": _agreement, "evaluate": _evaluate, "compare": _compare}
    for kind, write in writers.items():
        for block in blocks:
            if block.is_finished and block.spec.type == kind:
                yield from write(block, references)


def _aggregate(block: Block, references: References) -> Iterator[str]:
    if not (fits := first_rows(block, "model")):
        return
    methods = []
    for fit in fits:
        description = fit["description"].partition(";")[0]
        works = next((works for start, works in OF_AGGREGATION.items() if description.startswith(start)), ())
        if description.startswith("a blend of"):  # its weights are in the results
            description = "a stacked blend of Dawid-Skene models" + ", option by option" * (fit["kind"] == "multiple")
        methods.append(description + references.cite(*works))
    how = listed(method + _where(fit) for method, fit in zip(methods, fits, strict=True))
    if len(set(methods)) == 1:
        how = methods[0] + ", in each condition separately" * (len(fits) > 1)
    known = sum(fit["known_answers"] for fit in fits)
    anchor = f", with {count(known, 'answer')} to items whose right answer was known" * bool(known)
    yield f"For {quoted(block.name)}, answers were aggregated by {how}{anchor}."
    if block.table("scores"):
        yield f"Alternatives were scored with the Bradley-Terry model{references.cite('Bradley and Terry, 1952')}."


def _agreement(block: Block, references: References) -> Iterator[str]:
    rows = [row for row in first_rows(block, "summary") if row["statistic"].startswith("Krippendorff")]
    if rows := [row for row in rows if row["value"] is not None]:
        works = ["Krippendorff, 2011", *["Passonneau, 2006"] * any(row["level"] == "masi" for row in rows)]
        values = listed(_value(block, row, row["level"]) for row in rows)
        resampled = any(row["low"] is not None for row in rows)
        how = f", with intervals from a bootstrap over items{references.cite('Efron, 1979')}" if resampled else ""
        alpha = f"Krippendorff's alpha{references.cite(*works)}"
        yield f"{alpha} on {quoted(block.params.label)} in {quoted(block.name)} was {values}{how}."


def _evaluate(block: Block, references: References) -> Iterator[str]:
    summary = first_rows(block, "summary")
    for name in ("Accuracy", "Mean absolute error"):
        if rows := [row for row in summary if row["statistic"] == name and row["value"] is not None]:
            values = listed(_value(block, row, f"n = {row['scored']:,}") for row in rows)
            how = f", with Wilson intervals{references.cite('Wilson, 1927')}" if name == "Accuracy" else ""
            yield f"Against reference values, {name.lower()} in {quoted(block.name)} was {values}{how}."


def _compare(block: Block, references: References) -> Iterator[str]:
    table = block.table("comparisons")
    if not (tests := [row for row in (table.rows() if table else ()) if row["p"] is not None]):
        return
    described = first_rows(block, "conditions")
    clusters = [unit for unit in ("worker", "item") if any((row[f"{unit}s"] or 0) > 1 for row in described)]
    works = ["Cameron et al., 2011"] if len(clusters) == 2 else []
    errors = f"standard errors clustered by {listed(clusters)}{references.cite(*works)} and " if clusters else ""
    freedom = "approximate degrees of freedom" + references.cite("Satterthwaite, 1946")
    measures = listed(dict.fromkeys(quoted(row["measure"]) for row in tests))
    yield f"Conditions were compared on {measures} by two-sided t tests, with {errors}{freedom}."
    if block.params.paired:
        yield "Only those with answers in every condition were compared."
    if len(tests) > 1 and (correction := CORRECTIONS.get(block.params.correction)):
        yield f"The {len(tests):,} p values were adjusted by {correction[0]}{references.cite(*correction[1:])}."
    elif len(tests) > 1:
        yield f"The {len(tests):,} p values were not adjusted for multiple comparisons."


def _where(row: Row) -> str:
    return f" in {quoted(as_text(row['condition']))}" if row.get("condition") else ""


def _value(block: Block, row: Row, detail: str) -> str:
    ends = f"; {level_of(block)} CI {interval(row['low'], row['high'])}" if row["low"] is not None else ""
    return f"{measure(row['value'])} ({detail}{ends}){_where(row)}"
