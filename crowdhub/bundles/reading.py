"""Reading and checking a whole bundle. Nothing is stored."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from graphlib import CycleError
from pathlib import Path
from typing import Any

import orjson

from crowdhub.bundles import limits
from crowdhub.bundles.archive import Archive, Damaged, open_archive
from crowdhub.bundles.manifest import Manifest, RecordedRun
from runs.engine.plan import Plan
from runs.flow.subworkflow import MAX_DEPTH
from runs.services import YEARS
from workflows import media_checks
from workflows.errors import Refusal
from workflows.expansion import MAX_ARCS
from workflows.spec import MAX_LABEL, WorkflowSpec, split_arc
from workflows.tables.table import quoted
from workflows.validation import InvalidWorkflow, parse_spec
from workflows.values import Value, digest

# These say where and when a block runs, and a replay runs at once on any worker.
_NOT_REPLAYED = {"queue", "start_after", "retries", "retry_delay", "for_each"}


@dataclass(frozen=True)
class Bundle:
    manifest: Manifest
    checksum: str  # of the manifest, which has every other
    graphs: list[WorkflowSpec]  # one for each of the manifest's runs
    values: dict[str, Value]  # by member
    media: dict[str, Path]  # by the file's name in the project


@contextmanager
def read_bundle(path: Path) -> Iterator[Bundle]:
    with open_archive(path) as archive, tempfile.TemporaryDirectory(prefix="crowdhub-") as folder:
        manifest = archive.manifest
        limits.require_within(max(len(manifest.runs), len(manifest.workflows)), limits.RUNS, "runs and rounds")
        limits.require_within(sum(len(run.blocks) for run in manifest.runs), limits.BLOCKS, "blocks")
        limits.require_within(len(manifest.media), limits.MEMBERS, "files")
        if manifest.date.year not in YEARS:
            raise Damaged(f"its date is {manifest.date}")
        graphs = list(map(_graph, manifest.runs))
        _check_rounds(manifest.runs)
        names = dict.fromkeys(name for run in manifest.runs for name in _members(run) if name)
        values = {name: archive.value(name) for name in names}
        if not all(values[run.items].is_table for run in manifest.runs):
            raise Damaged("its items are not a table")
        yield Bundle(manifest, archive.checksum, graphs, values, _media(archive, Path(folder)))


def _graph(run: RecordedRun) -> WorkflowSpec:
    """Only its shape is checked, since its block types need not be installed here."""
    try:
        spec = parse_spec(run.graph)
    except InvalidWorkflow as invalid:
        raise Damaged(f"its workflow cannot be read ({str(invalid)[:300].rstrip('.')})") from None
    if not spec.blocks or spec.blocks.keys() != run.blocks.keys():
        raise Damaged("its record does not have the blocks of its workflow")
    producers = Counter(product for block in spec.blocks.values() for product in block.produces)
    arcs = sum(len(block.after) + sum(producers[name] for name in block.requires) for block in spec.blocks.values())
    limits.require_within(arcs, MAX_ARCS, "arcs in a workflow")
    for label, block in spec.blocks.items():
        if not 0 < len(label) <= MAX_LABEL + 100 or "\0" in label + spec.name:  # a repeated block's has a suffix
            raise Damaged(f"{quoted(label)} in {quoted(spec.name)} cannot be a block's label")
        if any(split_arc(arc)[0] not in spec.blocks for arc in block.after):
            raise Damaged(f"{quoted(label)} comes after a block that is not there")
    blocks: dict[str, Any] = {
        label: block.model_dump(exclude=_NOT_REPLAYED) | {"id": block.id or digest(orjson.dumps(label))}
        for label, block in spec.blocks.items()
    }
    spec = parse_spec(spec.model_dump(exclude={"blocks", "max_running"}) | {"blocks": blocks})
    try:
        Plan(spec)
    except CycleError:
        raise Damaged("its workflow has a cycle") from None
    return spec


def _check_rounds(runs: list[RecordedRun]) -> None:
    """They form a tree, so a replay has no more runs than the bundle."""
    depths = {0: 0}
    for place, run in enumerate(runs):
        if depths.get(place, MAX_DEPTH + 1) > MAX_DEPTH:
            raise Damaged("a round belongs to no block, or is nested too deeply")
        for child in (child for block in run.blocks.values() for child in block.rounds):
            if child in depths or not place < child < len(runs):
                raise Damaged("the rounds of its sub-workflows are out of order")
            depths[child] = depths[place] + 1


def _members(run: RecordedRun) -> Iterator[str | None]:
    yield run.items
    for block in run.blocks.values():
        for by_name in (block.outputs, *block.products.values()):
            yield from by_name.values()


def _media(archive: Archive, folder: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for name, member in archive.manifest.media.items():
        if member not in paths:
            paths[member] = folder / str(len(paths))
            with paths[member].open("w+b") as copy:
                archive.copy(member, copy)
                copy.seek(0)
                if copy.read(2) == b"PK":
                    raise Damaged(f"{member} is a zip, not an image, audio or video")
        try:
            with media_checks.files_in(name, paths[member]):
                pass  # it has checked the name
        except Refusal:
            raise Damaged(f"{quoted(name)} cannot be a media file's name") from None
    return {name: paths[member] for name, member in archive.manifest.media.items()}
