"""A project's items: reading, searching and changing them."""

from array import array
from collections import Counter
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from functools import lru_cache
from itertools import chain, islice

import orjson
from django.db import transaction
from django.db.models import Case, F, QuerySet, When
from django.db.models.expressions import RawSQL

from workflows import audit, uploads
from workflows.errors import Conflict, Refusal
from workflows.models import Item, ItemBatch, Project
from workflows.tables import Format, write_table
from workflows.tally import Tally
from workflows.values import Row, as_text

MAX_DELETED_AT_ONCE = 1000


def add_items(*, project: Project, rows: Iterable[Row], replace: bool = False, key: str = "") -> int:
    """All of the rows or none. Calls with the same `key` add them once."""
    upload = uploads.stage_rows(project=project, rows=rows, key=key)
    upload.project = project  # so that the caller's copy gets the new count and columns
    try:
        return uploads.import_upload(upload=upload, replace=replace).row_count
    except Refusal:
        uploads.discard_upload(upload)
        raise


def live_items(project_id: int) -> QuerySet[Item]:
    items = Item.objects.filter(batch__project_id=project_id, batch__added_in__isnull=False)
    # Django would name the item's copy of the batch's id, and SQLite would then sort instead of following its indexes.
    return items.order_by("batch__added_in", RawSQL(f"{ItemBatch._meta.db_table}.id", ()), "pk")


def item_rows(project: Project) -> Generator[Row, None, None]:
    """One query, so the rows are those of one moment. Until it is finished or closed, its connection stays there."""
    yield from map(orjson.loads, live_items(project.pk).values_list("data", flat=True).iterator())


def download_items(project: Project, format: Format) -> Iterator[bytes]:
    """The file, in pieces. This call itself raises any Refusal, so a response has not begun by then."""
    pieces = _download(project, format)
    next(pieces)
    return pieces


def _download(project: Project, format: Format) -> Iterator[bytes]:
    while True:
        revision = project.items_revision
        with closing(item_rows(project)) as rows:
            first = list(islice(rows, 1))  # fixes the moment, to which the columns must belong too
            project.refresh_from_db()
            if project.items_revision == revision:
                pieces = write_table(chain(first, rows), project.item_columns, format)
                yield b""
                yield from pieces
                return


class ItemList:
    """The items in order, or those with `search` in a cell. Any slice is as quick as the first."""

    def __init__(self, project: Project, search: str = "", column: str | None = None) -> None:
        self._project = project
        self._found: Sequence[int] | None = None
        if search:
            self._found = _search(project.pk, project.created_at, project.items_revision, search.lower(), column)

    def __len__(self) -> int:
        return self._project.item_count if self._found is None else len(self._found)

    def __getitem__(self, span: slice) -> list[Item]:
        if self._found is not None:
            ids = list(self._found[span])
            items = Item.objects.in_bulk(ids)
            return [items[item_id] for item_id in ids if item_id in items]
        batches = self._project.item_batches.filter(added_in__isnull=False).order_by("added_in", "pk")
        wanted, skipped, seen = [], 0, 0
        for batch_id, count in batches.values_list("pk", "count"):
            if seen + count <= span.start:
                skipped += count
            elif seen < span.stop:
                wanted.append(batch_id)
            seen += count
        return list(live_items(self._project.pk).filter(batch__in=wanted)[span.start - skipped : span.stop - skipped])


@lru_cache(maxsize=8)
def _search(project_id: int, created_at: datetime, revision: int, text: str, column: str | None) -> Sequence[int]:
    """The matching ids, kept for the pages that follow. The time and revision only tell the cache what is stale."""
    items = live_items(project_id)
    is_literal = orjson.dumps(text).decode() == f'"{text}"'  # spelt the same in JSON, so most rows need no decoding
    if is_literal and text.isascii():  # SQLite ignores case for ASCII alone
        items = items.filter(data__icontains=text)
    found = array("q")
    for item_id, data in items.values_list("pk", "data").iterator():
        if not is_literal or text in data.lower():
            row = orjson.loads(data)
            cells = row.values() if column is None else [row.get(column)]
            if any(text in as_text(cell).lower() for cell in cells):
                found.append(item_id)
    return found


@transaction.atomic
def edit_item(*, project: Project, item_id: int, revision: int, cells: Row, remove: Collection[str] = ()) -> Item:
    """Sets `cells` and leaves the others as they are. `revision` is the item's, as its editor saw it."""
    uploads.lock_items(project)
    if not (item := live_items(project.pk).filter(pk=item_id).first()):
        raise Conflict("Somebody has deleted or replaced this item.")
    if item.revision != revision:
        raise Conflict("Somebody else changed this item while you were editing it. Check their change, and save again.")
    before = orjson.loads(item.data)
    after = {name: cell for name, cell in (before | cells).items() if name not in remove}
    if not after:
        raise Refusal("An item needs at least one column. Delete the item instead.")
    if (data := orjson.dumps(after).decode()) != item.data:
        item.data, item.revision = data, item.revision + 1
        item.save(update_fields=["data", "revision"])
        audit.record(project.pk, "changed", f"Edited item {item.pk}")
        tally = Tally(project.item_tally)
        tally.add(Tally.of([after]))
        tally.subtract(Tally.of([before]))
        uploads.save_items(project, count=project.item_count, tally=tally)
    return item


def delete_items(*, project: Project, ids: Collection[int]) -> int:
    if len(ids) > MAX_DELETED_AT_ONCE:
        raise Refusal(f"At most {MAX_DELETED_AT_ONCE:,} items are deleted at once. Choose fewer, or delete them all.")
    with transaction.atomic():
        uploads.lock_items(project)
        # By id alone, which keeps the database from walking through the project's batches.
        fields = ("pk", "batch_id", "data", "batch__project_id", "batch__added_in")
        found = Item.objects.filter(pk__in=ids).values_list(*fields)
        items = [item for item in found if item[3] == project.pk and item[4] is not None]
        if not items:
            return 0
        Item.objects.filter(pk__in=[item[0] for item in items]).delete()
        losses = Counter(item[1] for item in items)
        by_loss = [When(pk__in=[pk for pk in losses if losses[pk] == n], then=n) for n in set(losses.values())]
        project.item_batches.filter(pk__in=list(losses)).update(count=F("count") - Case(*by_loss))
        project.item_batches.filter(pk__in=list(losses), count=0).update(added_in=None)
        tally = Tally(project.item_tally)
        tally.subtract(Tally.of([orjson.loads(item[2]) for item in items]))
        uploads.save_items(project, count=project.item_count - len(items), tally=tally)
        audit.record(project.pk, "changed", f"Deleted {len(items):,} of the items")
    return len(items)


def delete_all_items(*, project: Project, items_revision: int | None = None) -> int:
    with transaction.atomic():
        count = uploads.lock_items(project).item_count
        uploads.require_revision(project, items_revision)
        uploads.switch_off(project)
        uploads.save_items(project, count=0, tally=Tally())
        audit.record(project.pk, "changed", f"Deleted all the items ({count:,})")
    uploads.remove_leftovers()
    return count
