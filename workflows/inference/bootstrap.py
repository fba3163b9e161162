"""Intervals from resampling items (Efron 1979), for statistics that are functions of sums over items.

The percentiles are widened for small samples (Hesterberg 2015, "What teachers should know about the bootstrap").
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from workflows.inference.repeated import Codes, Floats, t_quantile

RESAMPLES = 2000
BUNDLES = 500


@dataclass(frozen=True)
class Coefficient:
    value: float | None = None
    low: float | None = None
    high: float | None = None
    note: str = ""  # why something is missing


class Bootstrap:
    """More than 500 items are dealt at random into 500 bundles, which are as independent, and quicker to resample."""

    def __init__(self, item_count: int, *, seed: int, confidence: float) -> None:
        self.confidence, self.size = confidence, min(item_count, BUNDLES)
        self._bundle = np.argsort(_uniform(seed, item_count), kind="stable") % self.size
        self.draws = _draws(self.size, seed)

    def table(self, items: Codes, columns: Codes, width: int, weights: Floats | None = None) -> Floats:
        """Each bundle's total in each column."""
        cells = self._bundle[items] * width + columns
        return np.bincount(cells, weights, self.size * width).reshape(self.size, width).astype(float)

    def sums(self, by_item: Floats | Codes) -> Floats:
        """The total in the sample itself, then in each resample."""
        return self.draws @ np.bincount(self._bundle, by_item, self.size)

    def pair_sums(self, first: Floats, distances: Floats, second: Floats) -> Floats:
        """The total distance between the answers of two tables, in the sample and each resample."""
        if len(distances) > self.size:
            return (self.draws @ (first @ distances @ second.T) * self.draws).sum(axis=1)
        return (self.draws @ first @ distances * (self.draws @ second)).sum(axis=1)

    def coefficient(self, disagreement: Floats, expected: Floats) -> Coefficient:
        """One minus observed over expected disagreement."""
        from scipy.special import ndtr

        defined = expected > 1e-12 * expected.max()
        if not defined[0]:
            return Coefficient(note="Every answer is the same, so agreement cannot be told from chance.")
        value, *resampled = (1 - disagreement[defined] / expected[defined]).tolist()
        if self.size < 2 or np.ptp(resampled) < 1e-9:
            return Coefficient(value, note="No interval: every resample of the items gives the same value.")
        tail = ndtr(-t_quantile(self.confidence, self.size - 1) * math.sqrt(self.size / (self.size - 1)))
        low, high = np.quantile(resampled, [tail, 1 - tail]).tolist()
        return Coefficient(value, low, high)


def _uniform(seed: int, count: int) -> Codes:
    # NumPy keeps a bit generator's stream the same in every version, which it does not promise of its distributions.
    return (np.random.PCG64(seed).random_raw(count) >> np.uint64(1)).astype(np.int64)


@lru_cache(maxsize=1)
def _draws(size: int, seed: int) -> Floats:
    """How often each bundle is in each resample. The first row is the sample itself."""
    cells = _uniform(seed + 1, RESAMPLES * size).reshape(RESAMPLES, size) % size + size * np.arange(RESAMPLES)[:, None]
    return np.vstack([np.ones(size), np.bincount(cells.ravel(), minlength=RESAMPLES * size).reshape(RESAMPLES, size)])
