"""`backup`, `restore`, `upgrade` and `retention`. Each loads Django only once it runs."""

import os
import secrets
import signal
from pathlib import Path
from typing import Annotated

import typer

from crowdhub.home import home_folder
from crowdhub.startup import open_home
from workflows.errors import Refusal

WITHOUT_THE_KEY = (
    "Without it, no answer is lost, but everybody signs in again, connections' secrets and notification addresses are"
    " entered again, and people from recruiters are not known again when they come back."
)


def backup(
    target: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A new file, or a folder; the home's backups by default.")
    ] = None,
) -> None:
    """Write everything but the secret key to one file, while runs go on."""
    open_home(migrate=False)  # so that it also works before an upgrade
    from django.conf import settings
    from django.template.defaultfilters import filesizeformat

    from crowdhub import schema
    from crowdhub.backups import making
    from workflows import audit

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    file = making.new_name(target) if target is None or target.is_dir() else target
    manifest = making.back_up(file)
    if not schema.lacking(manifest.migrations):
        audit.record(None, "exported", f"Made the backup {file.name}")
    key = "CROWDHUB_SECRET_KEY" if os.environ.get("CROWDHUB_SECRET_KEY") else settings.HOME / "secret_key"
    typer.echo(
        f"Wrote and checked {file} ({filesizeformat(file.stat().st_size)}): {manifest.contents}.\n"
        f"The secret key is not in it. Keep a copy of {key} in another place: a restore asks for it.\n"
        "The backup holds participants' data and is not encrypted."
    )


def restore(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="What `crowdhub backup` wrote.")],
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="The old home's secret_key.")] = None,
    new_key: Annotated[bool, typer.Option("--new-key", help="Go on without it, if it is lost for good.")] = False,
) -> None:
    """Restore a backup into an empty home, with outside effects held."""
    from crowdhub.backups import archive

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        manifest = archive.read_manifest(file)
        store_key = _choose_key(manifest.key_fingerprint, key, may_differ=new_key)
        open_home(migrate=False)
        from django.db import DatabaseError

        from crowdhub.backups import restoring

        try:
            notes = restoring.restore(file, manifest, store_key=store_key)
        except DatabaseError as error:
            raise Refusal(f"The restore failed: {' '.join(str(error).split())}. Mend that, and try again.") from None
    except OSError as error:
        raise Refusal(f"Nothing was restored: {error.filename or file}: {error.strerror or error}.") from None
    typer.echo(f"Restored the backup of {manifest.began_at:%Y-%m-%d %H:%M:%S} UTC: {manifest.contents}.")
    for note in notes:
        typer.echo(note)
    typer.echo(
        "Outside effects are held: nothing is published, paid, sent or scheduled. Make sure that the old server is"
        " stopped, then run `crowdhub hold --release`, which first compares the records with the platforms'."
    )


def upgrade() -> None:
    """Back up and migrate an older version's data. Other commands do so too, when they meet it."""
    open_home()
    from runs.models import Run

    waiting = Run.objects.filter(ended_at=None, parent=None).count()
    typer.echo(f"The database is up to date. Unfinished runs, which `crowdhub serve` carries on: {waiting:,}.")


def retention(
    days: Annotated[int | None, typer.Option(metavar="N", help="Thin out runs once they are this old.")] = None,
    off: Annotated[bool, typer.Option("--off", help="Keep everything, which is the default.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be removed.")] = False,
) -> None:
    """Show or set how long runs keep their events and intermediate outputs."""
    if off and (days is not None or dry_run):
        raise Refusal("--off takes no other option.")
    open_home()
    from runs import housekeeping
    from runs import retention as service

    if dry_run:
        if (days := service.kept_days() if days is None else days) is None:
            raise Refusal("Retention is off. Give --days N to see what it would remove.")
        return typer.echo(f"Would remove {service.thin(days, dry_run=True)}. Nothing was changed.")
    if off or days is not None:
        service.keep_for(days)
    if days is not None:
        typer.echo(f"Removed {service.thin(days)}.")
        housekeeping.remove_unused_outputs()
    return typer.echo(service.describe())


def _choose_key(fingerprint: str, file: Path | None, *, may_differ: bool) -> bool:
    """Before Django starts, which would make a key for a new home. Gives whether the home is to store this one."""
    from workflows.keys import key_fingerprint

    own, from_environment = home_folder() / "secret_key", os.environ.get("CROWDHUB_SECRET_KEY", "").strip()
    present = from_environment or (own.read_text().strip() if own.exists() else "")
    chosen = file.read_text(errors="replace").strip() if file else present
    if not (chosen and key_fingerprint(chosen) == fingerprint) and (file or not may_differ):
        lack = (
            f"{file} is not the backup's secret key"
            if file
            else "The backup needs the secret key that it was made with"
        )
        raise Refusal(
            f"{lack}, so nothing was restored. Give the old home's secret_key file with --key FILE, or set"
            f" CROWDHUB_SECRET_KEY. If the key is lost for good, use --new-key. {WITHOUT_THE_KEY}"
        )
    if from_environment and chosen != from_environment:
        raise Refusal(f"CROWDHUB_SECRET_KEY is set to another key than {file}, and would be used instead. Unset it.")
    if chosen and chosen == present:
        return False
    os.environ["CROWDHUB_SECRET_KEY"] = chosen or secrets.token_urlsafe(50)
    return True
