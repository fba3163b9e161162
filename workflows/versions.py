"""Saving a workflow as a version, and reading one back."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.db import transaction

from workflows import audit
from workflows.errors import Refusal
from workflows.models import Arc, Block, Project, Version, Workflow
from workflows.plugins.authorship import require_unchanged, restricted_labels
from workflows.products import declare_products, refuse_cycles, uses_products
from workflows.spec import WorkflowSpec, split_arc
from workflows.validation import validate

_OWN_COLUMNS = ("name", "description", "blocks", "notes")


class Saved(NamedTuple):
    version: Version
    spec: WorkflowSpec  # as `spec_of` would read it back


def save_workflow(*, project: Project, spec: WorkflowSpec, saved_by: Any = None) -> Version:
    """Save a version of the project's workflow of this name, which is created if it is new."""
    validate(spec)
    refuse_cycles_in(project, [spec])
    return save_checked(project=project, spec=spec, saved_by=saved_by).version


def save_checked(*, project: Project, spec: WorkflowSpec, saved_by: Any = None) -> Saved:
    """The second half of `save_workflow`, for a caller who has made its checks already."""
    workflow, _ = project.workflows.get_or_create(name=spec.name)
    return _save_valid(workflow, spec, saved_by)


def save_version(
    *,
    workflow: Workflow,
    spec: WorkflowSpec,
    saved_by: Any = None,
    before_saving: Callable[[Version | None], None] | None = None,
) -> Version:
    """Gives the latest version instead of a new one where nothing has changed.

    `before_saving` gets the latest version inside the transaction, and may refuse.
    """
    validate(spec)
    return _save_valid(workflow, spec, saved_by, before_saving).version


def _save_valid(
    workflow: Workflow, spec: WorkflowSpec, saved_by: Any, before_saving: Callable[[Version | None], None] | None = None
) -> Saved:
    restricted = restricted_labels(spec, saved_by)
    with transaction.atomic():
        Workflow.objects.select_for_update().get(pk=workflow.pk)
        spec = with_block_ids(workflow, spec)
        document = spec.document()
        latest = workflow.versions.first()
        require_as_saved(spec, restricted, latest)
        if before_saving:
            before_saving(latest)
        if latest and _same(spec_of(latest).document(), document | {"name": workflow.name}):
            declare_products(workflow, spec)
            return Saved(latest, spec)
        version = workflow.versions.create(
            number=latest.number + 1 if latest else 1,
            description=spec.description,
            notes=document.get("notes", []),
            options={key: value for key, value in document.items() if key not in _OWN_COLUMNS},
            saved_by=saved_by,
        )
        blocks = {label: _block_row(version, label, block) for label, block in document["blocks"].items()}
        Block.objects.bulk_create(blocks.values())
        Arc.objects.bulk_create(
            Arc(source_id=blocks[parent].pk, port=port, target_id=blocks[label].pk)
            for label, block in spec.blocks.items()
            for parent, port in map(split_arc, block.after)
        )
        refuse_cycles_in(workflow.project, [spec.model_copy(update={"name": workflow.name})])
        declare_products(workflow, spec)
        audit.record(workflow.project_id, "changed", f"Saved version {version.number} of “{workflow}”", by=saved_by)
        return Saved(version, spec)


def require_as_saved(spec: WorkflowSpec, restricted: Sequence[str], latest: Version | None) -> None:
    if restricted:
        require_unchanged({label: spec.blocks[label] for label in restricted}, spec_of(latest) if latest else None)


def refuse_cycles_in(project: Project | None, specs: Sequence[WorkflowSpec]) -> None:
    """Were these valid workflows saved in the project (None for a new one), in place of those of the same names."""
    if not any(map(uses_products, specs)):
        return
    # Only a workflow that both requires and produces can be part of a cycle.
    links = Workflow.objects.filter(project=project, declarations__produces=True).filter(declarations__produces=False)
    others = links.exclude(name__in=[spec.name for spec in specs]).distinct()
    refuse_cycles([*specs, *(spec_of(latest_version(other)) for other in others)])


def latest_version(workflow: Workflow) -> Version:
    if version := workflow.versions.first():
        return version
    raise Refusal(f"“{workflow.name}” has no saved version yet. Open it in the editor and save it.")


def spec_of(version: Version) -> WorkflowSpec:
    rows = version.blocks.order_by("pk").values_list("label", "uid", "type", "params", "options")
    blocks = {
        label: {"id": uid, "type": type_name, "params": params, "after": [], **options}
        for label, uid, type_name, params, options in rows
    }
    arcs = Arc.objects.filter(target__version=version).order_by("pk")
    for source, port, target in arcs.values_list("source__label", "port", "target__label"):
        blocks[target]["after"].append(f"{source}.{port}" if port else source)
    return WorkflowSpec.model_validate(
        {"name": version.workflow.name, "description": version.description, "blocks": blocks, "notes": version.notes}
        | version.options
    )


def with_block_ids(workflow: Workflow, spec: WorkflowSpec) -> WorkflowSpec:
    """A block with no id is the one that last had its label, so that a file run again finds its answers and cache."""
    ids = {label: block.id for label, block in spec.blocks.items() if block.id}
    taken = set(ids.values())
    for version in workflow.versions.all():
        if len(ids) == len(spec.blocks):
            break
        for label, uid in version.blocks.values_list("label", "uid"):
            if label in spec.blocks and label not in ids and uid not in taken:
                ids[label] = uid
                taken.add(uid)
    blocks = {
        label: block if block.id else block.model_copy(update={"id": ids.get(label) or secrets.token_hex(6)})
        for label, block in spec.blocks.items()
    }
    return spec.model_copy(update={"blocks": blocks})


def _block_row(version: Version, label: str, block: dict[str, Any]) -> Block:
    options = {key: value for key, value in block.items() if key not in ("id", "type", "params", "after")}
    return Block(
        version=version,
        label=label,
        uid=block["id"],
        type=block["type"],
        params=block.get("params", {}),
        options=options,
    )


def _same(first: dict[str, Any], second: dict[str, Any]) -> bool:
    # As text, because == takes 1 for True and overlooks the order of keys, and either can change an output.
    return repr(first) == repr(second)
