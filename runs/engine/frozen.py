from threading import Lock

from cachetools import LRUCache, cached

from runs.engine.plan import Plan
from runs.outputs import load_value
from workflows.blocks.registry import Traits
from workflows.spec import MAX_BLOCKS, WorkflowSpec

KEPT_STEPS = 2 * MAX_BLOCKS  # in each process: many small plans, or one of the largest


@cached(LRUCache(KEPT_STEPS, getsizeof=lambda plan: len(plan.nodes)), lock=Lock())
def load_plan(graph_hash: str) -> Plan:
    """The plan of a run's frozen graph."""
    graph = load_value(graph_hash).data()
    plugins = {name: Traits(**traits).stand_in() for name, traits in graph.pop("plugins", {}).items()}
    return Plan(WorkflowSpec.model_validate(graph), plugins)
