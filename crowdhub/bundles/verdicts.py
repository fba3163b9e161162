"""Whether a bundle's replay gave what was recorded, block by block."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from crowdhub.bundles import versions
from crowdhub.bundles.differences import difference
from crowdhub.bundles.steps import last_steps, rounds_of
from runs.engine.frozen import load_plan
from runs.engine.playback import STANDS_IN
from runs.engine.scripts import Record, script_of
from runs.engine.states import State
from runs.models import Run, Source, Step
from workflows.errors import BlockError, Refusal

BLOCK_VERDICTS = ("identical", "close", "recorded", "skipped", "differs", "failed", "not_run")
SUMMARIES = {
    "identical": "Every block that was computed again gave exactly its recorded output.",
    "close": "The outputs are as recorded, but for rounding in the last digits or the order of keys.",
    "differs": "Some blocks did not give their recorded outputs.",
    "unchecked": "No block could be computed again here, so nothing was checked.",
    "running": "The replay has not ended yet.",
}


def reproduction(run: Run) -> dict[str, Any]:
    run.refresh_from_db()
    if run.source != Source.BUNDLE:
        raise Refusal(f"Run {run.pk} is not the replay of a bundle, so there is no record to compare it with.")
    script, blocks = script_of(run), dict(_blocks(run, ""))
    counts = Counter(block["verdict"] for block in blocks.values())
    if not run.has_ended:
        verdict = "running"
    elif counts["differs"] or counts["failed"] or counts["not_run"]:
        verdict = "differs"
    else:
        verdict = "close" if counts["close"] else "identical" if counts["identical"] else "unchecked"
    summary = SUMMARIES[verdict]
    if counts["recorded"] and verdict in ("identical", "close"):
        summary += f" Blocks taken from the record, and so not checked: {counts['recorded']:,}."
    about = script.about
    return {
        "run": run.pk,
        "project": run.project_id,
        "verdict": verdict,
        "summary": summary,
        "counts": {name: counts[name] for name in BLOCK_VERDICTS},
        "blocks": blocks,
        "bundle": {"source": script.source, "seed": script.seed, "date": run.date.isoformat()}
        | {name: about.get(name) for name in ("version", "made_at", "checksum")},
        "notes": about.get("notes", []),
        "changed_versions": _changed_versions(about),
    }


def _blocks(run: Run, prefix: str) -> Iterator[tuple[str, dict[str, Any]]]:
    records, specs = script_of(run).blocks, load_plan(run.graph_id).spec.blocks
    errors = dict(run.steps.filter(state=State.FAILED).values_list("label", "error"))
    for label, step in last_steps(run).items():
        if error := errors.get(label):
            verdict, detail = "failed", str(BlockError(**error))
        else:
            verdict, detail = _judge(step, records[label])
        place = {"run": run.pk, "label": label, "type": specs[label].type}
        yield prefix + label, {"verdict": verdict, "detail": detail, "rows": step.row_count, **place}
        for number, child in enumerate(rounds_of(run, step), 1):
            yield from _blocks(child, f"{prefix}{label}.{number}.")


def _judge(step: Step, record: Record) -> tuple[str, str]:
    if step.state == State.SKIPPED:
        return ("differs", "It was skipped, and ran when recorded.") if record.outputs else ("skipped", "As recorded.")
    if step.state != State.FINISHED or not step.entry:
        return "not_run", ""
    # A rerun keeps an earlier step's output, but not its progress.
    progresses = step.entry.steps.values_list("progress", flat=True) if step.cached else [step.progress]
    if reason := next((each[STANDS_IN] for each in progresses if each and STANDS_IN in each), None):
        return "recorded", reason
    if not record.outputs:
        return "differs", "It ran, and was skipped when recorded."
    outputs = dict(step.entry.outputs)
    ports = [port for port in {**record.outputs, **outputs} if record.outputs.get(port) != outputs.get(port)]
    found = {port: difference(record.outputs.get(port), outputs.get(port)) for port in ports}
    detail = " ".join(f"Port “{port}”: " * (len(outputs) > 1) + each.words for port, each in found.items())
    return "identical" if not found else "close" if all(d.is_rounding for d in found.values()) else "differs", detail


def _changed_versions(about: dict[str, Any]) -> dict[str, dict[str, str | None]]:
    types = about.get("block_versions", {})
    pairs = [
        ("", about.get("software", {}), versions.software()),
        ("block ", types, versions.block_versions(types)),
    ]
    return {
        prefix + name: {"recorded": version, "here": here.get(name)}
        for prefix, recorded, here in pairs
        for name, version in recorded.items()
        if here.get(name) != version
    }
