"""Highlighted passages: each character is voted on, label by label, and neighbours that pass are joined.

This is the token-level majority of F. Rodrigues, F. Pereira and B. Ribeiro (2014), "Sequence labeling with multiple
annotators", Machine Learning 95(2), 165-181. The cost follows the passages, not the text's length.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from workflows.inference.consensus import Ballot, carries

Span = dict[str, Any]  # start, end, text and perhaps label


def _stretches(answers: list[list[Span]]) -> Iterator[tuple[str | None, int, int, dict[int, Span]]]:
    """Label, start and end of each stretch that somebody marked, with a passage from each answer that covers it."""
    edges: defaultdict[str | None, defaultdict[int, list[tuple[int, int]]]] = defaultdict(lambda: defaultdict(list))
    for who, spans in enumerate(answers):
        for which, span in enumerate(spans):
            for edge in ("start", "end"):
                edges[span.get("label")][span[edge]].append((who, which))
    for label, changes in edges.items():
        open_spans: set[tuple[int, int]] = set()
        for start, end in pairwise(sorted(changes)):
            open_spans.symmetric_difference_update(changes[start])
            if open_spans:
                yield label, start, end, {who: answers[who][which] for who, which in sorted(open_spans)}


def likeness(one: list[Span], other: list[Span]) -> float:
    """Characters that both marked, over those that either did."""
    if one == other:
        return 1
    lengths = [(end - start, len(covering)) for _, start, end, covering in _stretches([one, other])]
    return sum(length for length, count in lengths if count == 2) / sum(length for length, _ in lengths)


def merge(ballot: Ballot) -> tuple[list[Span], bool]:
    total, any_tie = sum(weight for _, weight in ballot), False
    merged: list[Span] = []
    for label, start, end, covering in _stretches([spans for spans, _ in ballot]):
        passes, tie = carries(sum(ballot[who][1] for who in covering), total, first_agrees=0 in covering)
        any_tie |= tie
        if not passes:
            continue
        source = next(iter(covering.values()))
        text = (source.get("text") or "")[start - source["start"] : end - source["start"]]
        # Passages that touch stay apart where most who marked the second began it there.
        begins = 2 * sum(span["start"] == start for span in covering.values()) > len(covering)
        if merged and (merged[-1]["end"], merged[-1].get("label")) == (start, label) and not begins:
            merged[-1] |= {"end": end, "text": merged[-1]["text"] + text}
        else:
            merged.append({"start": start, "end": end, "text": text} | ({} if label is None else {"label": label}))
    return sorted(merged, key=lambda span: (span["start"], span["end"], span.get("label") or "")), any_tie
