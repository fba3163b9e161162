"""How far workers agree, beyond what chance would give. Items and values are codes that count from 0."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from workflows.inference.bootstrap import Bootstrap, Coefficient
from workflows.inference.repeated import Codes, Floats

NO_PAIRS = Coefficient(note="No item has answers from two workers.")


@dataclass(frozen=True)
class Agreement:
    seed: int = 0
    confidence: float = 0.95

    def alpha(self, items: Codes, values: Codes, distances: Floats) -> Coefficient:
        """Krippendorff (2011), "Computing Krippendorff's alpha-reliability", for any distances between values."""
        items, values, sizes = _pairable(items, values)
        if not len(items):
            return NO_PAIRS
        item, value, count = _tally(items, values)
        within = np.zeros(len(sizes))
        # An item's values are neighbours in the tally, so each turn pairs them with those one place further on.
        first, gap = np.arange(len(item)), 1
        while len(first := first[first + gap < len(item)]) and len(first := first[item[first] == item[first + gap]]):
            apart = distances[value[first], value[first + gap]] * count[first] * count[first + gap]
            within += 2 * np.bincount(item[first], apart, len(sizes))
            gap += 1
        resampler = self._resampler(len(sizes))
        table = resampler.table(items, values, len(distances))
        expected = resampler.pair_sums(table, distances, table) / (resampler.sums(sizes) - 1)
        return resampler.coefficient(resampler.sums(within / (sizes - 1)), expected)

    def interval_alpha(self, items: Codes, numbers: Floats, *, ranked: bool = False) -> Coefficient:
        """Alpha for squared differences, which need no matrix. Those of mid-ranks are the ordinal distances."""
        items, numbers, sizes = _pairable(items, numbers)
        if not len(items):
            return NO_PAIRS
        if ranked:
            _, place, counts = np.unique(numbers, return_inverse=True, return_counts=True)
            numbers = (counts.cumsum() - counts / 2)[place]
        numbers = numbers - np.median(numbers)
        totals = np.bincount(items, numbers)
        within = np.bincount(items, (numbers - (totals / sizes)[items]) ** 2) * sizes / (sizes - 1)
        resampler = self._resampler(len(sizes))
        count, total, squares = map(resampler.sums, (sizes, totals, np.bincount(items, numbers**2)))
        return resampler.coefficient(resampler.sums(within), (count * squares - total**2) / (count - 1))

    def raw(self, items: Codes, values: Codes) -> Coefficient:
        """The share of an item's pairs of answers that match, averaged over items."""
        items, values, sizes = _pairable(items, values)
        if not len(items):
            return NO_PAIRS
        resampler = self._resampler(len(sizes))
        return resampler.coefficient(resampler.sums(_mismatch(items, values)), resampler.sums(np.ones(len(sizes))))

    def fleiss(self, items: Codes, values: Codes) -> Coefficient:
        """Fleiss (1971), "Measuring nominal scale agreement among many raters".

        Unequal numbers of answers follow Gwet (2014), "Handbook of inter-rater reliability": each item counts once,
        and one with a single answer informs only the shares of the classes.
        """
        _, items, sizes = np.unique(items, return_inverse=True, return_counts=True)
        if not (sizes > 1).any():
            return NO_PAIRS
        resampler = self._resampler(len(sizes))
        shares = resampler.draws @ resampler.table(items, values, values.max() + 1, 1 / sizes[items])
        chance = 1 - ((shares / shares.sum(axis=1, keepdims=True)) ** 2).sum(axis=1)
        expected = chance * resampler.sums((sizes > 1).astype(float))
        return resampler.coefficient(resampler.sums(_mismatch(items, values)), expected)

    def cohen(self, first: Codes, second: Codes, distances: Floats) -> Coefficient:
        """Of two workers' answers to the same items. Cohen (1960), and with weights Cohen (1968)."""
        if not len(first):
            return NO_PAIRS
        resampler, items = self._resampler(len(first)), np.arange(len(first))
        tables = [resampler.table(items, values, len(distances)) for values in (first, second)]
        expected = resampler.pair_sums(tables[0], distances, tables[1]) / resampler.sums(np.ones(len(first)))
        return resampler.coefficient(resampler.sums(distances[first, second]), expected)

    def _resampler(self, item_count: int) -> Bootstrap:
        return Bootstrap(item_count, seed=self.seed, confidence=self.confidence)


def nominal_distances(count: int) -> Floats:
    return 1 - np.eye(count)


def ratio_distances(numbers: Floats) -> Floats:
    sums = np.add.outer(numbers, numbers)
    return (np.subtract.outer(numbers, numbers) / np.where(sums, sums, 1)) ** 2


def set_distances(sets: Sequence[Set[str]], *, masi: bool) -> Floats:
    """Jaccard's distance, or Passonneau (2006), "Measuring agreement on set-valued items (MASI)"."""
    options = sorted({option for chosen in sets for option in chosen})
    member = np.array([[option in chosen for option in options] for chosen in sets], dtype=float, ndmin=2)
    sizes, shared = member.sum(axis=1), member @ member.T
    alike = shared / np.maximum(np.add.outer(sizes, sizes) - shared, 1)
    if masi:
        alike *= np.where(shared == np.minimum.outer(sizes, sizes), 2 / 3, 1 / 3)
    np.fill_diagonal(alike, 1)
    return 1 - alike


def _pairable(items: Codes, values: np.ndarray) -> tuple[Codes, np.ndarray, Codes]:
    """The answers to items that have several, with the items numbered afresh, and how many each has."""
    kept = np.bincount(items)[items] > 1
    _, items, sizes = np.unique(items[kept], return_inverse=True, return_counts=True)
    return items, values[kept], sizes


def _tally(items: Codes, values: Codes) -> tuple[Codes, Codes, Codes]:
    cells, counts = np.unique(items << 32 | values, return_counts=True)
    return cells >> 32, cells & 0xFFFFFFFF, counts


def _mismatch(items: Codes, values: Codes) -> Floats:
    item, _, count = _tally(items, values)
    sizes = np.bincount(items)
    return (sizes**2 - np.bincount(item, count**2)) / np.maximum(sizes * (sizes - 1), 1)
