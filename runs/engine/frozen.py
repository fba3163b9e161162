from functools import lru_cache

from runs.engine.plan import Plan
from runs.outputs import load_value
from workflows.blocks.registry import Traits
from workflows.spec import WorkflowSpec


@lru_cache(maxsize=64)
def load_plan(graph_hash: str) -> Plan:
    """The plan of a run's frozen graph."""
    graph = load_value(graph_hash).data()
    plugins = {name: Traits(**traits).stand_in() for name, traits in graph.pop("plugins", {}).items()}
    return Plan(WorkflowSpec.model_validate(graph), plugins)
