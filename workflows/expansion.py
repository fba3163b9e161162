"""From a workflow as written to the graph that one run executes: references filled in, and repeated blocks copied."""

import datetime as dt
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import FiniteFloat, TypeAdapter, ValidationError

from workflows.blocks.base import CODE, BlockType
from workflows.blocks.registry import block_types
from workflows.errors import Refusal, suggest
from workflows.problems import Problem
from workflows.spec import MAX_BLOCKS, BlockSpec, WorkflowSpec, split_arc
from workflows.values import as_text, digest

REFERENCE = re.compile(
    r"\{\{\s*(?:(date)(?:\s*([-+])\s*([0-9]{1,4}))?|(params)\.([^\s{}]+)|(each)(?:\.([^\s{}]+))?)\s*\}\}"
)
MAX_ARCS = 500_000
MAX_FILLED = 50_000_000  # characters that references may add, in all
_NOT_REPEATED: Any = object()


@dataclass(frozen=True)
class Batch:
    """What a run is for: a date (today in the workflow's time zone, by default), and values for its parameters."""

    date: dt.date | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)


def parameter_values(spec: WorkflowSpec, given: Mapping[str, Any]) -> dict[str, Any]:
    """Each value takes the type of its default, so text from a command line or a form will do."""
    values = dict(spec.parameters)
    for name, value in given.items():
        if name not in values:
            raise Refusal(f"“{spec.name}” has no parameter “{name}”. {suggest(name, values)}")
        values[name] = _like(spec.parameters[name], value, name)
    return values


def _like(default: Any, value: Any, name: str) -> Any:
    if default is None:  # the first of a list, which tells nothing of the others
        return value
    if isinstance(default, str):
        return as_text(value)
    if isinstance(default, list):
        values = [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value
        if not isinstance(values, list):
            raise Refusal(f"The parameter “{name}” takes a list, such as a,b,c.")
        return [_like(default[0], each, name) for each in values] if default else values
    kinds: list[tuple[Any, Any, str]] = [
        (bool, bool, "true or false"),
        (int | float, int | FiniteFloat, "a number"),
        (dict, dict, "a mapping"),
    ]
    kind, wanted = next((kind, wanted) for matching, kind, wanted in kinds if isinstance(default, matching))
    try:
        return TypeAdapter(kind).validate_python(value)
    except ValidationError:
        raise Refusal(f"The parameter “{name}” takes {wanted}, not “{str(value)[:60]}”.") from None


class Expansion:
    def __init__(self, spec: WorkflowSpec, batch: Batch) -> None:
        self.problems: list[Problem] = []
        self.origins: dict[str, str] = {}  # each label in the result, to the label as written
        self._zone = ZoneInfo(spec.time_zone)
        self.date = batch.date or dt.datetime.now(self._zone).date()
        self.parameters = parameter_values(spec, batch.parameters)
        self._room = MAX_FILLED
        self._copies = {
            label: self._copies_of(label, block) for label, block in spec.blocks.items() if block.for_each is not None
        }
        if self._is_too_large(spec):
            self._report(
                next(iter(self._copies)),
                "for_each",
                f"Repeating makes over {MAX_BLOCKS:,} blocks or {MAX_ARCS:,} arcs. Shorten the list.",
            )
            self._copies = {label: dict(list(copies.items())[:1]) for label, copies in self._copies.items()}
        blocks: dict[str, BlockSpec] = {}
        for origin, block in spec.blocks.items():
            for suffix, each in self._copies.get(origin, {"": _NOT_REPEATED}).items():
                if (label := origin + suffix) in blocks:
                    self._report(origin, "for_each", f"Repeating makes a second block “{label}”. Rename one.")
                blocks[label], self.origins[label] = self._block(origin, block, suffix, each), origin
        types = block_types()
        blocks = {label: types.get(block.type, BlockType).complete(block, blocks) for label, block in blocks.items()}
        self.spec = spec.model_copy(update={"blocks": blocks, "parameters": self.parameters})

    def _report(self, label: str, key: str, message: str) -> None:
        if (problem := Problem(message, ("blocks", label, key))) not in self.problems[-20:]:
            self.problems.append(problem)

    def _copies_of(self, label: str, block: BlockSpec) -> dict[str, Any]:
        """Each copy's value, by the suffix of its label. A mapping is named by its first value."""
        values = self._fill(block.for_each, label, "for_each", _NOT_REPEATED)
        if not (isinstance(values, list) and values):
            self._report(label, "for_each", "`for_each` needs a list with something in it, or a parameter that is one.")
            return {"": ""}
        names = [as_text(next(iter(value.values()), "") if isinstance(value, dict) else value) for value in values]
        suffixes = [f"[{name.replace('.', '_')[:60]}]" for name in names]
        if len(set(suffixes)) < len(suffixes):
            suffixes = [f"[{number}]" for number in range(1, len(values) + 1)]
        return dict(zip(suffixes, values, strict=True))

    def _is_too_large(self, spec: WorkflowSpec) -> bool:
        if not self._copies:
            return False
        arcs = sum(
            len(self._copies.get(label, "1"))
            * (1 if self._pairs(label, parent) else len(self._copies.get(parent, "1")))
            for label, block in spec.blocks.items()
            for parent, _ in map(split_arc, block.after)
        )
        return arcs > MAX_ARCS or sum(len(self._copies.get(label, "1")) for label in spec.blocks) > MAX_BLOCKS

    def _pairs(self, label: str, parent: str) -> bool:
        return label in self._copies and self._copies[label].keys() == self._copies.get(parent, {}).keys()

    def _block(self, label: str, block: BlockSpec, suffix: str, each: Any) -> BlockSpec:
        changes: dict[str, Any] = {}
        if "{{" in repr(block.params):
            changes["params"] = {
                name: self._fill(value, label, "params", each, is_code=_is_code(block.type, name))
                for name, value in block.params.items()
            }
        for key in ("produces", "requires"):
            if names := getattr(block, key):
                changes[key] = [as_text(self._fill(name, label, key, each, only_each=True)) for name in names]
        if block.start_after:
            changes["start_after"] = self._moment(
                label, as_text(self._fill(block.start_after, label, "start_after", each))
            )
        if self._copies:
            changes["after"] = list(self._arcs(label, block, suffix))
            changes["paired"] = suffix if any(self._pairs(label, split_arc(arc)[0]) for arc in block.after) else ""
        if block.for_each is not None:
            copy_id = block.id and f"{block.id[:23]}-{digest(f'{block.id} {suffix}'.encode())[:12]}"
            changes |= {"for_each": None, "position": None, "id": copy_id}
        return block.model_copy(update=changes) if changes else block

    def _arcs(self, label: str, block: BlockSpec, suffix: str) -> Iterator[str]:
        """Blocks that repeat over the same list pair up. Any other child comes after every copy."""
        for parent, port in map(split_arc, block.after):
            for copy in [suffix] if self._pairs(label, parent) else self._copies.get(parent, [""]):
                yield f"{parent}{copy}.{port}" if port else f"{parent}{copy}"

    def _moment(self, label: str, text: str) -> str | None:
        try:
            if re.fullmatch(r"[0-9]{1,2}:[0-9]{2}(:[0-9]{2})?", text):
                text = f"{self.date} {text if text[2] == ':' else f'0{text}'}"
            moment = dt.datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or self._zone).astimezone(dt.UTC).isoformat()
        except (ValueError, OverflowError):
            message = (
                f"`start_after` takes a time on the run's date (09:30) or a moment (2027-03-01 09:30), not “{text}”."
            )
            self._report(label, "start_after", message)
            return None

    def _fill(
        self, value: Any, label: str, key: str, each: Any, *, is_code: bool = False, only_each: bool = False
    ) -> Any:
        def look_up(match: re.Match[str]) -> Any:
            try:
                if is_code and not match[1]:
                    raise Refusal(
                        f"{match[0]} would be pasted into code. Put it in `values`, and read it from `input`."
                    )
                if only_each and not match[6]:
                    raise Refusal(f"A product's name cannot hold {match[0]}. Each date has its own products already.")
                found = self._look_up(match, each)
                self._room -= len(as_text(found))
                if self._room < 0:
                    raise Refusal(f"References add over {MAX_FILLED:,} characters. Keep data in the items.")
                return found
            except Refusal as refusal:
                self._report(label, key, str(refusal))
                return match[0]

        return _replace(value, look_up)

    def _look_up(self, match: re.Match[str], each: Any) -> Any:
        is_date, sign, days, is_parameter, parameter, _, part = match.groups()
        if is_date:
            return (self.date + dt.timedelta(days=int(f"{sign}{days}") if days else 0)).isoformat()
        if is_parameter:
            if parameter not in self.parameters:
                raise Refusal(
                    f"The workflow declares no parameter “{parameter}”. {suggest(parameter, self.parameters)}"
                )
            return self.parameters[parameter]
        if each is _NOT_REPEATED:
            raise Refusal(f"{match[0]} needs a `for_each` list on this block. Add one.")
        if part and not (isinstance(each, dict) and part in each):
            raise Refusal(f"A value in `for_each` has no “{part}”. Make each one a mapping that has it.")
        return each[part] if part else each


def family_of(copy_id: str) -> str:
    """What the ids of a repeated block's copies have in common."""
    return copy_id.rpartition("-")[0]


def _replace(value: Any, look_up: Callable[[re.Match[str]], Any]) -> Any:
    """A reference that stands alone keeps its value's type. What is filled in is never read for references again."""
    if isinstance(value, dict):
        return {name: _replace(part, look_up) for name, part in value.items()}
    if isinstance(value, list):
        return [_replace(part, look_up) for part in value]
    if not isinstance(value, str):
        return value
    if alone := REFERENCE.fullmatch(value):
        return look_up(alone)
    return REFERENCE.sub(lambda match: as_text(look_up(match)), value)


def _is_code(type_name: str, param: str) -> bool:
    block_type = block_types().get(type_name)
    declared = block_type.Params.model_fields.get(param) if block_type else None
    return bool(declared and declared.json_schema_extra == CODE)
