"""From a bundle to a new project, with a run that replays it."""

from collections.abc import Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import orjson
from django.core.exceptions import PermissionDenied
from django.db import transaction

from crowdhub.bundles.manifest import RecordedBlock
from crowdhub.bundles.reading import Bundle, read_bundle
from crowdhub.bundles.withholding import WITHHELD
from runs.engine.playback import skip_as_recorded
from runs.engine.scripts import Record, Script
from runs.models import CacheEntry, Run
from runs.outputs import save_value
from runs.services import launch
from workflows import audit, projects
from workflows.access import is_trusted
from workflows.blocks.registry import block_types
from workflows.errors import Refusal
from workflows.items import add_items
from workflows.media import add_media
from workflows.models import Project, Workflow
from workflows.plugins.catalogue import traits_of, usable_type
from workflows.spec import BlockSpec
from workflows.validation import parse_spec
from workflows.values import Value, batches
from workflows.versions import save_version

MAX_NAME = 200
OPEN_FILES = 100


def require_may_import(user: Any) -> None:
    if not is_trusted(user):
        raise PermissionDenied("A bundle becomes a project, and on this server only staff create projects.")


def import_bundle(path: Path, *, user: Any = None, project_name: str = "") -> Run:
    """Gives the replay, which workers have yet to run. `user` is None at the command line."""
    if user:
        require_may_import(user)
    if len(project_name := project_name.strip()) > MAX_NAME:
        raise Refusal(f"A project's name has at most {MAX_NAME} characters.")
    with read_bundle(path) as bundle:
        project = _new_project(project_name, bundle, user)
        try:
            return _fill(project, bundle, user)
        except BaseException:
            project.runs.all().delete()
            projects.delete_project(project=project, typed_name=project.name)
            raise


@transaction.atomic
def _new_project(name: str, bundle: Bundle, user: Any) -> Project:
    stem = bundle.graphs[0].name[: MAX_NAME - 20]
    names = (f"{stem} (bundle{f' {number}' * (number > 1)})" for number in count(1))
    name = name or next(each for each in names if not Project.objects.filter(name=each).exists())
    description = f"From a bundle of a {bundle.manifest.source} run for {bundle.manifest.date}."
    if user:
        project = projects.create_project(name=name, owner=user, description=description)
    elif Project.objects.filter(name=name).exists():
        raise Refusal(f"A bundle becomes a new project, and the name “{name}” is taken. Choose another.")
    else:
        project = Project.objects.create(name=name, description=description)
    # A stranger's workflow gets none of the server's keys until an administrator says so.
    Project.objects.filter(pk=project.pk).update(uses_site_connections=False)
    audit.record(project.pk, "changed", f"Imported the bundle {bundle.checksum[:16]}", by=user)
    return project


def _fill(project: Project, bundle: Bundle, user: Any) -> Run:
    manifest = bundle.manifest
    names = dict.fromkeys(graph.name for graph in bundle.graphs)
    workflows = {name: project.workflows.create(name=name) for name in names}
    notes = [*manifest.notes, *_save_workflows(bundle, workflows, user), *_add_items_and_media(project, bundle)]
    hashes = {name: save_value(value) for name, value in bundle.values.items()}
    about = manifest.model_dump(mode="json", include={"made_at", "software", "block_versions", "version"})
    scripts: dict[int, str] = {}
    held = set(hashes.values())
    for place in reversed(range(len(manifest.runs))):  # rounds before the runs that they belong to
        recorded, graph = manifest.runs[place], bundle.graphs[place]
        plugins = traits_of(block.type for block in graph.blocks.values())
        workflow = workflows[graph.name]
        script = Script(
            workflow_id=workflow.pk,
            version_id=workflow.versions.values_list("pk", flat=True).first(),
            graph=save_value(Value.of(graph.document() | {"plugins": plugins})),
            items=hashes[recorded.items],
            source=manifest.source,
            seed=manifest.seed,
            blocks={name: _record(each, graph.blocks[name], hashes, scripts) for name, each in recorded.blocks.items()},
            about={} if place else about | {"checksum": bundle.checksum, "notes": notes},
        )
        scripts[place] = save_value(Value.of(script.model_dump(mode="json")))
        held |= {scripts[place], script.graph}
    run = script.new_run(scripts[0], project=project, date=manifest.date, started_by=user)
    with transaction.atomic():
        for value in bundle.values.values():
            save_value(value)  # finds nothing to do, unless a long import has outlasted housekeeping's grace
        launch([run], before_beginning=skip_as_recorded)
        # Housekeeping keeps what a cache entry names. With no key, this one is never reused.
        outputs = [(f"value {number}", value_hash) for number, value_hash in enumerate(sorted(held), 1)]
        CacheEntry.objects.create(workflow=workflow, run=run, block_uid="bundle", label="Bundle", outputs=outputs)
    return run


def _record(recorded: RecordedBlock, block: BlockSpec, hashes: Mapping[str, str], scripts: Mapping[int, str]) -> Record:
    def stored(members: Mapping[str, str | None]) -> dict[str, str | None]:
        return {name: hashes[member] if member else None for name, member in members.items()}

    return Record(
        outputs=stored(recorded.outputs),
        products={product: stored(parts) for product, parts in recorded.products.items()},
        rounds=[scripts[place] for place in recorded.rounds],
        skipped_by_person=recorded.state == "skipped_by_person",
        has_withheld=WITHHELD.encode() in orjson.dumps(block.params),
    )


def _save_workflows(bundle: Bundle, workflows: Mapping[str, Workflow], user: Any) -> Iterator[str]:
    """So that they can be edited and run afresh. The replay needs none of them. Gives notes."""
    written = {str(document.get("name")): document for document in bundle.manifest.workflows}
    for name, workflow in workflows.items():
        try:
            if name not in written:
                raise Refusal("The run was of a draft.")
            if rb"\u0000" in orjson.dumps(written[name]):
                raise Refusal("It holds a NUL character.")
            spec = parse_spec(written[name])
            for kind in {block.type for block in spec.blocks.values()}:
                if (found := block_types().get(kind) or usable_type(kind)) and found.needs_administrator:
                    raise Refusal(f"It has a {kind} block, which only an administrator may write.")
            save_version(workflow=workflow, spec=spec, saved_by=user)
        except Refusal as refusal:
            yield f"“{name}” is replayed, but was not saved for editing. {str(refusal)[:300]}"


def _add_items_and_media(project: Project, bundle: Bundle) -> Iterator[str]:
    """The replay needs neither. Gives notes."""
    items = bundle.values[bundle.manifest.runs[0].items]
    try:
        if items.row_count:
            add_items(project=project, rows=items.rows())
    except Refusal as refusal:
        yield f"The items are in the run, but were not added to the project. {refusal}"
    skipped = []
    for files in batches(bundle.media.items(), OPEN_FILES):
        try:
            skipped += add_media(project=project, files=files).skipped
        except Refusal as refusal:
            skipped += [{"name": name, "reason": str(refusal)} for name, _ in files]
    if skipped:
        yield f"Some media were not stored ({len(skipped):,}). {skipped[0]['name']}: {skipped[0]['reason']}"
