"""Running one step: gather its inputs, reuse a cache entry if one is still right, or call its block."""

import logging
import time
import traceback
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial

import orjson

from runs import clock
from runs.connections.holds import HELD, HELD_SECONDS, effects_are_held
from runs.engine import playback, store
from runs.engine.machine import port_output
from runs.engine.plan import Node, Plan
from runs.engine.recomputing import compute_again, is_removed
from runs.engine.states import ERASED, Bound, Outcome, Outputs, State, failure, outputs_from
from runs.models import Run, Source
from runs.outages import PAUSE_SECONDS, patiently
from runs.outputs import load_value, load_values, save_chunks
from runs.sql import Outage
from workflows.blocks.base import BlockType, Context, Log, Wait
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
        self.expect(())

    def expect(self, numbers: Iterable[int]) -> None:
        """These steps come next, so the first that must read an input from the database reads for them all."""
        self._wanted = {source for number in numbers for source in self.plan.nodes[number].sources()}
        self._read: dict[int, Outputs] = {}

    def execute(self, outcome: Outcome, log: Log) -> None:
        """Fills in `outcome`. A fault in the block fails its step, and nothing else."""
        node = self.plan.nodes[outcome.claim.number]
        try:
            self._produce(node, outcome, log)
        except (BlockError, Refusal) as error:
            outcome.state, outcome.error = State.FAILED, failure(error if isinstance(error, BlockError) else str(error))
        except Outage as outage:
            log.write(f"{outage.summary}\n")
            outcome.state = State.READY
            time.sleep(PAUSE_SECONDS)  # a store that is nearly full may take the claim, and never the work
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

    def with_removed_computed(self, outputs: Mapping[int, Outputs], log: Log) -> dict[int, Outputs]:
        """Raises BlockError where an output that retention removed no longer comes out the same."""
        return compute_again(self.run.pk, self.plan, outputs, partial(self._repeat, log))

    def _produce(self, node: Node, outcome: Outcome, log: Log) -> None:
        inputs, products = patiently(partial(self._inputs, node, outcome.claim.bound, log))
        if any(value.hash == ERASED.hash for parts in (inputs, *products.values()) for value in parts.values()):
            raise BlockError(
                "Its input was erased with a participant's data. Rerun from the crowd task that it came from."
            )
        started_at = outcome.claim.resumes or outcome.started_at
        seed = self.run.seed if self.run.is_rehearsal else None
        context = Context(inputs, node.label, node.phase, self.run.pk, seed, node.timeout, started_at, log)
        if self.run.source == Source.BUNDLE:
            result = playback.play(
                self.run,
                node,
                context,
                lambda seed: self._call(build_block(node.block), replace(context, rehearsal_seed=seed), products),
            )
        else:
            block = build_block(node.block)
            if node.pure and block.pure:  # a plug-in may have been edited since the run began
                outcome.key = self._cache_key(node, block, inputs, products)
                reusable = node.reuses_cache and node.label not in self._never_reused
                if reusable and (found := store.find_entry(self.run.workflow_id, node.block.id, outcome.key)):
                    outcome.reused_entry, outcome.outputs = found
                    return
            if not block.pure and block.waits_for_hold and not self.run.is_rehearsal and effects_are_held():
                result = Wait(clock.now() + HELD_SECONDS, HELD, has_begun=False)
            else:
                result = self._call(block, context, products)
        if isinstance(result, Wait):
            outcome.state, outcome.wait = State.WAITING, result
            return
        outcome.outputs = result
        for value in filter(None, result.values()):
            patiently(partial(save_chunks, value))

    def _call(self, block: BlockType, context: Context, products: Products) -> Outputs | Wait:
        self.block = block
        if block.reads_products and products:
            context.inputs = {**context.inputs, **{name: product_value(parts) for name, parts in products.items()}}
        return outputs_from(block.run(context), block.ports())

    def _inputs(self, node: Node, bound: Bound | None, log: Log) -> tuple[dict[str, Value], Products]:
        sources = node.sources()
        # Copied one by one, because the watcher's commit may trim at any moment.
        outputs = {source: kept for source in sources if (kept := self._outputs.get(source))}
        if len(outputs) < len(sources):
            outputs |= self._stored(sources - outputs.keys())
        if any(map(is_removed, outputs.values())):
            outputs = self.with_removed_computed(outputs, log)
        for parent in node.parents:
            self._readers[parent] -= 1
            if self._readers[parent] <= 0:
                self._outputs.pop(parent, None)
        return self._given(node, outputs, bound)

    def _stored(self, sources: set[int]) -> dict[int, Outputs]:
        read = self._read
        if missing := sources - read.keys():
            read |= store.outputs_of(self.run.pk, missing | self._wanted)
            self._wanted = set()
        return {source: read[source] for source in sources if source in read}

    def _given(
        self, node: Node, outputs: Mapping[int, Outputs], bound: Bound | None
    ) -> tuple[dict[str, Value], Products]:
        inputs = inputs_from(node, outputs) if node.inputs else {"default": self._items}
        return inputs, products_from(node, outputs, bound) if bound else {}

    def _repeat(self, log: Log, node: Node, outputs: Mapping[int, Outputs], bound: Bound | None) -> Outputs | Wait:
        log.write(f"Computing “{node.label}” again, since its old output was removed.\n")
        inputs, products = self._given(node, outputs, bound)
        if not (block := build_block(node.block)).pure:
            raise BlockError("Its type now acts outside CrowdHub.")
        seed = self.run.seed if self.run.is_rehearsal else None
        context = Context(inputs, node.label, node.phase, self.run.pk, seed, node.timeout, clock.now())
        return self._call(block, context, products)

    def _cache_key(self, node: Node, block: BlockType, inputs: Mapping[str, Value], products: Products) -> str:
        # Entries are looked up within one block of one workflow, which settles the project too.
        hashes = [(name, value.hash) for name, value in inputs.items()]
        supplied = [(product, name, value.hash) for product, parts in products.items() for name, value in parts.items()]
        params = block.params.model_dump_json()
        return digest(orjson.dumps([self.run.source_key, node.block.type, block.version, params, hashes, supplied]))
