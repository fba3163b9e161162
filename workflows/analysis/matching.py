"""When a label is its truth, for `evaluate` and for the measure `correct` of `compare`."""

from typing import NamedTuple

import numpy as np

from workflows.aggregation.spellings import respell
from workflows.analysis.columns import EMPTY, Coded, note_of


class Matched(NamedTuple):
    """Columns in which a right label has the text of its truth."""

    label: Coded
    truth: Coded
    note: str

    @property
    def is_right(self) -> np.ndarray:
        return np.asarray((self.label.codes_among(self.truth.texts) == self.truth.codes) & (self.truth.codes != EMPTY))


def match(label: Coded, truth: Coded, kind: str = "auto") -> Matched:
    """`kind` is that of `evaluate`."""
    may_be_sets = kind == "auto" and label.has_lists
    # No ranking has fewer than two options.
    if kind == "sets" or (may_be_sets and any(len(each) < 2 for each in (*label.sets(), *truth.sets()))):
        return _respelt(label.unordered(), truth.unordered())
    found = _respelt(label, truth)
    if (
        may_be_sets
        and not label.has_rankings
        and (more := int((match(label, truth, "sets").is_right & ~found.is_right).sum()))
    ):
        order = f"Lists must be in their truth's order, and {more:,} differ in that alone. Evaluate has `kind: sets`."
        return found._replace(note=note_of(found.note, order) or "")
    return found


def _respelt(label: Coded, truth: Coded) -> Matched:
    meant, note = respell(truth.texts, label.texts)
    return Matched(label, Coded.of(truth.name, [meant.get(text, text) for text in truth.texts], truth.codes), note)
