"""Answers that may be one answer written in two ways, such as Yes and yes, or 1, 1.0 and true.

Among the labels they stay apart, with a warning, since a task may offer both. A truth usually comes from another file,
so it takes the labels' spelling.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from workflows.aggregation.kinds import list_in
from workflows.blocks.cells import as_number
from workflows.values import as_text

_BOOLEANS = {"true": "1", "false": "0"}


class Respelt(NamedTuple):
    labels: dict[str, str]  # by truth: the label that it means, where that is written otherwise
    note: str


def respell(truths: Collection[str], labels: Collection[str]) -> Respelt:
    """Takes distinct texts. The note also warns of what could not be put right."""
    spellings, own = _by_meaning(labels), _by_meaning(truths)
    meant = {
        written[0]: given[0]
        for meaning, written in own.items()
        if len(written) == len(given := spellings.get(meaning, [])) == 1 and written != given
    }
    notes = [_of_variants(spellings.values()) or _of_variants(own.values())]
    if meant:
        truth = min(meant)
        notes.append(f"Truths are read in the labels' spelling, such as “{truth[:60]}” as “{meant[truth][:60]}”.")
    if truths and labels and not own.keys() & spellings.keys():
        notes.append(
            f"No truth (such as “{min(truths)[:60]}”) occurs among the labels (such as “{min(labels)[:60]}”). "
            "Check that they use the same names."
        )
    return Respelt(meant, " ".join(filter(None, notes)))


def variants_note(labels: Iterable[str]) -> str:
    return _of_variants(_by_meaning(labels).values())


def _of_variants(groups: Iterable[list[str]]) -> str:
    if not (alike := min((group for group in groups if len(group) > 1), default=None)):
        return ""
    return f"“{alike[0][:60]}” and “{alike[1][:60]}” count as different answers. If they are one, spell them alike."


def _by_meaning(texts: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for text in sorted(texts):
        groups[_meaning(text)].append(text)
    return groups


def _meaning(text: str) -> str:
    plain = " ".join(text.casefold().split())
    if plain.startswith("[") and (parts := list_in(plain)) is not None:
        return as_text(list(map(as_text, parts)))
    number = as_number(plain)
    return _BOOLEANS.get(plain, plain) if number is None else as_text(number)
