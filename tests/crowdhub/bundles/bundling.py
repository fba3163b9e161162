"""Making bundles, altering them as a text editor would, and replaying them."""

import hashlib
import io
import json
import tempfile
import zipfile
from pathlib import Path

from crowdhub.bundles.importing import import_bundle
from crowdhub.bundles.verdicts import reproduction
from crowdhub.bundles.writing import write_bundle
from runs.models import Run


def bundle_of(run, **options):
    """Takes a run, or its report."""
    file = io.BytesIO()
    write_bundle(Run.objects.get(pk=run["run"] if isinstance(run, dict) else run.pk), file, **options)
    return file.getvalue()


def imported(content, **options):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(content)
        return import_bundle(Path(file.name), **options)


def replayed(lab, content):
    run = imported(content)
    lab.work()
    return reproduction(run)


def verdicts(found):
    return {name: block["verdict"] for name, block in found["blocks"].items()}


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def manifest_of(content):
    return json.loads(members_of(content)["manifest.json"])


def zipped(members, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in members.items() if isinstance(members, dict) else members:
            archive.writestr(name, data)
    return file.getvalue()


def altered(content, change=None, files=None):
    """With checksums that match. `change` edits the manifest, and `files` gives members their new content."""
    members, manifest = members_of(content) | (files or {}), manifest_of(content)
    for name, data in (files or {}).items():
        manifest["files"].setdefault(name, {}).update(sha256=hashlib.sha256(data).hexdigest(), size=len(data))
    if change:
        change(manifest)
    text = json.dumps(manifest).encode()
    sums = f"{hashlib.sha256(text).hexdigest()}  manifest.json\n"
    return zipped(members | {"manifest.json": text, "SHA256SUMS": sums})
