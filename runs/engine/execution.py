"""Running one step: gather its inputs, reuse a cache entry if one is still right, or call its block."""

import logging
import traceback
from collections import Counter
from collections.abc import Mapping

import orjson

from runs.engine import store
from runs.engine.machine import port_output
from runs.engine.plan import Node, Plan
from runs.engine.states import ERASED, Bound, Outcome, Outputs, State, failure
from runs.models import Run
from runs.outputs import load_value, load_values, save_chunks
from workflows.blocks.base import BlockType, Context, Log, Ports, Wait
from workflows.errors import BlockError, Refusal
from workflows.graph import children_of, reachable
from workflows.validation import build_block
from workflows.values import Value, digest

logger = logging.getLogger(__name__)

KEPT_BYTES = 64_000_000
NOTHING = Value.of([])

Products = dict[str, dict[str, Value]]  # product: each producer's output


def inputs_from(node: Node, outputs: Mapping[int, Outputs]) -> dict[str, Value]:
    """An arc that brought nothing, from a skipped block or an unused port, reads as an empty table."""
    return {name: port_output(outputs.get(parent, {}), port) or NOTHING for name, parent, port in node.inputs}


def products_from(node: Node, outputs: Mapping[int, Outputs], bound: Bound) -> Products:
    others = load_values(value_hash for parts in bound.values() for value_hash in parts.values() if value_hash)
    return {
        product: {label: port_output(outputs.get(step, {}), "") or NOTHING for label, step in producers}
        | {name: others.get(value_hash or "", NOTHING) for name, value_hash in bound[product].items()}
        for product, producers in node.products.items()
    }


def product_value(parts: Mapping[str, Value]) -> Value:
    return Value.of({name: orjson.Fragment(value.text()) for name, value in parts.items()})


class Executor:
    """Runs steps of one run in one process, handing outputs on in memory until their last reader."""

    def __init__(self, run: Run, plan: Plan) -> None:
        self.run, self.plan = run, plan
        self.block: BlockType | None = None  # the one that is running
        self._items = load_value(run.items_id)
        self._never_reused = reachable(run.rerun_from, children_of(plan.parents)) if run.rerun_from else set()
        self._outputs: dict[int, Outputs] = {}
        self._readers: Counter[int] = Counter()

    def execute(self, outcome: Outcome, log: Log) -> None:
        """Fills in `outcome`. A fault in the block fails its step, and nothing else."""
        node = self.plan.nodes[outcome.claim.number]
        try:
            self._produce(node, outcome, log)
        except (BlockError, Refusal) as error:
            outcome.state, outcome.error = State.FAILED, failure(error if isinstance(error, BlockError) else str(error))
        except Exception as error:
            logger.exception("Block “%s” failed in run %s", node.label, self.run.pk)
            log.write(traceback.format_exc())
            outcome.state, outcome.error = State.FAILED, failure(f"{type(error).__name__}: {error}")
        finally:
            self.block, outcome.log = None, str(log)
        if outcome.state == State.FINISHED and node.children:
            self._outputs[node.number], self._readers[node.number] = outcome.outputs, len(node.children)

    def trim(self, accepted: Mapping[int, Outcome], outcomes: list[Outcome]) -> None:
        """After a commit: forget what was rejected, and the oldest of what other workers may be reading instead."""
        for outcome in outcomes:
            if outcome.claim.number not in accepted:
                self._outputs.pop(outcome.claim.number, None)
        room = KEPT_BYTES
        # A copy, because the watcher commits while the next step takes its inputs away.
        for count, (number, outputs) in enumerate(reversed(self._outputs.copy().items())):
            room -= sum(value.size for value in outputs.values() if value)
            if count and (room < 0 or count > 1000):
                self._outputs.pop(number, None)

    def _produce(self, node: Node, outcome: Outcome, log: Log) -> None:
        inputs, products = self._inputs(node, outcome.claim.bound)
        if any(value.hash == ERASED.hash for parts in (inputs, *products.values()) for value in parts.values()):
            raise BlockError(
                "Its input was erased with a participant's data. Rerun from the crowd task that it came from."
            )
        block = build_block(node.block)
        if node.pure and block.pure:  # a plug-in may have been edited since the run began
            outcome.key = self._cache_key(node, block, inputs, products)
            reusable = node.reuses_cache and node.label not in self._never_reused
            if reusable and (found := store.find_entry(self.run.workflow_id, node.block.id, outcome.key)):
                outcome.reused_entry, outcome.outputs = found
                return
        seed = self.run.seed if self.run.is_rehearsal else None
        self.block = block
        if block.reads_products:
            inputs |= {product: product_value(parts) for product, parts in products.items()}
        started_at = outcome.claim.resumes or outcome.started_at
        result = block.run(Context(inputs, node.label, node.phase, self.run.pk, seed, node.timeout, started_at, log))
        if isinstance(result, Wait):
            outcome.state, outcome.wait = State.WAITING, result
            return
        ports = block.ports()
        given = result if isinstance(result, Ports) else {ports[0]: result}
        outcome.outputs = dict.fromkeys(ports)
        for port, data in given.items():
            outcome.outputs[port] = value = data if isinstance(data, Value) else Value.of(data)
            save_chunks(value)

    def _inputs(self, node: Node, bound: Bound | None) -> tuple[dict[str, Value], Products]:
        sources = node.sources()
        # Copied one by one, because the watcher's commit may trim at any moment.
        outputs = {source: kept for source in sources if (kept := self._outputs.get(source))}
        outputs |= store.outputs_of(self.run.pk, sources - outputs.keys())
        for parent in node.parents:
            self._readers[parent] -= 1
            if self._readers[parent] <= 0:
                self._outputs.pop(parent, None)
        inputs = inputs_from(node, outputs) if node.inputs else {"default": self._items}
        return inputs, products_from(node, outputs, bound) if bound else {}

    def _cache_key(self, node: Node, block: BlockType, inputs: Mapping[str, Value], products: Products) -> str:
        # Entries are looked up within one block of one workflow, which settles the project too.
        hashes = [(name, value.hash) for name, value in inputs.items()]
        supplied = [(product, name, value.hash) for product, parts in products.items() for name, value in parts.items()]
        params = block.params.model_dump_json()
        return digest(orjson.dumps([self.run.source_key, node.block.type, block.version, params, hashes, supplied]))
