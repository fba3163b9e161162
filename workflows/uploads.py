"""Rows on their way to becoming items.

SQLite has one writer, and participants' answers wait behind it. So rows are staged in many short transactions, unseen,
and one more switches them all on. A process that dies before that one has changed nothing.
"""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

import orjson
from django.db import connection, transaction
from django.db.models import F
from django.utils import timezone

from workflows import audit
from workflows.errors import Conflict, Refusal
from workflows.models import Item, ItemBatch, Project, Upload
from workflows.removal import short_transaction
from workflows.tables import Table, limits
from workflows.tally import Tally
from workflows.values import Row

BATCH_ROWS = 1000
BATCH_BYTES = 2**19
KEPT_FOR = timedelta(hours=6)
_GONE = "This upload was cancelled or has expired. Upload the file again."


def require_rows(table: Table, name: str) -> None:
    """An empty file is a mistake, and must not replace the items."""
    if not table.row_count:
        raise Refusal(f"{name}: There are no rows. Give it at least one item.")


def stage_table(*, project: Project, table: Table, name: str, key: str = "", uploaded_by: Any = None) -> Upload:
    require_rows(table, name)
    return stage_rows(
        project=project,
        rows=table.rows(),
        name=name[:255],
        key=key,
        uploaded_by=uploaded_by,
        row_count=table.row_count,
        notes=table.notes,
        sheets=table.sheets,
        sheet=table.sheet or "",
        encoding=table.encoding or "",
    )


def stage_rows(*, project: Project, rows: Iterable[Row], **fields: Any) -> Upload:
    remove_leftovers()
    with transaction.atomic():
        upload = Upload.objects.create(project=project, **fields)
    tally, digest = Tally(), hashlib.sha256()
    try:
        for batch, texts in _batches(rows):
            tally.add(Tally.of(batch))
            digest.update(b"".join(texts))
            _store_batch(upload, [text.decode() for text in texts])
        ready = {"state": Upload.State.READY, "tally": tally.stored(), "digest": digest.hexdigest()}
        with transaction.atomic():
            _update(upload, row_count=F("staged_count"), **ready)
            upload.refresh_from_db()
    except Exception:
        discard_upload(upload)
        raise
    return upload


def first_rows(upload: Upload, count: int = 20) -> list[Row]:
    batches = list(upload.batches.order_by("pk").values_list("pk", flat=True)[:count])
    items = Item.objects.filter(batch__in=batches).order_by("batch_id", "pk")
    return [orjson.loads(data) for data in items.values_list("data", flat=True)[:count]]


def column_changes(upload: Upload, project: Project) -> dict[str, list[str]]:
    """How the upload's columns differ from those of the project's items."""
    old, new = Tally(project.item_tally).kinds(), Tally(upload.tally).kinds()
    return {
        "added": [name for name in new if old and name not in old],
        "missing": [name for name in old if new and name not in new],
        "retyped": [name for name in new if name in old and old[name] != new[name] != "empty" != old[name]],
    }


def import_upload(*, upload: Upload, replace: bool = False, items_revision: int | None = None) -> Upload:
    """Makes items of the rows, all at once. Asked again, it changes nothing and gives the same upload."""
    with transaction.atomic():
        project = lock_items(upload.project)
        if not (current := project.uploads.filter(pk=upload.pk).first()):
            raise Conflict(_GONE)
        if current.state == Upload.State.STAGING:
            raise Conflict("The upload's rows are not all stored. Wait for it, or upload the file again.")
        imported = project.uploads.filter(state=Upload.State.IMPORTED)
        earlier = (imported.filter(key=current.key) if current.key else imported.filter(pk=current.pk)).first()
        if earlier is None:
            require_revision(project, items_revision)
            _switch_on(project, current, replace)
            how = "in place of" if replace else "after"
            audit.record(project.pk, "changed", f"Imported items ({current.row_count:,}), {how} any earlier ones")
        elif earlier.digest != current.digest:
            raise Conflict(f"The key “{current.key}” has been used for other rows. Give each import its own key.")
        elif earlier.replaced != replace:
            how = "in place of" if earlier.replaced else "after"
            raise Conflict(f"These rows were already imported, {how} the earlier items. Upload them again to redo it.")
        elif earlier != current:
            current.delete()
    remove_leftovers()
    return earlier or current


def discard_upload(upload: Upload) -> None:
    """Leaves the items of an upload that has been imported."""
    with transaction.atomic():
        Upload.objects.filter(pk=upload.pk).exclude(state=Upload.State.IMPORTED).delete()
    remove_leftovers()


def remove_leftovers() -> None:
    """Removes abandoned uploads and the rows of replaced items, a batch at a time."""
    abandoned = Upload.objects.exclude(state=Upload.State.IMPORTED).filter(touched_at__lt=timezone.now() - KEPT_FOR)
    for upload_id in list(abandoned.values_list("pk", flat=True)):
        with short_transaction():
            abandoned.filter(pk=upload_id).delete()
    unused = ItemBatch.objects.filter(upload=None, added_in=None)
    for batch_id in list(unused.values_list("pk", flat=True)):
        with short_transaction():
            unused.filter(pk=batch_id).delete()


def lock_items(project: Project) -> Project:
    """Starts every change to items, inside its transaction; `save_items` ends it."""
    try:
        project.refresh_from_db(from_queryset=Project.objects.select_for_update())
    except Project.DoesNotExist:
        raise Conflict("The project has been deleted.") from None
    return project


def save_items(project: Project, *, count: int, tally: Tally) -> None:
    """Runs freeze items by their revision, so it rises with every change."""
    project.item_count, project.item_tally, project.item_columns = count, tally.stored(), list(tally.kinds())
    for size, limit, what in ((count, limits.ROWS, "items"), (len(project.item_columns), limits.COLUMNS, "columns")):
        if size > limit:
            raise Refusal(f"A project holds at most {limit:,} {what}. Replace its items, or start another project.")
    project.items_revision += 1
    project.save(update_fields=["item_count", "item_tally", "item_columns", "items_revision"])


def require_revision(project: Project, seen: int | None) -> None:
    if seen is not None and seen != project.items_revision:
        raise Conflict("The items have changed since you last looked. Check them, and try again.")


def switch_off(project: Project) -> None:
    project.item_batches.filter(added_in__isnull=False).update(added_in=None)


def _switch_on(project: Project, upload: Upload, replace: bool) -> None:
    if replace:
        switch_off(project)
    tally = Tally(() if replace else project.item_tally)
    tally.add(Tally(upload.tally))
    save_items(project, count=upload.row_count + (0 if replace else project.item_count), tally=tally)
    upload.batches.update(upload=None, added_in=project.items_revision)
    # Notes quote cells, which should not outlive their items.
    upload.state, upload.replaced, upload.notes = Upload.State.IMPORTED, replace, []
    upload.save()


def _batches(rows: Iterable[Row]) -> Iterator[tuple[list[Row], list[bytes]]]:
    batch, texts, size = [], [], 0
    for row in rows:
        text = orjson.dumps(row)
        batch.append(row)
        texts.append(text)
        size += len(text)
        if len(batch) == BATCH_ROWS or size >= BATCH_BYTES:
            yield batch, texts
            batch, texts, size = [], [], 0
    if batch:
        yield batch, texts


def _store_batch(upload: Upload, texts: list[str]) -> None:
    with transaction.atomic(), connection.cursor() as cursor:
        _update(upload, staged_count=F("staged_count") + len(texts))
        batch = ItemBatch.objects.create(project_id=upload.project_id, upload=upload, count=len(texts))
        # One statement: executemany would wait for the interpreter's lock at every row, while holding the database's.
        values = ",".join([f"({batch.pk:d},%s)"] * len(texts))
        cursor.execute(f"INSERT INTO {Item._meta.db_table} (batch_id, data) VALUES {values}", texts)


def _update(upload: Upload, **fields: Any) -> None:
    if not Upload.objects.filter(pk=upload.pk).update(touched_at=timezone.now(), **fields):
        raise Conflict(_GONE)
