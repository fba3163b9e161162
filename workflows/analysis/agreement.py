"""The outputs of the `agreement` block."""

from collections.abc import Iterator
from functools import cached_property
from itertools import combinations

import numpy as np

from workflows.aggregation.spellings import variants_note
from workflows.analysis import charts
from workflows.analysis.columns import EMPTY, LONGEST_SCALE, Coded, by_condition, cells_of, note_of, read_columns, tidy
from workflows.blocks import agreement as block
from workflows.blocks.base import Context, Ports
from workflows.errors import BlockError
from workflows.inference.agreement import Agreement, nominal_distances, ratio_distances, set_distances
from workflows.inference.bootstrap import Coefficient
from workflows.inference.repeated import Codes, Floats
from workflows.values import Row

MAX_VALUES = 3000  # where every two need a distance
MAX_KAPPA_VALUES = 200
RANKINGS = "The lists are read as rankings, which agree only if they are the same. For sets, use the level masi."


def measure_agreement(context: Context, params: block.Agreement.Params) -> Ports:
    names = params.present(context.columns())
    columns = read_columns(context.rows(), [params.item, params.label, *names.values()])
    scale = Scale(columns[params.label], params)
    answered = scale.column.codes != EMPTY
    items = columns[params.item].require_filled(answered, param="item")
    workers = columns[params.worker] if "worker" in names else None
    # Without ids, each answer is taken to be another worker's.
    worker_codes = workers.require_filled(answered, param="worker") if workers else np.arange(len(items))

    warning = scale.column.why_not_numbers() if params.level == "auto" and not params.order else ""
    spelling = variants_note(scale.column.texts) if scale.count <= MAX_VALUES else ""
    ranked = RANKINGS if params.level == "auto" and scale.column.has_rankings else ""
    summary, pairs = [], []
    for heading, rows in by_condition(columns.get(names.get("condition", "")), len(items)):
        given = rows[answered[rows]]
        kept = given[np.unique(items[given] << 32 | worker_codes[given], return_index=True)[1]]
        item, worker, value = items[kept], worker_codes[kept], scale.column.codes[kept]
        sizes = np.bincount(item)
        counts = {
            "items": int((sizes > 1).sum()),
            "workers": len(np.unique(worker[sizes[item] > 1])) if workers else None,
            "answers": int(sizes[sizes > 1].sum()),
        }
        left_out = _left_out(len(rows) - len(given), len(given) - len(kept), int((sizes == 1).sum()))
        remarks = note_of(left_out, warning, spelling, ranked) or ""
        found = list(scale.coefficients(item, value))
        for first, second, a, b in _pairs(item, worker, value, params.pair_workers) if workers else ():
            assert workers
            kappa = scale.cohen(a, b)
            ends = cells_of(kappa)
            who = {"worker": workers.texts[first], "other_worker": workers.texts[second], "items": len(a)}
            share = {"raw_agreement": tidy((a == b).mean()), "kappa": ends.pop("value")}
            pairs.append({**heading, **who, **share, **ends, "note": note_of(kappa.note)})
            if counts["workers"] == 2:
                found.insert(-1, ("Cohen's kappa", "nominal" if params.weights == "none" else params.weights, kappa))
        for statistic, level, coefficient in found:
            cells = {"statistic": statistic, "level": level, **cells_of(coefficient), **counts}
            summary.append({**heading, **cells, "note": note_of(coefficient.note, remarks)})
            remarks = ""
    if workers and len(workers.texts) > params.pair_workers:
        context.log.write(f"Pairs are among the {params.pair_workers} busiest of {len(workers.texts):,} workers.\n")
    if len(scale.levels) > 1:
        context.log.write("Whole numbers may be classes or ratings, so alpha is given for both. Set `level` for one.\n")
    return Ports(summary=summary, pairs=pairs, chart=_chart(summary, params))


class Scale:
    """The answers, with what it means for two of them to differ."""

    def __init__(self, column: Coded, params: block.Agreement.Params) -> None:
        self.params, self.measure = params, Agreement(params.seed % 2**64, params.confidence)
        is_ticks = column.has_lists and not column.has_rankings
        is_sets = params.level in ("masi", "jaccard") or (params.level == "auto" and is_ticks)
        self.column = column.unordered() if is_sets else column
        self.count = len(self.column.texts)
        self.levels = [params.level] if params.level != "auto" else ["masi"] if is_sets else self._likely_levels()

    def coefficients(self, items: Codes, values: Codes) -> Iterator[tuple[str, str, Coefficient]]:
        for level in self.levels:
            if level in ("ordinal", "interval"):
                alpha = self.measure.interval_alpha(items, self._numbers[values], ranked=level == "ordinal")
            else:
                alpha = self.measure.alpha(items, values, self._distances)
            yield "Krippendorff's alpha", level, alpha
        fleiss = self.measure.fleiss(items, values) if self.count <= MAX_VALUES else self._too_many()
        yield "Fleiss' kappa", "nominal", fleiss
        yield "Raw agreement", "nominal", self.measure.raw(items, values)

    def cohen(self, first: Codes, second: Codes) -> Coefficient:
        used, codes = np.unique([first, second], return_inverse=True)
        if len(used) > MAX_KAPPA_VALUES:
            return self._too_many()
        if self.params.weights == "none":
            distances = nominal_distances(len(used))
        else:
            distances = abs(np.subtract.outer(self._numbers[used], self._numbers[used]))
            distances **= 2 if self.params.weights == "quadratic" else 1
        first, second = codes.reshape(2, -1)
        return self.measure.cohen(first, second, distances)

    def _too_many(self) -> Coefficient:
        return Coefficient(note=f"Kappa is for a few classes, and there are {self.count:,} different answers.")

    def _likely_levels(self) -> list[str]:
        if self.params.order:
            return ["ordinal"]
        if self.column.numbers is None or self.count <= 2:
            return ["nominal"]
        if (self.column.numbers % 1).any() or self.count > MAX_VALUES:
            return ["interval"]
        levels = ["nominal", "ordinal", "interval"]
        return levels if self.count <= LONGEST_SCALE else levels[::-1]

    @cached_property
    def _numbers(self) -> Floats:
        if not self.params.order:
            return self.column.require_numbers(param="order", remedy="List the answers in `order`, lowest first.")
        places = {text: place for place, text in enumerate(self.params.order)}
        if unknown := [text for text in self.column.texts if text not in places]:
            raise BlockError(f"The answer “{unknown[0][:60]}” is not in `order`. Add it there.", param="order")
        return np.array([places[text] for text in self.column.texts], dtype=float)

    @cached_property
    def _distances(self) -> Floats:
        level, name = "nominal" if "nominal" in self.levels else self.levels[0], self.column.name
        if self.count > MAX_VALUES:
            raise BlockError(
                f"“{name}” has {self.count:,} different answers, and the {level} level takes {MAX_VALUES:,}. "
                "Round or group them first, or check that this is the column of answers.",
                param="label",
            )
        if level == "nominal":
            return nominal_distances(self.count)
        if level != "ratio":
            return set_distances(self.column.sets(), masi=level == "masi")
        if (self._numbers < 0).any():
            raise BlockError(f"“{name}” has negative numbers, so it is no ratio scale. Use interval.", param="level")
        return ratio_distances(self._numbers)


def _pairs(items: Codes, workers: Codes, values: Codes, limit: int) -> Iterator[tuple[int, int, Codes, Codes]]:
    """Every two of the busiest workers who share an item, with their answers to those that they share."""
    loads = np.bincount(workers[np.bincount(items)[items] > 1])
    busiest = sorted(worker for worker in np.argsort(-loads, kind="stable")[:limit].tolist() if loads[worker])
    rows = {worker: np.flatnonzero(workers == worker) for worker in busiest}
    for first, second in combinations(busiest, 2):
        _, a, b = np.intersect1d(items[rows[first]], items[rows[second]], assume_unique=True, return_indices=True)
        if len(a):
            yield first, second, values[rows[first][a]], values[rows[second][b]]


def _left_out(empty: int, repeats: int, lone: int) -> str:
    counts = {"rows with no answer": empty, "repeats by the same worker": repeats, "items with one answer": lone}
    parts = [f"{what} ({count:,})" for what, count in counts.items() if count]
    return f"Left out: {', '.join(parts)}." if parts else ""


def _chart(summary: list[Row], params: block.Agreement.Params) -> Row:
    points = [
        charts.Point(
            row.get("condition") or "", f"{row['statistic']} ({row['level']})", row["value"], row["low"], row["high"]
        )
        for row in summary
    ]
    return charts.intervals(points, f"Agreement on {params.label}", params.confidence, spanning=(0, 1), shared=True)
