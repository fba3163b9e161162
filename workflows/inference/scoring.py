"""Labels against the truth.

The measures are those of Sokolova and Lapalme (2009), "A systematic analysis of performance measures for
classification tasks", with macro F1 as the mean of the classes' F1 (Opitz and Burst 2019, "Macro F1 and macro F1").
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from workflows.inference.bootstrap import Coefficient
from workflows.inference.repeated import Codes, Floats, Sample, estimate, proportion_interval

NO_SPREAD = "No interval: there are too few labels, or their errors do not vary."


@dataclass(frozen=True)
class Scorer:
    """Scores the labels that these workers gave to these items."""

    workers: Codes
    items: Codes
    confidence: float = 0.95

    def accuracy(self, labels: Codes, truths: Codes) -> Coefficient:
        sample = self._sample((labels == truths).astype(float))
        return Coefficient(sample.mean, *proportion_interval(sample, self.confidence))

    def macro(self, labels: Codes, truths: Codes, *, recall_weight: float) -> Coefficient:
        """The mean over classes of precision (weight 0), F1 (0.5) or recall (1), where an undefined one counts as 0.

        The interval is by the delta method (Takahashi and others 2022, "Confidence interval for micro-averaged F1 and
        macro-averaged F1 scores"), on the logit scale.
        """
        right, given, true = class_counts(labels, truths)
        sizes = recall_weight * true + (1 - recall_weight) * given
        slopes = np.divide(1, sizes * np.count_nonzero(given + true), out=np.zeros(len(sizes)), where=sizes > 0)
        value = float(right @ slopes)
        losses = slopes * right / np.maximum(sizes, 0.5)
        influence = (labels == truths) * slopes[truths] - recall_weight * losses[truths]
        influence -= (1 - recall_weight) * losses[labels]
        margins = replace(estimate(self._sample(influence * len(labels))), value=0).interval(self.confidence)
        if margins is None or not 1e-9 < value < 1 - 1e-9:
            return Coefficient(value, note=NO_SPREAD)
        logit, slope = math.log(value / (1 - value)), 1 / (value * (1 - value))
        low, high = ((1 + math.tanh((logit + slope * margin) / 2)) / 2 for margin in margins)
        return Coefficient(value, low, high)

    def mean(self, values: Floats, *, least: float = -math.inf) -> Coefficient:
        found = estimate(self._sample(values))
        if (interval := found.interval(self.confidence)) is None:
            return Coefficient(found.value, note=NO_SPREAD)
        return Coefficient(found.value, max(interval[0], least), interval[1])

    def root_mean_square(self, errors: Floats) -> Coefficient:
        square = self.mean(errors**2, least=0)
        value, low, high = (None if end is None else math.sqrt(end) for end in (square.value, square.low, square.high))
        return Coefficient(value, low, high, square.note)

    def correlation(self, labels: Floats, truths: Floats) -> Coefficient:
        """Pearson's, with an interval by the delta method on Fisher's (1921) scale."""
        if not (all(np.ptp(numbers) and numbers.std() for numbers in (labels, truths))):
            return Coefficient(note="The labels or the truths are all the same.")
        x, y = ((numbers - numbers.mean()) / numbers.std() for numbers in (labels, truths))
        value = float(np.clip(x @ y / len(x), -1, 1))
        influence = x * y - value * (x**2 + y**2) / 2
        margins = replace(estimate(self._sample(influence)), value=0).interval(self.confidence)
        if margins is None or abs(value) > 1 - 1e-9:
            return Coefficient(value, note=NO_SPREAD)
        low, high = (math.tanh(math.atanh(value) + margin / (1 - value**2)) for margin in margins)
        return Coefficient(value, low, high)

    def _sample(self, values: Floats) -> Sample:
        return Sample.of(values, self.workers, self.items)


def class_counts(labels: Codes, truths: Codes) -> tuple[Codes, Codes, Codes]:
    """For each class, how often it was rightly given, given, and true."""
    width = max(labels.max(), truths.max()) + 1
    right, given, true = (np.bincount(codes, minlength=width) for codes in (labels[labels == truths], labels, truths))
    return right, given, true
