"""A workflow's one shared draft. Every write names the revision that it has seen, so none overwrites another unseen."""

import json
from dataclasses import dataclass
from typing import Any

from django.db import transaction

from workflows.drawings import Drawing, document_of, draw
from workflows.errors import Conflict
from workflows.models import Draft, Version, Workflow
from workflows.spec import WorkflowSpec
from workflows.validation import parse_spec
from workflows.versions import save_version, spec_of, with_block_ids


@dataclass(frozen=True)
class Standing:
    """How the draft stands to the saved versions. Version 0 stands for none."""

    revision: int
    version: int
    base: int  # less than `version` where one was saved, say by `crowdhub run`, while the draft had changes
    changed: bool
    saved_by: str


def read_draft(workflow: Workflow) -> tuple[Standing, Drawing]:
    draft, latest = _draft(workflow), workflow.versions.first()
    if draft.drawing:
        drawing = json.loads(draft.drawing)
    else:
        drawing = draw(spec_of(latest)) if latest else {"blocks": [], "notes": []}
    return _standing(draft, latest), drawing


def draft_document(workflow: Workflow) -> dict[str, Any]:
    return document_of(read_draft(workflow)[1], workflow.name)


def write_draft(*, workflow: Workflow, drawing: Drawing, revision: int, base: int, saved_by: Any = None) -> Standing:
    document_of(drawing, workflow.name)
    text = json.dumps(drawing)
    with transaction.atomic():
        draft = _draft(workflow, lock=True)
        # A write whose reply was lost comes again with its old revision.
        if text != draft.drawing or revision == draft.revision:
            _require_revision(draft, revision)
            draft.drawing, draft.revision, draft.base, draft.saved_by = text, revision + 1, base, saved_by
            draft.save()
        return _standing(draft, workflow.versions.first())


def replace_draft(*, workflow: Workflow, spec: WorkflowSpec, revision: int, saved_by: Any = None) -> None:
    """Put a file or an earlier version on the canvas. A block with no id is the one that has, or had, its label."""
    standing, current = read_draft(workflow)
    named = {block.id for block in spec.blocks.values()}
    ids = {block["label"]: block["id"] for block in current["blocks"] if block["id"] not in named}
    blocks = {
        label: block.model_copy(update={"id": block.id or ids.get(label)}) for label, block in spec.blocks.items()
    }
    drawing = draw(with_block_ids(workflow, spec.model_copy(update={"blocks": blocks})))
    write_draft(workflow=workflow, drawing=drawing, revision=revision, base=standing.version, saved_by=saved_by)


def save_draft_as_version(*, workflow: Workflow, revision: int, base: int, saved_by: Any = None) -> Standing:
    """`base` is the latest version that the caller knows of."""
    spec = parse_spec(draft_document(workflow))

    def claim_draft(latest: Version | None) -> None:
        draft = _draft(workflow, lock=True)
        _require_revision(draft, revision)
        if latest and latest.number != base:
            raise Conflict(f"Version {latest.number} was saved meanwhile. Compare it with the draft before you save.")
        Draft.objects.filter(pk=draft.pk).update(drawing="")

    version = save_version(workflow=workflow, spec=spec, saved_by=saved_by, before_saving=claim_draft)
    return Standing(revision, version.number, version.number, changed=False, saved_by=str(saved_by or ""))


def _draft(workflow: Workflow, *, lock: bool = False) -> Draft:
    if lock:
        Workflow.objects.select_for_update().get(pk=workflow.pk)
    return Draft.objects.select_related("saved_by").filter(workflow=workflow).first() or Draft(workflow_id=workflow.pk)


def _standing(draft: Draft, latest: Version | None) -> Standing:
    version, changed = latest.number if latest else 0, bool(draft.drawing)
    return Standing(draft.revision, version, draft.base if changed else version, changed, str(draft.saved_by or ""))


def _require_revision(draft: Draft, revision: int) -> None:
    if revision != draft.revision:
        raise Conflict(f"The draft is at revision {draft.revision}, not {revision}. Read it again before changing it.")
