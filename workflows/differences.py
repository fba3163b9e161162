"""What changed between two documents of one workflow, for people to read. Blocks are matched by id."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from workflows.spec import split_arc

Document = dict[str, Any]
LINES_COMPARED = 2000  # difflib's time grows with the square of the lines


@dataclass(frozen=True)
class Difference:
    kind: str  # added, removed, renamed, changed or moved
    block: str | None
    summary: str
    lines: list[str] = field(default_factory=list)  # each starts with "+", "-" or a space


def differences(old: Document, new: Document) -> list[Difference]:
    before, after = _by_id(old), _by_id(new)
    new_labels = {label: after[uid][0] for uid, (label, _) in before.items() if uid in after}
    found = list(_changes(None, _workflow_settings(old), _workflow_settings(new)))
    moved = int(_note_places(old) != _note_places(new) and len(_note_places(old)) == len(_note_places(new)))
    for uid, (label, block) in after.items():
        if uid not in before:
            found.append(Difference("added", label, f"Added “{label}”", _listing("+", block)))
            continue
        old_label, old_block = before[uid]
        if old_label != label:
            found.append(Difference("renamed", label, f"Renamed “{old_label}” to “{label}”"))
        found += _changes(label, _block_settings(old_block, new_labels), _block_settings(block, {}))
        moved += old_block.get("position") != block.get("position")
    found += [
        Difference("removed", label, f"Removed “{label}”", _listing("-", block))
        for uid, (label, block) in before.items()
        if uid not in after
    ]
    if [uid for uid in before if uid in after] != [uid for uid in after if uid in before]:
        found.append(Difference("moved", None, "Listed the blocks in another order"))
    if moved:
        found.append(Difference("moved", None, "Moved things on the canvas"))
    return found


def _by_id(document: Document) -> dict[str, tuple[str, Document]]:
    return {block["id"]: (label, block) for label, block in document["blocks"].items()}


def _note_places(document: Document) -> list[Any]:
    return [(note.get("position", [0, 0]), note.get("size")) for note in document.get("notes", [])]


def _workflow_settings(document: Document) -> Document:
    settings = {key: value for key, value in document.items() if key not in ("name", "blocks")}
    return settings | {"notes": [note["text"] for note in document.get("notes", [])] or None}


def _block_settings(block: Document, new_labels: dict[str, str]) -> Document:
    """An arc that only follows its parent's new label has not changed."""
    arcs = [
        ".".join(filter(None, [new_labels.get(parent, parent), port]))
        for parent, port in map(split_arc, block.get("after", []))
    ]
    general = {key: value for key, value in block.items() if key not in ("id", "position", "params", "after")}
    params = {f"params.{key}" if key in general else key: value for key, value in block.get("params", {}).items()}
    return general | ({"after": arcs} if arcs else {}) | params


def _listing(sign: str, block: Document) -> list[str]:
    lines = []
    for key, value in _block_settings(block, {}).items():
        own = _lines(value)
        lines += [f"{key}: {own[0].removeprefix('- ')}"] if len(own) == 1 else [f"{key}:", *(f"  {x}" for x in own)]
    return [sign + line for line in lines]


def _changes(label: str | None, old: Document, new: Document) -> Iterator[Difference]:
    for key in old | new:
        if lines := _compare(old.get(key), new.get(key)):
            owner = "the workflow" if label is None else f"“{label}”"
            what = "inputs" if key == "after" else key.replace("_", " ")
            yield Difference("changed", label, f"Changed the {what} of {owner}", lines)


def _compare(old: Any, new: Any) -> list[str]:
    if repr(old) == repr(new):
        return []
    before, after = _lines(old), _lines(new)
    if max(len(before), len(after)) > LINES_COMPARED:
        return [f"-({len(before):,} lines)", f"+({len(after):,} lines)"]
    lines = list(difflib.unified_diff(before, after, n=2))[3:]
    return [" …" if line.startswith("@@") else line for line in lines] or [f"-{old!r}", f"+{new!r}"]


def _lines(value: Any) -> list[str]:
    if value is None:
        return []
    if not isinstance(value, str):
        value = yaml.dump(value, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True).removesuffix("...\n")
    return list(value.splitlines())
