"""The outputs of the `compare` block."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workflows.aggregation.spellings import variants_note
from workflows.analysis import charts
from workflows.analysis.columns import EMPTY, Coded, by_condition, note_of, read_columns, tidy
from workflows.analysis.matching import match
from workflows.blocks.base import Context, Ports
from workflows.blocks.compare import Compare
from workflows.blocks.plots import in_order
from workflows.errors import BlockError, suggest
from workflows.inference import effects
from workflows.inference.repeated import Codes, Floats, Sample, estimate, proportion_interval
from workflows.values import Row

MAX_OPTIONS = 20
FEW = 5
AFFIRMATIVE = ("yes", "true")


class Measure(NamedTuple):
    name: str
    values: Floats  # for each row; NaN where it has none
    is_proportion: bool
    note: str = ""


def compare(context: Context, params: Compare.Params) -> Ports:
    known = context.columns()
    names, sources = params.present(known), {measure: params.sources(measure, known) for measure in params.measures}
    wanted = [params.condition, *names.values(), *(name for source in sources.values() for name in source)]
    columns = read_columns(context.rows(), wanted)
    condition = columns[params.condition]
    size = len(condition.codes)
    groups = {heading.get("condition"): rows for heading, rows in by_condition(condition, size)}
    pairs = _pairs([name for name in groups if name is not None], params.baseline)

    comparisons, conditions = [], []
    for measure in (each for name in sources for each in _measures(name, sources[name], columns, params)):
        given = ~np.isnan(measure.values)
        condition.require_filled(given, param="condition")
        ids = {param: columns[name].require_filled(given, param=param) for param, name in names.items()}
        # With no column of workers, each row stands alone.
        workers, items = ids.get("worker", np.arange(size)), ids.get("item", np.zeros(size, np.int64))
        if "item" in ids and "worker" not in ids:
            workers = np.zeros(size, np.int64)
        if params.paired:
            given = _complete(given, workers if "worker" in ids else items, condition)
        samples: dict[str, Sample | None] = {}
        for name, rows in groups.items():
            if name is not None:
                kept = rows[given[rows]]
                answers = measure.values[kept], workers[kept], items[kept]
                samples[name] = Sample.of(*answers, by_worker=params.weight == "workers") if len(kept) else None
                cells = _describe(samples[name], measure, names, params.confidence)
                conditions.append(
                    {"measure": measure.name, "condition": name, **cells, "missing": len(rows) - len(kept)}
                )
        for baseline, name in pairs:
            row: Row = dict.fromkeys(Compare.outputs["comparisons"] or ())
            row |= {"measure": measure.name, "condition": name, "baseline": baseline}
            row |= _contrast(samples[name], samples[baseline], measure, names, params.confidence)
            row["note"] = note_of(measure.note, row["note"])
            comparisons.append(row)

    tested = [row for row in comparisons if row["p"] is not None]
    for row, p in zip(tested, effects.adjusted([row["p"] for row in tested], params.correction), strict=True):
        row |= {
            "p": float(f"{row['p']:.6g}"),
            "p_adjusted": float(f"{p:.6g}"),
            "significant": p < 1 - params.confidence,
        }
    if not pairs:
        context.log.write(f"“{params.condition}” has fewer than two values, so there is nothing to compare.\n")
    means = [charts.Point(row["measure"], row["condition"], row["mean"], row["low"], row["high"]) for row in conditions]
    return Ports(
        comparisons=comparisons,
        conditions=conditions,
        chart=charts.intervals(means, f"Means by {params.condition}", params.confidence),
        effects_chart=_effects_chart(comparisons, params.confidence),
    )


def _pairs(conditions: list[str], baseline: str) -> list[tuple[str, str]]:
    if not (baseline and conditions):
        return list(combinations(conditions, 2))
    if baseline not in conditions:
        raise BlockError(f"There is no condition “{baseline}”. {suggest(baseline, conditions)}", param="baseline")
    return [(baseline, name) for name in conditions if name != baseline]


def _complete(given: NDArray[np.bool_], units: Codes, condition: Coded) -> NDArray[np.bool_]:
    """The answers of those who gave one in every condition."""
    met = np.unique(units[given] << 32 | condition.codes[given]) >> 32
    return given & np.isin(units, np.flatnonzero(np.bincount(met) == len(condition.texts)))


def _measures(name: str, sources: list[str], columns: Mapping[str, Coded], params: Compare.Params) -> Iterator[Measure]:
    """A column of numbers is one measure. One of choices gives a proportion for each option, or for one of two."""
    column = columns[sources[0]]
    if len(sources) == 2:
        truth = columns[sources[1]]
        is_known = (column.codes != EMPTY) & (truth.codes != EMPTY)
        matched = match(column, truth)
        yield Measure(name, np.where(is_known, matched.is_right, np.nan), True, matched.note)
        return
    if name not in params.choices and column.numbers is not None:
        yield Measure(
            name, np.append(column.numbers, np.nan)[column.codes], bool(np.isin(column.numbers, (0, 1)).all())
        )
        return
    chosen = column.sets() if column.has_lists else [frozenset([text]) for text in column.texts]
    options = in_order(set().union(*chosen))
    if len(options) > MAX_OPTIONS:
        remedy = f"As choices, its {len(options):,} values are more than the {MAX_OPTIONS} that can be compared."
        column.require_numbers(param="measures", remedy=f"{remedy} Filter such rows out, or group the values.")
        raise BlockError(f"“{name}” has too many values. {remedy} Group them first.", param="choices")
    if len(options) == 2 and not column.has_lists:
        options = [option for option in options if option.lower() in AFFIRMATIVE][:1] or options[1:]
    warning = note_of("" if name in params.choices else column.why_not_numbers(), variants_note(column.texts)) or ""
    for option in options:
        yield Measure(
            f"{name} = {option}", np.array([*(option in each for each in chosen), np.nan])[column.codes], True, warning
        )


def _describe(sample: Sample | None, measure: Measure, names: Mapping[str, str], confidence: float) -> Row:
    if sample is None:
        return {**dict.fromkeys(["mean", "low", "high", "sd", "workers", "items"]), "answers": 0}
    interval = (
        proportion_interval(sample, confidence) if measure.is_proportion else estimate(sample).interval(confidence)
    )
    return {
        "mean": tidy(sample.mean),
        **_ends(interval),
        "sd": tidy(effects.standard_deviation(sample)) if sample.count > 1 else None,
        "workers": len(sample.workers.ids) if "worker" in names else None,
        "items": len(sample.items.ids) if "item" in names else None,
        "answers": sample.count,
    }


def _contrast(
    sample: Sample | None, baseline: Sample | None, measure: Measure, names: Mapping[str, str], confidence: float
) -> Row:
    if sample is None or baseline is None:
        return {"note": "A condition has no answers."}
    found = (effects.difference_of_proportions if measure.is_proportion else estimate)(sample, baseline)
    row: Row = {"difference": tidy(found.value), "design": _design(sample, baseline, names)}
    if "worker" in names and not (sample.workers.df and baseline.workers.df):
        return row | {
            "note": "A condition has one worker, whose habits cannot be told from its effect. "
            "To compare these very workers, such as two models, clear `worker`."
        }
    if (interval := found.interval(confidence)) is None:
        return row | {"note": "No test: there are too few answers, or the difference does not vary."}
    if measure.is_proportion:
        interval = max(interval[0], -1), min(interval[1], 1)
        size, low, high = (effects.cohens_h(end, (sample.mean + baseline.mean) / 2) for end in (found.value, *interval))
        row |= {"effect": "Cohen's h", "effect_size": tidy(size), **_ends((low, high), "effect_")}
    elif d := effects.cohens_d(found, sample, baseline):
        row |= {"effect": "Cohen's d", "effect_size": tidy(d.value), **_ends(d.interval(confidence), "effect_")}
    se, notes = math.sqrt(found.variance), []
    if "item" in names and (items := min(len(sample.items.ids), len(baseline.items.ids))) < FEW:
        many = "Few items say little about others. To speak of these items only, clear `item`."
        notes.append(many if items > 1 else "A condition has one item, so the result holds for these items only.")
    if "worker" in names and min(len(sample.workers.ids), len(baseline.workers.ids)) < FEW:
        notes.append(f"A condition has fewer than {FEW} workers, so the test is rough.")
    if row["design"] == "partly within subjects":
        notes.append("Some workers lack one of the conditions. Set `paired` to leave them out.")
    test = {"p": found.p_value(), "se": tidy(se), "t": tidy(found.value / se), "df": tidy(found.df)}
    return row | _ends(interval) | test | {"note": note_of(*notes)}


def _design(sample: Sample, baseline: Sample, names: Mapping[str, str]) -> str:
    unit = "subjects" if "worker" in names else "items"
    first, second = (each.workers.ids if "worker" in names else each.items.ids for each in (sample, baseline))
    if not {"worker", "item"} & {*names}:
        return "independent rows"
    if not (shared := len(np.intersect1d(first, second, assume_unique=True))):
        return f"between {unit}"
    return f"within {unit}" if shared == len(first) == len(second) else f"partly within {unit}"


def _ends(interval: tuple[float, float] | None, prefix: str = "") -> Row:
    low, high = interval or (None, None)
    return {f"{prefix}{name}": tidy(end) for name, end in (("low", low), ("high", high))}


def _effects_chart(comparisons: list[Row], confidence: float) -> Row:
    points = [
        charts.Point(
            f"{row['measure']} ({row['effect']})",
            f"{row['condition']} \N{MINUS SIGN} {row['baseline']}",
            *(row[name] for name in ("effect_size", "effect_low", "effect_high")),
        )
        for row in comparisons
    ]
    return charts.intervals(points, "Effect sizes", confidence, spanning=[0], shared=True)
