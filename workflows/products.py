"""Products across a project's workflows: who declares them, and that they make no cycle."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from graphlib import CycleError

from django.db import transaction
from django.dispatch import Signal

from workflows.expansion import REFERENCE, Batch, Expansion
from workflows.graph import parents_first, parents_of
from workflows.models import Declaration, Workflow
from workflows.problems import InvalidWorkflow, Problem
from workflows.spec import WorkflowSpec

# Sent with `project_id` when a product's producers may have changed.
producers_changed = Signal()


def declare_products(workflow: Workflow, spec: WorkflowSpec) -> None:
    removed, _ = workflow.declarations.all().delete()
    declared = Declaration.objects.bulk_create(_declarations(workflow, spec) if uses_products(spec) else ())
    if removed or declared:
        # Not before the commit: other workflows may be saved in this transaction, and add producers.
        transaction.on_commit(lambda: producers_changed.send(None, project_id=workflow.project_id))


def _declarations(workflow: Workflow, spec: WorkflowSpec) -> Iterator[Declaration]:
    expansion = Expansion(spec, Batch())
    varying = {label for label, block in spec.blocks.items() if REFERENCE.search(repr(block.for_each))}
    for label, block in expansion.spec.blocks.items():
        origin = expansion.origins[label]
        for key in ("produces", "requires"):
            for product, written in dict(
                zip(getattr(block, key), getattr(spec.blocks[origin], key), strict=True)
            ).items():
                yield Declaration(
                    workflow=workflow,
                    label=label,
                    block_uid=block.id or "",
                    product=product,
                    produces=key == "produces",
                    template=written if origin in varying else "",
                )


def uses_products(spec: WorkflowSpec) -> bool:
    return any(block.produces or block.requires for block in spec.blocks.values())


def refuse_cycles(specs: Iterable[WorkflowSpec]) -> None:
    """The workflows are those of one project, each valid by itself."""
    parents: dict[tuple[str, ...], list[tuple[str, ...]]] = defaultdict(list)
    for spec in filter(uses_products, specs):
        blocks = Expansion(spec, Batch()).spec.blocks
        for label, own_parents in parents_of(blocks).items():
            parents[spec.name, label] += [(spec.name, parent) for parent in own_parents]
            parents[spec.name, label] += [(product,) for product in blocks[label].requires]
            for product in blocks[label].produces:
                parents[product,].append((spec.name, label))
    try:
        parents_first(parents)
    except CycleError as error:
        path = " → ".join(".".join(node) if len(node) > 1 else f"product “{node[0]}”" for node in error.args[1])
        raise InvalidWorkflow([Problem(f"Products make a cycle: {path}. Remove one of these requirements.")]) from None
