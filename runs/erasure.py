"""Erasing outputs, with all that was computed from them: in their run, in runs that reused them, and through products
and sub-workflows. An erased output is replaced by a note, which no block will take as input.
"""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import Q

from runs.engine.frozen import load_plan
from runs.engine.states import ERASED, State, failure
from runs.housekeeping import remove_unused_outputs
from runs.models import Attempt, CacheEntry, Output, Run, Step
from runs.notifications.models import OutboxEntry
from runs.outputs import save_value
from runs.sql import backend
from runs.web.sorting import forget_orders
from workflows.errors import Conflict
from workflows.graph import children_of, reachable


def erase_derived(origins: Iterable[tuple[Run, str]]) -> tuple[int, dict[Run, set[str]]]:
    """From these blocks' outputs on. Call it in a transaction, then `remove_traces`.

    Gives the number of outputs, and the blocks of each run that were reached.
    """
    tainted: dict[Run, set[str]] = defaultdict(set)
    entries: dict[int, CacheEntry] = {}
    todo = [(run, {label}) for run, label in origins]
    while todo:
        run, labels = todo.pop()
        labels = reachable(labels, children_of(load_plan(run.graph_id).parents)) - tainted[run]
        tainted[run] |= labels
        steps = [step for step in run.steps.select_related("entry") if step.label in labels] if labels else []
        if busy := [
            step.label for step in steps if step.state not in (State.FINISHED, State.SKIPPED) and not run.has_ended
        ]:
            raise Conflict(f"Run {run.pk} has yet to finish “{busy[0]}”, which uses their answers. Wait, or cancel it.")
        found = {step.entry.pk: step.entry for step in steps if step.entry and step.entry.pk not in entries}
        entries |= found
        for entry in found.values():
            todo += [(other.run, {other.label}) for other in entry.steps.exclude(run=run).select_related("run")]
        todo += _consumers(run, labels, found.values())
        todo += _sub_workflows(run, labels)
    if tainted:
        save_value(ERASED)
    for entry in entries.values():
        Output.objects.filter(pk__in=[value_hash for _, value_hash in entry.outputs]).update(saved_at=None)
        entry.key, entry.outputs = "", [(port, ERASED.hash) for port, _ in entry.outputs]
        entry.save()
    for run, labels in tainted.items():
        _clear_what_was_said(run, labels)
    return len({(entry.run_id, entry.label) for entry in entries.values()}), tainted


def remove_traces() -> None:
    remove_unused_outputs()
    forget_orders()
    backend.drop_old_pages()


def _consumers(run: Run, labels: set[str], entries: Iterable[CacheEntry]) -> list[tuple[Run, set[str]]]:
    blocks = load_plan(run.graph_id).spec.blocks
    products = {product for label in labels for product in blocks[label].produces}
    hashes = {value_hash for entry in entries for _, value_hash in entry.outputs if value_hash}
    found = []
    steps = Step.objects.filter(
        run__project_id=run.project_id, run__date=run.date, run__source=run.source, bound__isnull=False
    )
    for step in steps.select_related("run") if products else ():
        taken = [parts for product, parts in (step.bound or {}).items() if product in products]
        if names := [(parts, name) for parts in taken for name in parts if parts[name] in hashes]:
            for parts, name in names:
                parts[name] = ERASED.hash
            step.save(update_fields=["bound"])
            found.append((step.run, {step.label}))
    return found


def _sub_workflows(run: Run, labels: set[str]) -> list[tuple[Run, set[str]]]:
    """The block that ran this run, and the rounds that were given tainted items."""
    if not labels:
        return []
    found = [(run.parent, {run.round.label})] if run.parent else []
    plan = load_plan(run.graph_id)
    for each in run.rounds.select_related("child"):
        if each.label in labels and (
            each.number > 1 or not labels.isdisjoint(plan.parents[each.label]) or run.items_id == ERASED.hash
        ):
            child = each.child
            Output.objects.filter(pk=child.items_id).update(saved_at=None)
            child.items_id = save_value(ERASED)
            child.save(update_fields=["items"])
            found.append((child, set(load_plan(child.graph_id).steps_of)))
    return found


def _clear_what_was_said(run: Run, labels: set[str]) -> None:
    """Logs, errors and the notifications of errors may quote the rows."""
    note = failure("The message was erased with a participant's data.")
    for label in labels:
        steps = run.steps.filter(label=label)
        steps.update(log="", row_count=None)
        steps.filter(error__isnull=False).update(error=note)
        attempts = Attempt.objects.filter(step__in=steps)
        attempts.update(log="")
        attempts.filter(error__isnull=False).update(error=note)
    run.notifications.exclude(body="").update(body=note["message"])
    for entry in OutboxEntry.objects.filter(run=run):
        entry.news = [(kind, label, note["message"] if detail else "") for kind, label, detail in entry.news]
        entry.save(update_fields=["news"])
    run.events.filter(Q(data__contains='"message"')).delete()  # a page that misses them is sent a snapshot
