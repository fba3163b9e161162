"""What an `aggregate` block learns from the crowd tasks before it: the kind of question, and where its gold is."""

from collections.abc import Iterator, Mapping
from typing import Any

from workflows.aggregation.params import METHODS
from workflows.blocks.base import BlockType
from workflows.blocks.registry import block_types
from workflows.spec import BlockSpec, split_arc

GOLD_PORT = "gold"
KEEP_CELLS = ("approval", "concatenate", "deduplicate", "delay", "filter", "route", "sample", "split")
MAX_SEARCHED = 1000  # blocks, so that a large graph is not walked once for each of its blocks


def completed(block: BlockSpec, blocks: Mapping[str, BlockSpec]) -> BlockSpec:
    """What the researcher wrote stands. The block has not been validated yet."""
    params, after = dict(block.params), list(block.after)
    column, method = str(params.get("label", "label")), params.get("method", "auto")
    asked = {label: _asked(blocks[label], column) for label in _sources(block, blocks)}
    questions = [question for question in asked.values() if question]
    if questions and len(questions) == len(asked) and len(kinds := {each["kind"] for each in questions}) == 1:
        kind, sides = kinds.pop(), questions[0].get("sides")
        if params.get("kind", "auto") == "auto" and method in ("auto", *METHODS[kind]):
            params["kind"] = kind
        if sides and all(each["sides"] == sides for each in questions) and not params.get("sides"):
            params |= {"sides": sides} if params.get("kind") == kind else {}
    if params.get("use_gold", True):
        # Only from a parent: an arc that passed by other blocks would run this one where they had it skipped.
        parents = [parent for parent, port in map(split_arc, block.after) if port in ("", "out")]
        gold = [f"{parent}.{GOLD_PORT}" for parent in parents if asked.get(parent, {}).get("has_gold")]
        after += [arc for arc in gold if arc not in after]
    return block.model_copy(update={"params": params, "after": after})


def _asked(block: BlockSpec, column: str) -> dict[str, Any]:
    return block_types().get(block.type, BlockType).question_about(block.params, column)


def _sources(block: BlockSpec, blocks: Mapping[str, BlockSpec]) -> Iterator[str]:
    """The blocks whose cells reach this one unchanged."""
    waiting, seen = [block], set()
    while waiting:
        for parent, _ in map(split_arc, waiting.pop().after):
            if parent in blocks and parent not in seen:
                seen.add(parent)
                if blocks[parent].type in KEEP_CELLS and blocks[parent].after and len(seen) < MAX_SEARCHED:
                    waiting.append(blocks[parent])
                else:
                    yield parent
