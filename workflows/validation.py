"""Everything that can be known to be wrong with a workflow before it runs."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from graphlib import CycleError
from itertools import pairwise
from typing import Any

from pydantic import BaseModel, ValidationError

from workflows.blocks.base import BlockType, Columns, Ports
from workflows.errors import BlockError, Refusal, suggest
from workflows.expansion import Batch, Expansion
from workflows.graph import parents_first, parents_of
from workflows.plugins.catalogue import find_type, usable_type
from workflows.problems import PROBLEMS_SHOWN, InvalidWorkflow, Location, Problem
from workflows.spec import MAX_LABEL, BlockSpec, WorkflowSpec, split_arc
from workflows.values import Value


def parse_spec(document: Any) -> WorkflowSpec:
    """Checks the document's shape only."""
    if not isinstance(document, dict):
        raise InvalidWorkflow([Problem("A workflow is a mapping with `name` and `blocks`.")])
    try:
        return WorkflowSpec.model_validate(document)
    except ValidationError as error:
        raise InvalidWorkflow(list(_explain(error, WorkflowSpec, ()))) from None


def validate(
    spec: WorkflowSpec, item_columns: Columns = None, recording: Value | None = None, batch: Batch | None = None
) -> Expansion:
    """Gives the graph that a run would execute."""
    review = Review(spec, item_columns, recording, batch)
    if review.problems:
        raise InvalidWorkflow(review.problems)
    return review.expansion


def validate_in(project: Any, expansion: Expansion) -> None:
    """What only the project can tell of a graph that is valid by itself."""
    blocks = expansion.spec.blocks
    types = {block.type for block in blocks.values()}
    checking = {name for name in types if (usable_type(name) or BlockType).check_in is not BlockType.check_in}
    for label, block in blocks.items():
        if block.type in checking:
            try:
                build_block(block).check_in(project)
            except (BlockError, Refusal) as error:
                raise InvalidWorkflow([Problem(str(error), ("blocks", expansion.origins[label], "params"))]) from None


def build_block(block: BlockSpec) -> BlockType:
    return find_type(block.type).build(block.params)


class Review:
    """A workflow's problems, with each block's ports and input columns as far as they can be known."""

    def __init__(
        self,
        spec: WorkflowSpec,
        item_columns: Columns = None,
        recording: Value | None = None,
        batch: Batch | None = None,
    ) -> None:
        self.expansion = Expansion(spec, batch or Batch())
        self.problems = list(self.expansion.problems)
        self.ports: dict[str, dict[str, Columns]] = {}  # left out for a block whose type or parameters are wrong
        self.inputs: dict[str, dict[str, Columns]] = {}
        self._blocks, self._recording = self.expansion.spec.blocks, recording
        self._written, self._find_type = spec.blocks, cache(find_type)
        self._ids = Counter(block.id for block in spec.blocks.values())
        if not spec.blocks:
            self.problems.append(Problem("The workflow has no blocks. Add one.", ("blocks",)))
        for label, block in spec.blocks.items():
            self._check_identity(label, block)
        unfilled = {problem.block for problem in self.expansion.problems}
        for label in self._in_order():
            block = self._blocks[label]
            self.inputs[label] = self._follow_arcs(label, block) if block.after else {"default": item_columns}
            if self.expansion.origins[label] not in unfilled:
                self._check_block(label, block)
        for label, origin in self.expansion.origins.items():  # a repeated block is described by its first copy
            self.inputs.setdefault(origin, self.inputs[label])
            if label in self.ports:
                self.ports.setdefault(origin, self.ports[label])
        self.problems = list(dict.fromkeys(self.problems))

    def _place(self, label: str) -> Location:
        return "blocks", self.expansion.origins.get(label, label)

    def _report(self, label: str, message: str, *within: str | int, code_line: int | None = None) -> None:
        self.problems.append(Problem(message, (*self._place(label), *within), code_line=code_line))

    def _in_order(self) -> list[str]:
        try:
            return parents_first(parents_of(self._blocks))
        except CycleError as error:
            cycle = error.args[1]
        path = cycle[:1]
        for parent, child in pairwise(cycle):
            products = [name for name in self._blocks[parent].produces if name in self._blocks[child].requires]
            path += [*(f"product “{name}”" for name in products[:1]), child]
        shown = path if len(path) <= 12 else [*path[:6], "…", *path[-5:]]
        self._report(cycle[0], f"It is part of a cycle: {' → '.join(shown)}. Remove one of these links.", "after")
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
            inputs[block.input_name(name)] = ports.get(port)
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
            block_type = self._find_type(block.type)
            built = block_type.build(block.params)
        except BlockError as error:
            return self._report(label, str(error), *(("params", error.param) if error.param else ("type",)))
        except ValidationError as error:
            return self.problems.extend(_explain(error, block_type.Params, (*self._place(label), "params")))
        columns: Any = None
        for product in self.inputs[label].keys() & block.requires:
            self._report(label, f"It has both an input and a product called “{product}”. Rename one.", "requires")
        try:
            built.check_references(self._written[self.expansion.origins[label]].params, block.params)
            built.meet(label, self._blocks)
            columns = built.check(self.inputs[label] | dict.fromkeys(block.requires if built.reads_products else ()))
            if self._recording:
                built.check_recording(self._recording)
        except BlockError as error:
            self._report(label, str(error), "params", *filter(None, [error.param]), *error.within, code_line=error.line)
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
