"""A project's images, audio and video: storing them, finding them by name, and reading them back."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from workflows import media_checks as checks
from workflows.errors import Conflict, Refusal
from workflows.items import add_items, item_rows
from workflows.models import MediaContent, MediaFile, MediaPiece, Project
from workflows.removal import remove_gradually, short_transaction
from workflows.uploads import KEPT_FOR
from workflows.values import as_text

PIECE_BYTES = 2**19
_NAMES_PER_QUERY = 5000


@dataclass
class Receipt:
    added: int = 0
    unchanged: int = 0  # already there, with the same name and content
    skipped: list[dict[str, str]] = field(default_factory=list)  # each with `name` and `reason`


def add_media(*, project: Project, files: Iterable[tuple[str, Path]]) -> Receipt:
    """Stores files and the members of zips, given by name and path. Each is stored whole, or skipped with a reason."""
    remove_unused_content()
    receipt = Receipt()
    with ExitStack() as stack:
        incoming = [each for name, path in files for each in stack.enter_context(checks.files_in(name, path))]
        checks.check_totals(incoming)
        for file in incoming:
            try:
                is_new = _store(project, file)
            except Refusal as refusal:
                receipt.skipped.append({"name": file.name, "reason": str(refusal)})
            else:
                receipt.added += is_new
                receipt.unchanged += not is_new
    return receipt


def media_files(project_id: int) -> QuerySet[MediaFile]:
    return MediaFile.objects.filter(project_id=project_id).select_related("content").defer("content__thumbnail")


def find_media(project_id: int, names: Iterable[str]) -> dict[str, MediaFile]:
    """The file that each cell names, where there is one. Folders may be left out while that leaves no doubt."""
    normal = {name: checks.normal_name(name) for name in names}
    wanted = list(set(normal.values()))
    exact, by_base_name = {}, defaultdict(set)
    for start in range(0, len(wanted), _NAMES_PER_QUERY):
        some = wanted[start : start + _NAMES_PER_QUERY]
        for file in media_files(project_id).filter(Q(name__in=some) | Q(base_name__in=some)).order_by():
            exact[file.name] = file
            by_base_name[file.base_name].add(file)
    found = {name: files.pop() for name, files in by_base_name.items() if len(files) == 1} | exact
    return {name: found[spelling] for name, spelling in normal.items() if spelling in found}


def read_content(content: MediaContent, start: int, stop: int) -> Iterator[bytes]:
    for number in range(start // PIECE_BYTES, (stop - 1) // PIECE_BYTES + 1):
        if (data := content.pieces.filter(number=number).values_list("data", flat=True).first()) is None:
            return  # deleted meanwhile
        yield bytes(data)[max(start - number * PIECE_BYTES, 0) : stop - number * PIECE_BYTES]


def delete_media(*, project: Project, ids: Iterable[int] | None) -> int:
    """`None` deletes every file."""
    if run := project.runs.filter(ended_at=None, source="live").first():
        raise Conflict(f"Run {run.pk} is active, and may be showing these files. Cancel it, or wait for it to end.")
    files = project.media_files.all() if ids is None else project.media_files.filter(pk__in=ids)
    count = files.count()
    remove_gradually(files)
    remove_unused_content()
    return count


def make_items(*, project: Project, column: str = "file") -> int:
    """Adds an item for each file that no item names in that column."""
    project.refresh_from_db()
    names = {as_text(row.get(column)) for row in item_rows(project)} if column in project.item_columns else ()
    named = {file.name for file in find_media(project.pk, names).values()}
    rows = [{column: name} for name in project.media_files.values_list("name", flat=True) if name not in named]
    if not rows:
        return 0
    return add_items(project=project, rows=rows, key=f"media {project.items_revision} {column}"[:200])


def remove_unused_content() -> None:
    is_idle = Q(writing_since=None) | Q(writing_since__lt=timezone.now() - KEPT_FOR)
    unused = MediaContent.objects.filter(is_idle, files=None)
    ids = list(unused.values_list("pk", flat=True))
    for content_id in ids:
        with short_transaction():
            # Without its hash no upload can take it up again.
            if not unused.filter(pk=content_id).update(hash=None):
                continue
            is_gone = _remove_some_pieces(content_id)
        while not is_gone:
            with short_transaction():
                is_gone = _remove_some_pieces(content_id)


def _remove_some_pieces(content_id: int, count: int = 4) -> bool:
    ids = list(MediaPiece.objects.filter(content_id=content_id).values_list("pk", flat=True)[:count])
    MediaPiece.objects.filter(pk__in=ids).delete()
    if len(ids) < count:
        MediaContent.objects.filter(pk=content_id).delete()
    return len(ids) < count


def _store(project: Project, incoming: checks.Incoming) -> bool:
    if incoming.size > checks.FILE_BYTES:
        raise Refusal(f"The file is over {checks.FILE_BYTES // checks.MEGABYTE} MB. Shorten or compress it.")
    with incoming.open() as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        size = file.tell()
        with transaction.atomic():
            if _has_file(project, incoming.name, digest):
                return False
            if _name_content(project, incoming.name, digest):
                return True
        content = _write_pieces(file, size=size, **checks.describe(file))
    with transaction.atomic():
        # Another request may have stored the same bytes or name meanwhile. Ours is then left unused.
        is_first = not MediaContent.objects.filter(hash=digest).exists()
        MediaContent.objects.filter(pk=content.pk).update(writing_since=None, hash=digest if is_first else None)
        return not _has_file(project, incoming.name, digest) and _name_content(project, incoming.name, digest)


def _has_file(project: Project, name: str, digest: str) -> bool:
    stored = project.media_files.filter(name=name).values_list("content__hash", flat=True).first()
    if stored not in (None, digest):
        # Answers are kept by the item as shown, that is by the name, so new content would inherit old answers.
        raise Refusal("A different file already has this name. Rename the new one.")
    return stored is not None


def _name_content(project: Project, name: str, digest: str) -> bool:
    if content_id := MediaContent.objects.filter(hash=digest).values_list("pk", flat=True).first():
        project.media_files.create(name=name, base_name=name.rpartition("/")[2], content_id=content_id)
    return content_id is not None


def _write_pieces(file: IO[bytes], **fields: Any) -> MediaContent:
    file.seek(0)
    pieces = iter(partial(file.read, PIECE_BYTES), b"")
    with transaction.atomic():
        content = MediaContent.objects.create(writing_since=timezone.now(), **fields)
        content.pieces.create(number=0, data=next(pieces))
    for number, data in enumerate(pieces, 1):
        with short_transaction():
            content.pieces.create(number=number, data=data)
    return content
