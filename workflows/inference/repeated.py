"""Means, and differences of means, where answers that share a participant or an item are not independent.

The variance is clustered two ways (Cameron, Gelbach and Miller 2011, "Robust inference with multiway clustering"), and
scaled for small samples so that in a balanced design it is the error term of the quasi-F test (Clark 1973, "The
language-as-fixed-effect fallacy"). It is never below either one-way variance (MacKinnon, Nielsen and Webb 2024,
"Jackknife inference with two-way clustering"). Uneven clusters are corrected for their leverage and lose degrees of
freedom (Imbens and Kolesar 2016, "Robust standard errors in small samples"), which combine as in Satterthwaite (1946).
With one answer from each participant in a condition, this is Welch's test or the paired t test.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Codes = NDArray[np.int64]

ROUNDING = 1e-12


@dataclass(frozen=True)
class Clusters:
    """One sample, summed by participant, by item, or by both."""

    ids: Codes
    members: Codes  # each answer's place in `ids`
    shares: Floats  # of the sample's weight
    lift: Floats  # the correction for leverage
    scores: Floats  # weighted sums of residuals
    df: float

    @classmethod
    def of(cls, codes: Codes, weights: Floats, residuals: Floats) -> Self:
        ids, members = np.unique(codes, return_inverse=True)
        shares = np.asarray(np.bincount(members, weights), float)
        if len(ids) == 1:
            return cls(ids, members, shares, np.zeros(1), np.zeros(1), 0)
        overlap = shares @ shares
        # A large cluster pulls the mean towards itself, which leaves only this part of its variance in its residual.
        kept = np.maximum(1 - 2 * shares + overlap, ROUNDING)
        lift = np.sqrt((1 - overlap) / kept)
        # The estimate is a quadratic form, whose mean and variance give the degrees of freedom.
        load, pull = shares**2 / kept, overlap / 2 - shares
        spread = load**2 @ (1 + 4 * pull) + 2 * load.sum() * (load @ pull**2) + 2 * (load @ pull) ** 2
        df = max(float(overlap**2 / max(spread, 1e-300)), 1)
        return cls(ids, members, shares, lift, np.asarray(np.bincount(members, weights * residuals) * lift, float), df)

    def without(self, effects: Floats, weights: Floats) -> Self:
        """With these effects taken out of the answers."""
        centred = weights * (effects - weights @ effects)
        return replace(self, scores=self.scores - np.bincount(self.members, centred) * self.lift)


@dataclass(frozen=True)
class Sample:
    """The answers under one condition."""

    mean: float
    spread: float  # the weighted mean of squared residuals
    count: int
    weights: Floats
    residuals: Floats
    workers: Clusters
    items: Clusters
    cells: Clusters

    @classmethod
    def of(cls, values: Floats, workers: Codes, items: Codes, *, by_worker: bool = False) -> Self:
        """With `by_worker` each participant counts once, however many answers they gave."""
        weights = 1 / np.bincount(workers)[workers] if by_worker else np.ones(len(values))
        weights /= weights.sum()
        mean = float(values[0] + weights @ (values - values[0]))  # exact where all values are alike
        residuals = values - mean
        groupings = (Clusters.of(codes, weights, residuals) for codes in (workers, items, workers << 32 | items))
        return cls(mean, float(weights @ residuals**2), len(values), weights, residuals, *groupings)


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    df: float  # 0 where there is nothing to estimate the variance from

    def interval(self, confidence: float) -> tuple[float, float] | None:
        if not (self.df and self.variance):
            return None
        margin = t_quantile(confidence, self.df) * math.sqrt(self.variance)
        return self.value - margin, self.value + margin

    def p_value(self) -> float | None:
        from scipy.special import stdtr

        if not (self.df and self.variance):
            return None
        return float(2 * stdtr(self.df, -abs(self.value) / math.sqrt(self.variance)))


def t_quantile(confidence: float, df: float = math.inf) -> float:
    from scipy.special import ndtri, stdtrit

    tail = (1 + confidence) / 2
    return float(ndtri(tail) if math.isinf(df) else stdtrit(df, tail))


def estimate(sample: Sample, minus: Sample | None = None) -> Estimate:
    """A mean, or a difference of two. A lone participant or item is taken as given, not as drawn from many."""
    samples = [sample] if minus is None else [sample, minus]
    value = sample.mean - (minus.mean if minus else 0)
    workers, items, cells = [s.workers for s in samples], [s.items for s in samples], [s.cells for s in samples]
    ways = [way for way in (workers, items) if all(clusters.df for clusters in way)]
    if len(ways) == 2 and _distinct(items) == _distinct(cells):
        ways = [workers]  # no item has two participants, so their clusters already hold each item whole
    if not ways:
        return Estimate(value, 0, 0)

    is_grid = all(len(s.cells.ids) == len(s.workers.ids) * len(s.items.ids) for s in samples)
    if len(ways) == 2 and minus and not is_grid:
        # Effects that cancel between the conditions are no part of the difference, but would swell the other way.
        # In a full grid, taking out each condition's mean has dealt with them.
        if habits := _cancelling_effects(samples, workers):
            items, cells = (_without(way, habits, samples) for way in (items, cells))
        if traits := _cancelling_effects(samples, items):
            workers, cells = (_without(way, traits, samples) for way in (workers, cells))
        ways = [workers, items]

    variance, df = max(parts := [_one_way(way) for way in ways])
    if len(ways) == 2:
        lesser, lesser_df = min(parts)
        joint = _variance([(1, workers), (1, items), (-1, cells)])
        extra = lesser if joint is None else max(joint - variance, 0)
        df = _satterthwaite([(variance, df), (extra, lesser_df)]) or df
        variance += extra
    is_noise = variance <= ROUNDING**2 * sum(s.spread + s.mean**2 * 1e-6 for s in samples)
    return Estimate(value, 0 if is_noise else variance, df)


def fewest_clusters(sample: Sample) -> int:
    """How many answers are surely independent."""
    return min((len(way.ids) for way in (sample.workers, sample.items) if way.df), default=1)


def proportion_interval(sample: Sample, confidence: float) -> tuple[float, float]:
    """Wilson's (1927) interval, on the effective number of answers (Korn and Graubard 1998)."""
    share, z, found = min(max(sample.mean, 0), 1), t_quantile(confidence), estimate(sample)
    size: float = fewest_clusters(sample)
    if size < sample.count and found.variance:
        effective = share * (1 - share) / found.variance * (z / t_quantile(confidence, found.df)) ** 2
        size = min(effective, sample.count)
    centre = (share + z**2 / (2 * size)) / (1 + z**2 / size)
    margin = z * math.sqrt(share * (1 - share) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return max(centre - margin, 0), min(centre + margin, 1)


def _cancelling_effects(samples: list[Sample], way: list[Clusters]) -> list[Floats] | None:
    """Each answer's cluster effect, where it cancels over clusters more than over cells, as in a Latin square.

    It is the best linear prediction (Henderson 1975) from the cluster's other cells, so it holds none of its own noise.
    """
    cells = [sample.cells for sample in samples]
    if _imbalance(way) >= _imbalance(cells) - ROUNDING:
        return None
    residuals = np.concatenate([sample.residuals for sample in samples])
    cluster, cell = (np.concatenate([each.ids[each.members] for each in level]) for level in (way, cells))
    cell = np.unique(cell, return_inverse=True)[1]
    others, sums = (np.bincount(cluster, x)[cluster] - np.bincount(cell, x)[cell] for x in (None, residuals))
    scale = others.sum() * (residuals**2).mean()
    likeness = np.clip(residuals @ sums / scale, 0, 0.999) if scale else 0
    return np.split(likeness * sums / (1 + (others - 1) * likeness), [samples[0].count])


def _without(way: list[Clusters], effects: list[Floats], samples: list[Sample]) -> list[Clusters]:
    return [each.without(part, sample.weights) for each, part, sample in zip(way, effects, samples, strict=True)]


def _imbalance(way: list[Clusters]) -> float:
    """What effects of variance 1, one for each cluster, add to the variance of the difference."""
    (a, b), (in_a, in_b) = way, _shared(*way)
    return float(a.shares @ a.shares + b.shares @ b.shares - 2 * a.shares[in_a] @ b.shares[in_b])


def _distinct(way: list[Clusters]) -> int:
    return sum(len(clusters.ids) for clusters in way) - (len(_shared(*way)[0]) if len(way) == 2 else 0)


def _shared(a: Clusters, b: Clusters) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where the clusters that both have stand in each."""
    places = np.searchsorted(b.ids, a.ids).clip(max=len(b.ids) - 1)
    in_a = np.flatnonzero(b.ids[places] == a.ids)
    return in_a, places[in_a]


def _variance(terms: list[tuple[int, list[Clusters]]]) -> float | None:
    """Products of residuals over the pairs of answers that share a cluster, by the weight of those that share none."""
    total = 0.0
    for first, second, factor in [(0, 0, 1), (1, 1, 1), (0, 1, -2)][: 1 if len(terms[0][1]) == 1 else 3]:
        products, unlinked = 0.0, 1.0
        for sign, way in terms:
            a, b = way[first], way[second]
            in_a, in_b = (slice(None), slice(None)) if a is b else _shared(a, b)
            products += sign * float(a.scores[in_a] @ b.scores[in_b])
            unlinked -= sign * float(a.shares[in_a] @ b.shares[in_b])
        if unlinked < ROUNDING:
            return None
        total += factor * products / unlinked
    return total


def _one_way(way: list[Clusters]) -> tuple[float, float]:
    """The variance and its degrees of freedom, from clusters in the first sample, the second, and both."""
    scaled = [clusters.scores / math.sqrt(1 - clusters.shares @ clusters.shares) for clusters in way]
    if len(way) == 1:
        return float(scaled[0] @ scaled[0]), way[0].df
    shared = _shared(*way)
    parts, shared_df = [], 0.0
    for clusters, scores, places in zip(way, scaled, shared, strict=True):
        df = clusters.df * clusters.shares**2 / (clusters.shares @ clusters.shares)
        parts.append((float((np.delete(scores, places) ** 2).sum()), float(np.delete(df, places).sum())))
        shared_df += float(df[places].sum()) / 2
    parts.append((float(((scaled[0][shared[0]] - scaled[1][shared[1]]) ** 2).sum()), shared_df))
    return sum(part for part, _ in parts), _satterthwaite(parts) or min(clusters.df for clusters in way)


def _satterthwaite(parts: list[tuple[float, float]]) -> float:
    total = sum(part for part, _ in parts)
    return 1 / sum((part / total) ** 2 / max(df, 1) for part, df in parts) if total else 0
