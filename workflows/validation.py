"""Everything that can be known to be wrong with a workflow before it runs."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from graphlib import CycleError
from typing import Any

from pydantic import BaseModel, ValidationError

from workflows.blocks.base import BlockType, Columns, Ports
from workflows.blocks.registry import block_types
from workflows.errors import BlockError, Refusal, suggest
from workflows.graph import parents_first, parents_of
from workflows.spec import MAX_LABEL, BlockSpec, WorkflowSpec, split_arc
from workflows.values import Value

Location = tuple[str | int, ...]  # keys from the top of the document, such as ("blocks", "judge", "params", "task", 0)
PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Problem:
    message: str
    location: Location = ()
    line: int | None = None  # in the file
    code_line: int | None = None  # in the parameter that holds code

    @property
    def block(self) -> str | None:
        return str(self.location[1]) if self.location[:1] == ("blocks",) and len(self.location) > 1 else None

    def as_data(self) -> dict[str, Any]:
        return {"block": self.block, **asdict(self)}

    def __str__(self) -> str:
        places = [f"Line {self.line}"] if self.line else []
        if self.block is not None:
            places.append(f"block “{self.block}”" if places else f"Block “{self.block}”")
        return f"{', '.join(places)}: {self.message}" if places else self.message


class InvalidWorkflow(Refusal):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        more = [f"… and {len(problems) - PROBLEMS_SHOWN} more."] if len(problems) > PROBLEMS_SHOWN else []
        super().__init__("\n".join([*map(str, problems[:PROBLEMS_SHOWN]), *more]))

    def with_lines(self, lines: Mapping[Location, int]) -> "InvalidWorkflow":
        def line_of(location: Location) -> int | None:
            return next((lines[location[:n]] for n in range(len(location), 0, -1) if location[:n] in lines), None)

        return InvalidWorkflow([replace(problem, line=line_of(problem.location)) for problem in self.problems])


def parse_spec(document: Any) -> WorkflowSpec:
    """Checks the document's shape only."""
    if not isinstance(document, dict):
        raise InvalidWorkflow([Problem("A workflow is a mapping with `name` and `blocks`.")])
    try:
        return WorkflowSpec.model_validate(document)
    except ValidationError as error:
        raise InvalidWorkflow(list(_explain(error, WorkflowSpec, ()))) from None


def validate(spec: WorkflowSpec, item_columns: Columns = None, recording: Value | None = None) -> None:
    if problems := Review(spec, item_columns, recording).problems:
        raise InvalidWorkflow(problems)


def build_block(block: BlockSpec) -> BlockType:
    block_type = block_types().get(block.type)
    if block_type is None:
        raise BlockError(f"There is no block type “{block.type}”. {suggest(block.type, sorted(block_types()))}")
    return block_type(block_type.Params.model_validate(block.params))


class Review:
    """A workflow's problems, with each block's ports and input columns as far as they can be known."""

    def __init__(self, spec: WorkflowSpec, item_columns: Columns = None, recording: Value | None = None) -> None:
        self.problems: list[Problem] = []
        self.ports: dict[str, dict[str, Columns]] = {}  # left out for a block whose type or parameters are wrong
        self.inputs: dict[str, dict[str, Columns]] = {}
        self._blocks, self._recording = spec.blocks, recording
        self._ids = Counter(block.id for block in spec.blocks.values())
        if not spec.blocks:
            self.problems.append(Problem("The workflow has no blocks. Add one.", ("blocks",)))
        for label in self._in_order():
            block = spec.blocks[label]
            self._check_identity(label, block)
            self.inputs[label] = self._follow_arcs(label, block) if block.after else {"default": item_columns}
            self._check_block(label, block)

    def _report(self, label: str, message: str, *within: str | int, code_line: int | None = None) -> None:
        self.problems.append(Problem(message, ("blocks", label, *within), code_line=code_line))

    def _in_order(self) -> list[str]:
        try:
            return parents_first(parents_of(self._blocks))
        except CycleError as error:
            cycle = error.args[1]
            shown = cycle if len(cycle) <= 12 else [*cycle[:6], "…", *cycle[-5:]]
            self._report(cycle[0], f"It is part of a cycle: {' → '.join(shown)}. Remove one of these arcs.", "after")
            return list(self._blocks)

    def _check_identity(self, label: str, block: BlockSpec) -> None:
        if "." in label:
            self._report(label, "A label cannot hold a dot, which names a port. Rename the block.")
        if not label.strip() or len(label) > MAX_LABEL:
            self._report(label, f"A label needs 1 to {MAX_LABEL} characters. Rename the block.")
        if block.id and self._ids[block.id] > 1:
            self._report(label, "Another block has the same `id`. Remove it from the copy.", "id")

    def _follow_arcs(self, label: str, block: BlockSpec) -> dict[str, Columns]:
        inputs: dict[str, Columns] = {}
        followed = set()
        for index, name in enumerate(block.after):
            parent, port = split_arc(name)
            ports = self.ports.get(parent, {})
            port = port or next(iter(ports), "")
            inputs[name] = ports.get(port)
            if parent not in self._blocks:
                # Looking for a near miss reads every label, so only the problems that will be shown get one.
                remedy = suggest(parent, self._blocks) if len(self.problems) < PROBLEMS_SHOWN else ""
                self._report(label, f"It comes after “{parent}”, but no block has that label. {remedy}", "after", index)
            elif ports and port not in ports:
                self._report(label, f"“{parent}” has no port “{port}”. {suggest(port, ports)}", "after", index)
            elif (parent, port) in followed:
                self._report(label, f"It comes after “{name}” twice. Remove one.", "after", index)
            followed.add((parent, port))
        return inputs

    def _check_block(self, label: str, block: BlockSpec) -> None:
        try:
            built = build_block(block)
        except BlockError as error:
            return self._report(label, str(error), "type")
        except ValidationError as error:
            return self.problems.extend(_explain(error, block_types()[block.type].Params, ("blocks", label, "params")))
        columns: Any = None
        try:
            columns = built.check(self.inputs[label])
            if self._recording:
                built.check_recording(self._recording)
        except BlockError as error:
            self._report(label, str(error), "params", *filter(None, [error.param]), code_line=error.line)
        self.ports[label] = {
            port: columns.get(port) if isinstance(columns, Ports) else columns for port in built.ports()
        }
        return None


def _explain(error: ValidationError, model: type[BaseModel], within: Location) -> Iterator[Problem]:
    for fault in error.errors(include_url=False):
        # Pydantic names the branch of a union in the path; block types mark such tags with angle brackets.
        path = tuple(part for part in fault["loc"] if not str(part).startswith("<"))
        location = (*within, *path)
        shown = path[2:] if path[:1] == ("blocks",) and not within else path
        name = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in shown).lstrip(".")
        if fault["type"] == "extra_forbidden":
            known = model.model_fields if len(path) == 1 else BlockSpec.model_fields if shown != path else None
            remedy = suggest(str(path[-1]), known) if known else "Check its spelling, or remove it."
            message = f"`{name}` is not a known setting. {remedy}"
        elif fault["type"] == "missing":
            message = f"`{name}` is missing. Add it."
        else:
            reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
            if fault["type"] in ("model_type", "dict_type"):
                reason = "It should be a mapping of names to values"
            if fault["type"] != "value_error" and isinstance(fault["input"], str | int | float):
                reason += f", not “{str(fault['input'])[:60]}”"
            reason += "" if reason.endswith("?") else "."
            message = f"`{name}`: {reason}" if name else reason
        yield Problem(message, location)
