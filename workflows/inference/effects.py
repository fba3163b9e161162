"""Differences between two conditions, their standardised sizes, and corrections for testing many."""

import math
from collections.abc import Sequence

import numpy as np

from workflows.inference.repeated import Estimate, Sample, estimate, fewest_clusters


def difference_of_proportions(sample: Sample, baseline: Sample) -> Estimate:
    """Where neither condition varies, the variance is that of Agresti and Caffo (2000), with one trial a cluster."""
    found = estimate(sample, baseline)
    if found.variance or not found.df:
        return found
    variance = 0.0
    for each in (sample, baseline):
        trials = fewest_clusters(each)
        share = (each.mean * trials + 1) / (trials + 2)
        variance += share * (1 - share) / (trials + 2)
    return Estimate(found.value, variance, found.df)


def standard_deviation(sample: Sample) -> float:
    """Of single answers. The mean's own variance is what residuals lack, which generalises dividing by n - 1."""
    return math.sqrt(sample.spread + estimate(sample).variance)


def cohens_d(difference: Estimate, sample: Sample, baseline: Sample) -> Estimate | None:
    """The difference in standard deviations of single answers, so that designs can be compared.

    Westfall, Kenny and Judd (2014), "Statistical power and optimal design in experiments in which samples of
    participants respond to samples of stimuli". The variance follows Hedges (2007), "Effect sizes in
    cluster-randomized designs".
    """
    weights = [each.workers.df or each.items.df for each in (sample, baseline)]
    squares = sum(w * standard_deviation(each) ** 2 for w, each in zip(weights, (sample, baseline), strict=True))
    if not (squares and difference.df):
        return None
    pooled = squares / sum(weights)
    d = difference.value / math.sqrt(pooled)
    variance = difference.variance / pooled + d**2 / (2 * difference.df) if difference.variance else 0
    return Estimate(d, variance, difference.df)


def cohens_h(difference: float, midpoint: float) -> float:
    """Between the two proportions that lie this far apart around the midpoint (Cohen 1988, chapter 6)."""
    high, low = (min(max(midpoint + side * difference / 2, 0), 1) for side in (1, -1))
    return 2 * math.asin(math.sqrt(high)) - 2 * math.asin(math.sqrt(low))


def adjusted(p_values: Sequence[float], method: str) -> list[float]:
    """By `holm` (Holm 1979), `fdr` (Benjamini and Hochberg 1995), `bonferroni` or `none`."""
    order, count = np.argsort(p_values), len(p_values)
    rising = np.asarray(p_values, dtype=float)[order]
    if method == "holm":
        rising = np.maximum.accumulate(rising * np.arange(count, 0, -1))
    elif method == "fdr":
        rising = np.minimum.accumulate((rising * count / np.arange(1, count + 1))[::-1])[::-1]
    elif method == "bonferroni":
        rising = rising * count
    return np.minimum(rising, 1)[np.argsort(order)].tolist()
