"""Computing again the outputs that retention has removed, when a retry or a rerun needs them."""

from collections import Counter
from collections.abc import Callable, Mapping

from runs.engine import store
from runs.engine.plan import Node, Plan
from runs.engine.states import REMOVED, Bound, Outputs
from runs.models import CacheEntry
from workflows.blocks.base import Wait
from workflows.errors import BlockError, Refusal

Repeat = Callable[[Node, Mapping[int, Outputs], Bound | None], Outputs | Wait]


def is_removed(outputs: Outputs) -> bool:
    return any(value and value.hash == REMOVED.hash for value in outputs.values())


def hashes_of(outputs: Outputs) -> dict[str, str | None]:
    return {port: value.hash if value else None for port, value in outputs.items()}


def former_hashes(entry_id: int | None) -> dict[str, str | None]:
    return dict(CacheEntry.objects.get(pk=entry_id or 0).former_outputs or ())


def compute_again(run_id: int, plan: Plan, wanted: Mapping[int, Outputs], repeat: Repeat) -> dict[int, Outputs]:
    """Each must come out as it was, since the run's other outputs were made from that."""
    outputs, steps = dict(wanted), store.Steps(run_id)
    missing = [number for number in outputs if is_removed(outputs[number])]
    readers = Counter(wanted.keys())
    for number in missing:  # which grows
        sources = plan.nodes[number].sources()
        readers.update(sources)
        outputs |= (found := store.outputs_of(run_id, sources - outputs.keys()))
        missing += [source for source in found if is_removed(found[source])]
    for number in sorted(missing):  # parents first
        node, step = plan.nodes[number], steps[number]
        lead = f"The old output of “{node.label}” was removed to save space, and"
        try:
            result = repeat(node, outputs, step.bound)
        except (BlockError, Refusal) as error:
            raise BlockError(f"{lead} computing it again failed. Rerun from “{node.label}”. {error}") from None
        if isinstance(result, Wait) or hashes_of(result) != former_hashes(step.entry_id):
            raise BlockError(f"{lead} the block now gives another. Rerun from “{node.label}”.")
        outputs[number] = result
        readers.subtract(node.sources())
        for source in [source for source in node.sources() if not readers[source]]:
            outputs.pop(source, None)
    return outputs
