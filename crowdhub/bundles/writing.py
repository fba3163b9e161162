"""From a finished run to its bundle."""

import hashlib
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO, Any

import orjson
from django.utils import timezone
from django.utils.text import slugify

from crowdhub.bundles import limits, versions
from crowdhub.bundles.manifest import CHECKSUMS, MANIFEST, Manifest, Member, RecordedBlock, RecordedRun
from crowdhub.bundles.steps import last_steps, rounds_of
from crowdhub.bundles.withholding import WITHHELD, Withholder
from runs import reports
from runs.crowd.participation.media import is_on_web
from runs.crowd.rehearsals.recorded import params_of
from runs.crowd.task.base import MEDIA
from runs.engine import store
from runs.engine.execution import Executor
from runs.engine.frozen import load_plan
from runs.engine.machine import port_output
from runs.engine.plan import Plan
from runs.engine.scripts import script_of
from runs.engine.states import ERASED, Outputs, State
from runs.models import Run, Source
from runs.outputs import load_value
from workflows import audit
from workflows.blocks.base import Log
from workflows.errors import BlockError, Refusal
from workflows.media import find_media, read_content
from workflows.values import Value, as_text
from workflows.versions import spec_of


def file_name(run: Run) -> str:
    return f"{slugify(run.workflow.name)[:60] or 'workflow'}-run-{run.pk}.crowdhub.zip"


def require_finished(run: Run) -> None:
    if run.state != State.FINISHED:
        remedy = "Retry or skip what has not finished." if run.has_ended else "Wait for it."
        raise Refusal(f"Only a finished run can be bundled, and run {run.pk} has not finished ({run.state}). {remedy}")


def write_bundle(run: Run, file: IO[bytes], *, with_media: bool = True) -> Manifest:
    """After a refusal the file is of no use."""
    require_finished(run)
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        manifest = _Writer(run, archive).write(with_media)
        members, rows = archive.infolist(), sum(each.rows or 0 for each in manifest.files.values())
    unpacked = sum(member.file_size for member in members)
    limits.require_totals(packed=file.tell(), unpacked=unpacked, members=len(members), rows=rows)
    audit.record(run.project_id, "exported", f"Made a bundle of run {run.pk}")
    return manifest


class _Writer:
    def __init__(self, run: Run, archive: zipfile.ZipFile) -> None:
        self._run, self._archive = run, archive
        self._files: dict[str, Member] = {}
        self._names: dict[str, str] = {}  # by the hash of a value or a media file, each of which is written once
        self._runs, self._rounds = [run], dict[tuple[int, str], list[int]]()
        for each in self._runs:  # which grows
            for label, step in last_steps(each).items():
                children = rounds_of(each, step)
                self._rounds[each.pk, label] = list(range(len(self._runs), len(self._runs) + len(children)))
                self._runs += children
            limits.require_within(len(self._runs), limits.RUNS, "runs and rounds")
        limits.require_within(len(self._rounds), limits.BLOCKS, "blocks")
        self._specs = [load_plan(each.graph_id).spec for each in self._runs]
        saved = {each.workflow_id: each.version for each in reversed(self._runs) if each.version}
        self._written = [spec_of(version).document() for version in reversed(saved.values())]
        self._withholder = Withholder(run, [*self._written, *(spec.document() for spec in self._specs)])

    def write(self, with_media: bool) -> Manifest:
        run = self._run
        runs = [self._recorded(each) for each in self._runs]
        workflows = list(map(self._withholder.document, self._written))
        shown = {cell for each in self._runs for cell in _media_cells(each)}
        media = self._media(shown) if with_media else {}
        source = script_of(run).source if run.source == Source.BUNDLE else str(run.source)
        manifest = Manifest(
            made_at=timezone.now().replace(microsecond=0),
            software=versions.software(),
            block_versions=versions.block_versions(b.type for spec in self._specs for b in spec.blocks.values()),
            source=source,
            seed=run.seed,
            date=run.date,
            notes=list(self._notes(source, shown, with_media)),
            workflows=workflows,
            runs=runs,
            media=media,
            files=self._files,
        )
        text = manifest.model_dump_json(indent=1).encode()
        limits.require_size(len(text), limits.MANIFEST_BYTES, "A bundle's manifest")
        sums = {**self._files, MANIFEST: self._add(MANIFEST, [text])}
        self._add(CHECKSUMS, (f"{member.sha256}  {name}\n".encode() for name, member in sums.items()))
        return manifest

    def _recorded(self, run: Run) -> RecordedRun:
        plan, steps = load_plan(run.graph_id), store.Steps(run.pk)
        steps.load_all()
        outputs, blocks = _outputs(run, plan), {}
        items = self._value(load_value(run.items_id), "items")
        for label, numbers in plan.steps_of.items():
            first, last = steps[numbers[0]], steps[numbers[-1]]
            if last.state == State.SKIPPED:
                by_person = _skipped_by_person(plan, steps, outputs, label)
                blocks[label] = RecordedBlock(state="skipped_by_person" if by_person else "skipped")
                continue
            progress, ports = last.progress or {}, outputs[last.number]
            counters = getattr(plan.types.get(plan.spec.blocks[label].type), "counters", ())
            blocks[label] = RecordedBlock(
                state="finished",
                outputs={port: self._value(each, f"{label} {port}") if each else None for port, each in ports.items()},
                products={
                    product: {name: self._value(load_value(each), name) if each else None for name, each in by.items()}
                    for product, by in (first.bound or {}).items()
                },
                rounds=self._rounds[run.pk, label],
                counters={name: progress[name] for name in counters if name in progress},
            )
        return RecordedRun(graph=self._withholder.document(plan.spec.document()), items=items, blocks=blocks)

    def _value(self, value: Value, title: str) -> str:
        if value.hash == ERASED.hash:
            raise Refusal("Its outputs were erased with a participant's data. Run the workflow again, and bundle that.")
        if value.hash not in self._names:
            limits.require_within(len(value.columns), limits.COLUMNS, "columns in a table")
            stem = slugify(self._withholder.data(orjson.dumps(title)))[:60]
            name = f"data/{len(self._files) + 1:04}-{stem}.{'jsonl' if value.is_table else 'json'}"
            self._files[name] = self._add(name, self._pieces(value), rows=value.row_count)
            self._names[value.hash] = name
        return self._names[value.hash]

    def _pieces(self, value: Value) -> Iterator[bytes]:
        for chunk in value.chunks:
            data = self._withholder.data(chunk)
            piece = b"\n".join(map(orjson.dumps, data if value.is_table else [data])) + b"\n"
            limits.require_size(len(piece), limits.PIECE_BYTES, "A value, or a thousand rows of a table,")
            yield piece

    def _media(self, cells: set[str]) -> dict[str, str]:
        media = {}
        for file in sorted(set(find_media(self._run.project_id, cells).values()), key=lambda file: file.name):
            content = file.content
            if (key := str(content.hash)) not in self._names:
                ending = slugify(PurePosixPath(file.name).suffix)[:10]
                name = self._names[key] = f"media/{len(self._files) + 1:04}.{ending or 'bin'}"
                self._files[name] = self._add(name, read_content(content, 0, content.size))
            media[self._withholder.data(orjson.dumps(file.name))] = self._names[key]
        return media

    def _add(self, name: str, pieces: Iterable[bytes], rows: int | None = None) -> Member:
        checksum, size = hashlib.sha256(), 0
        with self._archive.open(name, "w", force_zip64=True) as member:
            for piece in pieces:
                checksum.update(piece)
                size += member.write(piece)
        return Member(sha256=checksum.hexdigest(), size=size, rows=rows)

    def _notes(self, source: str, shown: set[str], with_media: bool) -> Iterator[str]:
        if WITHHELD in self._withholder.found:
            yield "Secrets, completion codes or return addresses were withheld."
        if ids := len(self._withholder.found - {WITHHELD}):
            yield f"Pseudonyms stand in place of platforms' ids ({ids:,})."
        if source == Source.REPLAYED:
            yield "Workers are named as in the recording, unless a name looked like a platform's id or e-mail address."
        if any(map(is_on_web, shown)):
            yield "Media on the web are named by their addresses, and are not in the bundle."
        if not with_media and not all(map(is_on_web, shown)):
            yield "Uploaded media were left out."


def _outputs(run: Run, plan: Plan) -> dict[int, Outputs]:
    try:
        return Executor(run, plan).with_removed_computed(store.outputs_of(run.pk, range(len(plan.nodes))), Log())
    except BlockError as error:
        raise Refusal(str(error)) from None


def _skipped_by_person(plan: Plan, steps: store.Steps, outputs: dict[int, Outputs], label: str) -> bool:
    """The engine skips only a block that nothing has fed, and such a block feeds no other."""
    first = plan.nodes[plan.steps_of[label][0]]
    if steps[first.number].fed or not first.inputs:
        return True
    return any(
        ports and steps[child].fed and not _brought_anything(plan.nodes[child].inputs, outputs)
        for child, ports in plan.last_step(label).children.items()
    )


def _brought_anything(inputs: list[tuple[str, int, str]], outputs: dict[int, Outputs]) -> bool:
    return any(port_output(outputs.get(parent, {}), port) for _, parent, port in inputs)


def _media_cells(run: Run) -> Iterator[str]:
    blocks = load_plan(run.graph_id).spec.blocks
    for label in (label for label, block in blocks.items() if block.type == "do"):
        task: Any = params_of(label, blocks).task
        if columns := [column for element in task for column, kind in element.cells() if kind in MEDIA]:
            for table in reports.block_inputs(run, label).values():
                yield from (as_text(row.get(column)) for row in table.rows() for column in columns)
