"""Workflow files: YAML 1.2, and so JSON too.

The parser is libyaml, for speed, but the typing of plain values is ours: YAML 1.2's, except that a number stays text
where reading it as a number would change its spelling (`007`, `1.10`), since ids and choices compare as text.
"""

import json
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from workflows import original
from workflows.errors import Refusal
from workflows.spec import WorkflowSpec
from workflows.validation import InvalidWorkflow, Location, parse_spec
from workflows.values import INTEGERS

MAX_BYTES = 20_000_000
MAX_DEPTH = 50
MAX_VALUES = 2_000_000  # with aliases expanded

_TOO_DEEP = f"values are nested over {MAX_DEPTH} deep. Flatten them"
_WORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in {"null": None, "true": True, "false": False}.items()
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_DECIMAL = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]{1,3})?")


@dataclass
class WorkflowFile:
    spec: WorkflowSpec
    name: str
    lines: dict[Location, int] = field(default_factory=dict)
    # Only in a file of the original CrowdHub: what its import changed, and the items that it carries.
    notices: list[str] = field(default_factory=list)
    items: list[dict[str, Any]] = field(default_factory=list)

    @contextmanager
    def naming_lines(self) -> Iterator[None]:
        """Problems found inside this block get their line in the file."""
        try:
            yield
        except InvalidWorkflow as invalid:
            raise invalid.with_lines(self.lines) from None


def read_workflow(path: Path) -> WorkflowFile:
    try:
        with path.open("rb") as file:
            return load_workflow(file.read(MAX_BYTES + 1), name=path.name)
    except OSError as error:
        raise Refusal(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def load_workflow(content: bytes, *, name: str) -> WorkflowFile:
    if len(content) > MAX_BYTES:
        raise Refusal(f"{name} is over {MAX_BYTES // 10**6} MB. Keep data in the items, not in the workflow file.")
    document, lines = _parse(content, name)
    if original.is_original(document):
        converted = original.convert(document, name=name)
        return WorkflowFile(parse_spec(converted.document), name, notices=converted.notices, items=converted.items)
    try:
        return WorkflowFile(parse_spec(document), name, lines)
    except InvalidWorkflow as invalid:
        raise invalid.with_lines(lines) from None


def dump_workflow(spec: WorkflowSpec) -> str:
    document = spec.document()
    for block in document["blocks"].values():
        block.pop("id", None)
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def _parse(content: bytes, name: str) -> tuple[Any, dict[Location, int]]:
    builder = _Builder(name)
    try:
        for event in yaml.parse(content, Loader=yaml.CBaseLoader):
            builder.take(event)
    except yaml.reader.ReaderError as error:
        raise Refusal(f"{name} is not readable text ({error.reason}). Save it as UTF-8.") from None
    except yaml.MarkedYAMLError as error:
        try:
            # libyaml refuses a little of JSON, such as an emoji written as two \u escapes.
            return _parse(json.dumps(json.loads(content, object_pairs_hook=_once), ensure_ascii=False).encode(), name)[
                0
            ], {}
        except (ValueError, RecursionError):
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            if "nesting depth" in (error.problem or ""):  # libyaml looks ahead, and so meets its own limit first
                raise Refusal(f"{name}, line {line}: {_TOO_DEEP}.") from None
            raise Refusal(
                f"{name}, line {line}: not valid YAML: {error.problem}. Indent with spaces, and put text that holds "
                "a colon or starts with a bracket in quotes or under `|`."
            ) from None
    return builder.document, builder.lines


def _once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise Refusal(f"“{key}” appears twice in one object. Rename or remove one.")
        mapping[key] = value
    return mapping


def _plain_value(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text) and INTEGERS.start <= int(text) < INTEGERS.stop:
        return int(text)
    if (match := _DECIMAL.fullmatch(text)) and (math.isfinite(float(text)) if match[1] else repr(float(text)) == text):
        return float(text)
    return text


@dataclass
class _Open:
    """A list or mapping that is still being read."""

    value: Any
    location: Location
    anchor: str | None
    values_before: int
    key: str | None = None


class _Builder:
    """Turns the parser's events into data, noting each value's line, with no recursion for deep input to exhaust."""

    def __init__(self, name: str) -> None:
        self.document: Any = None
        self.lines: dict[Location, int] = {}
        self._name, self._line, self._values, self._documents = name, 1, 0, 0
        self._open: list[_Open] = []
        self._anchors: dict[str, tuple[Any, int]] = {}

    def take(self, event: Any) -> None:
        self._line = event.start_mark.line + 1
        expects_key = bool(self._open) and isinstance(self._open[-1].value, dict) and self._open[-1].key is None
        if isinstance(event, yaml.CollectionEndEvent):
            closed = self._open.pop()
            self._remember(closed.anchor, closed.value, self._values - closed.values_before)
            self._add(closed.value, 1)
        elif isinstance(event, yaml.DocumentStartEvent):
            self._documents += 1
        elif not isinstance(event, yaml.NodeEvent):
            return
        elif self._documents > 1:
            if getattr(event, "value", True):
                raise self._refusal("a second document starts here. Keep one workflow in each file")
        elif expects_key:
            self._take_key(event)
        elif isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style or event.tag else _plain_value(event.value)
            self._note_line()
            self._remember(event.anchor, value, 1 + len(event.value) // 50)
            self._add(value, 1)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal(
                    f"nothing above has the anchor &{event.anchor}. Put text that starts with * in quotes"
                )
            self._note_line()
            self._add(*self._anchors[event.anchor])
        elif len(self._open) >= MAX_DEPTH:
            raise self._refusal(_TOO_DEEP)
        else:
            empty: Any = {} if isinstance(event, yaml.MappingStartEvent) else []
            self._open.append(_Open(empty, self._note_line(), event.anchor, self._values))

    def _take_key(self, event: Any) -> None:
        if not isinstance(event, yaml.ScalarEvent):
            raise self._refusal("a name is expected here. Put text that holds braces in quotes")
        mapping = self._open[-1]
        location = (*mapping.location, event.value)
        if location in self.lines:
            what = "the label" if mapping.location == ("blocks",) else "the setting"
            first = self.lines[location]
            raise self._refusal(f"duplicate: {what} “{event.value}” is already on line {first}. Rename or remove one")
        mapping.key, self.lines[location] = event.value, self._line

    def _note_line(self) -> Location:
        if not self._open:
            return ()
        parent = self._open[-1]
        location = (*parent.location, len(parent.value) if parent.key is None else parent.key)
        self.lines.setdefault(location, self._line)
        return location

    def _remember(self, anchor: str | None, value: Any, size: int) -> None:
        if anchor:
            self._anchors[anchor] = value, size + 1

    def _add(self, value: Any, size: int) -> None:
        self._values += size
        if self._values > MAX_VALUES:
            raise self._refusal(f"the file expands to over {MAX_VALUES:,} values. Use fewer aliases")
        if not self._open:
            self.document = value
            return
        parent = self._open[-1]
        if parent.key is None:
            parent.value.append(value)
        elif parent.key == "<<" and isinstance(value, dict):
            parent.value = value | parent.value
        else:
            parent.value[parent.key] = value
        parent.key = None

    def _refusal(self, message: str) -> Refusal:
        return Refusal(f"{self._name}, line {self._line}: {message}.")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _represent_text(dumper: _Dumper, text: str) -> yaml.Node:
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)


def _represent_list(dumper: _Dumper, values: list[Any]) -> yaml.Node:
    flat = not any(isinstance(value, dict | list) for value in values)
    return dumper.represent_sequence("tag:yaml.org,2002:seq", values, flow_style=flat)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(list, _represent_list)
