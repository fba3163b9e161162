from threading import Lock

from cachetools import LRUCache, cached

from runs.engine.plan import Plan
from runs.outputs import load_value
from workflows.blocks.registry import Traits
from workflows.spec import MAX_BLOCKS, WorkflowSpec

# In each process: a few dozen small plans, or one of the largest. Every set of parameters makes another plan.
KEPT_STEPS, KEPT_PLANS = 2 * MAX_BLOCKS, 50


@cached(LRUCache(KEPT_STEPS, getsizeof=lambda plan: max(len(plan.nodes), KEPT_STEPS // KEPT_PLANS)), lock=Lock())
def load_plan(graph_hash: str) -> Plan:
    """The plan of a run's frozen graph."""
    graph = load_value(graph_hash).data()
    plugins = {name: Traits(**traits).stand_in() for name, traits in graph.pop("plugins", {}).items()}
    return Plan(WorkflowSpec.model_validate(graph), plugins)
