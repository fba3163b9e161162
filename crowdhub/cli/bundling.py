"""Bundles at the terminal."""

import os
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from crowdhub.bundles.importing import import_bundle
from crowdhub.bundles.verdicts import reproduction
from crowdhub.bundles.writing import write_bundle
from crowdhub.cli.reporting import print_json
from crowdhub.cli.run_tables import BLOCKS_LISTED
from crowdhub.cli.running import find_run
from crowdhub.cli.terminal import plain
from crowdhub.cli.waiting import Waiter
from runs import reports
from workflows.errors import Refusal

COLOURS = {"identical": "green", "close": "green", "recorded": "yellow", "differs": "red", "failed": "red"}


def write(number: int, path: Path, *, with_media: bool, force: bool) -> None:
    run = find_run(number)
    if os.path.lexists(path) and not (force and path.is_file()):
        raise Refusal(f"{path} exists. Choose another name{', or add --force' * path.is_file()}.")
    unfinished = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with unfinished.open("xb") as file:
            try:
                manifest = write_bundle(run, file, with_media=with_media)
                file.flush()
                unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"{path} cannot be written: {error.strerror}.") from None
    lines = [f"Wrote {path} ({path.stat().st_size:,} bytes). `crowdhub reproduce` replays it.", *manifest.notes]
    lines.append("Answers are as people gave them: read any free text before you publish it.")
    Console().print(plain("\n".join(lines)), soft_wrap=True)


def reproduce(path: Path, project: str, *, as_json: bool) -> int:
    """Gives the exit code."""
    run = import_bundle(path, project_name=project)
    Waiter([run]).wait(owned=True)
    found = reproduction(run)
    if as_json:
        report = reports.report(run.pk)
        print_json(found | {key: report[key] for key in ("state", "seconds", "outputs")})
    else:
        console, blocks = Console(markup=False, highlight=False), found["blocks"]
        table = Table("Block", "Verdict", "", box=None, pad_edge=False)
        for name, block in blocks.items():
            if len(blocks) <= BLOCKS_LISTED or block["verdict"] not in ("identical", "skipped", "not_run"):
                verdict = Text(block["verdict"].replace("_", " "), COLOURS.get(block["verdict"], ""))
                table.add_row(plain(name), verdict, plain(block["detail"]))
        console.print(table)
        changed = [
            f"{name} was {each['recorded']}, and here is {each['here'] or 'missing'}."
            for name, each in found["changed_versions"].items()
        ]
        last = f"Run {run.pk} in “{run.project.name}”: {found['verdict']}. {found['summary']}"
        console.print(plain("\n".join(["", *found["notes"], *changed, last])), soft_wrap=True)
    return int(found["verdict"] not in ("identical", "close"))
