"""Why a block was or was not taken from the cache, worked out on demand from the entries and runs before it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db.models import QuerySet
from pydantic import ValidationError

from runs import reports
from runs.engine.frozen import load_plan
from runs.engine.states import REMOVED
from runs.models import CacheEntry, Run
from workflows.errors import BlockError
from workflows.expansion import REFERENCE
from workflows.graph import reachable
from workflows.spec import BlockSpec
from workflows.validation import build_block

ANSWERS_ARE_KEPT = "People's answers are not cache: they are kept, and clearing the cache does not touch them."
NAMES_SHOWN = 5

Reason = tuple[str, str]  # a code for scripts, and a sentence for people


def entries_of(run: Run, label: str) -> QuerySet[CacheEntry]:
    """The block's entries from every run of its workflow."""
    uid = load_plan(run.graph_id).spec.blocks[label].id
    return CacheEntry.objects.filter(workflow_id=run.workflow_id, block_uid=uid)


def explain_cache(run: Run, label: str, view: dict[str, Any]) -> dict[str, Any]:
    reasons, other_run = _reasons(run, label, view)
    return {
        "cached": view["cached"],
        "reasons": [{"code": code, "text": text} for code, text in reasons],
        "run": other_run,
        "clearable": entries_of(run, label).exclude(key="").exists(),
    }


def changed_params(first: BlockSpec, second: BlockSpec) -> list[str]:
    """A default counts the same whether or not it is written out."""
    one, other = _full_params(first), _full_params(second)
    # As text, since to Python 1 equals True.
    return [name for name in one | other if repr(one.get(name)) != repr(other.get(name))]


def _reasons(run: Run, label: str, view: dict[str, Any]) -> tuple[list[Reason], int | None]:
    plan = load_plan(run.graph_id)
    node = plan.last_step(label)
    if view["cached"]:
        origin = CacheEntry.objects.values_list("run_id", flat=True).get(pk=view["entry"])
        made_by = f"run {origin}" if origin else "a run that has since been deleted"
        if run.rerun_from and not view["attempts"] and _was_kept(run, label, view["entry"]):
            return [("kept", f"Kept from {made_by}: only {_and_what_follows(run.rerun_from)} ran again.")], origin
        return [("reused", f"Reused from {made_by}, which had the same source, parameters and inputs.")], origin
    if not node.pure:
        if not node.reuses_cache:
            return [("effect", "This block acts outside CrowdHub and its cache is off, so it starts afresh.")], None
        text = f"This block is never cached whole: a run reuses its answers and asks for the rest. {ANSWERS_ARE_KEPT}"
        return [("answers", text)], None
    if not node.reuses_cache:
        return [("off", "The cache is off for this block, so it always runs. Turn it on in the editor.")], None
    if run.rerun_from and not reachable([label], plan.parents).isdisjoint(run.rerun_from):
        return [("rerun", f"This is a rerun, in which {_and_what_follows(run.rerun_from)} ran again.")], run.rerun_of_id
    if not view["attempts"]:
        return [("not_run", "The block has not run, so the cache has not been consulted.")], None
    return _against_previous(run, label, view["entry"])


def _was_kept(run: Run, label: str, entry_id: int) -> bool:
    return bool(run.rerun_of and run.rerun_of.steps.filter(label=label, entry_id=entry_id).exists())


def _against_previous(run: Run, label: str, entry_id: int | None) -> tuple[list[Reason], int | None]:
    entries = entries_of(run, label).select_related("run").order_by("-pk")
    earlier = entries.filter(pk__lt=entry_id) if entry_id else entries.exclude(run_id__gte=run.pk)
    same_source = {"run__source": run.source}
    if run.is_rehearsal:
        same_source |= {"run__seed": run.seed, "run__recording": run.recording_id}  # type: ignore[dict-item]
    previous = earlier.filter(**same_source).first() or earlier.first()
    if previous is None:
        return [("first", "The block had never finished before, so there was nothing to reuse.")], None
    if previous.run is None:
        return [("unknown", "No entry matched. The run that made the last one is deleted, so no more is known.")], None
    if reasons := list(_differences(run, label, previous, previous.run)):
        return reasons, previous.run_id
    if entry_id is None or entries.filter(pk=entry_id, key__in=[previous.key, ""]).exists():
        return [("overlap", f"Run {previous.run_id} had not finished this block when it began here.")], previous.run_id
    return [("version", f"The block's type has been updated since run {previous.run_id}.")], previous.run_id


def _differences(run: Run, label: str, previous: CacheEntry, before: Run) -> Iterator[Reason]:
    if before.source_key != run.source_key:
        yield "source", f"Run {before.pk} was {_source(before)} and this one is {_source(run)}. They share nothing."
        return
    now = load_plan(run.graph_id).spec.blocks[label]
    then = load_plan(before.graph_id).spec.blocks[previous.label]
    if now.type != then.type:
        yield "type", f"The block was of type “{then.type}” in run {before.pk}."
    elif names := changed_params(then, now):
        yield "params", f"Parameters changed since run {before.pk}: {_listed(names)}."
        yield from _changed_references(run, before, now, names)
    new = {name: value.hash for name, value in reports.block_inputs(run, label).items()}
    old = {name: value.hash for name, value in reports.block_inputs(before, previous.label).items()}
    # Of an input that retention has removed, it is not known here whether it changed.
    if names := [
        name for name in new | old if REMOVED.hash not in (pair := {new.get(name), old.get(name)}) and len(pair) > 1
    ]:
        if products := [name for name in names if name in (*now.requires, *then.requires)]:
            yield "product", f"Products changed since run {before.pk}: {_listed(products)}."
        if products and before.date != run.date:
            yield "date", f"Each date has its own products: run {before.pk} was for {before.date}, not {run.date}."
        names = [name for name in names if name not in products]
        if names == ["default"] and not now.after:
            yield "input", f"The items changed since run {before.pk}."
        elif names:
            yield "input", f"Inputs changed since run {before.pk}: {_listed(names)}."
    elif list(new) != list(old):
        yield "input", f"The order of the inputs changed since run {before.pk}."
    if previous.former_outputs:
        yield "cleared", f"The output from run {before.pk} was old, and has been removed to save space."
    elif REMOVED.hash in (*new.values(), *old.values()):
        yield "unknown", "An input has been removed to save space, so it cannot be compared."
    elif not previous.key:
        yield "cleared", f"The entry from run {before.pk} has been cleared."


def _changed_references(run: Run, before: Run, block: BlockSpec, names: list[str]) -> Iterator[Reason]:
    """Whether the run's date, or a parameter of the workflow, is what changed these parameters of the block."""
    if not (run.version and block.id):
        return
    rows = run.version.blocks
    # A repeated block's copy has the start of its id, then a suffix.
    written = rows.filter(uid=block.id).first() or rows.filter(uid__startswith=block.id.rpartition("-")[0]).first()
    if written is None:
        return
    used = list(REFERENCE.finditer(repr([written.params.get(name) for name in names])))
    if any(match[6] for match in used):
        used += REFERENCE.finditer(repr(written.options.get("for_each")))
    if before.date != run.date and any(match[1] for match in used):
        yield "date", f"The block uses the run's date, which was {before.date} then and is {run.date} now."
    old, new = (load_plan(each.graph_id).spec.parameters for each in (before, run))
    parameters = dict.fromkeys(match[5] for match in used if match[5])
    if changed := [name for name in parameters if repr(old.get(name)) != repr(new.get(name))]:
        yield "parameter", f"The block uses parameters of the workflow that have other values now: {_listed(changed)}."


def _and_what_follows(labels: list[str]) -> str:
    return f"{_listed(labels)} and what follows {'it' if len(labels) == 1 else 'them'}"


def _full_params(block: BlockSpec) -> dict[str, Any]:
    with suppress(BlockError, ValidationError):
        return dict(build_block(block).params.model_dump(mode="json"))
    return block.params  # its type has gone or changed since the run


def _source(run: Run) -> str:
    recording = f" from recording {run.recording_id[:6]}" if run.recording_id else ""
    return f"{run.source}{recording} with seed {run.seed}" if run.is_rehearsal else "live"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(f"“{name}”" for name in names[:NAMES_SHOWN]) + more
