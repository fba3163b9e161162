"""The images, audio and video that participants see."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponseBase
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.views.decorators.http import require_safe

from runs.crowd.task.base import MEDIA, Part, Shown
from workflows.media import find_media, media_files
from workflows.web.media_serving import media_response

_WEB_ADDRESS = re.compile(r"https?://[^\s/]", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Medium:
    address: str
    kind: str = ""  # image, audio or video; unknown for a file on the web


def locate(project_id: int, cells: Iterable[str]) -> dict[str, Medium]:
    """Where browsers get each cell's file, for the cells that name one."""
    cells = set(cells)
    located = {cell: Medium(cell.strip()) for cell in cells if is_on_web(cell)}
    for cell, file in find_media(project_id, cells - located.keys()).items():
        # By content: a file's name often gives its label away, and so does its number in a sorted upload.
        content = str(file.content.hash)
        address = reverse("task-media", args=[project_id, content, _signature(project_id, content)])
        located[cell] = Medium(address, file.content.kind)
    return located


def media_cells(elements: Sequence[Part], shown_rows: Iterable[Shown]) -> Iterator[tuple[str, str]]:
    """Each cell that should name a file, with the kind of file."""
    if wanted := [(column, kind) for element in elements for column, kind in element.cells() if kind in MEDIA]:
        yield from ((row[column], kind) for row in shown_rows for column, kind in wanted)


def missing_media(elements: Sequence[Part], shown_rows: Iterable[Shown], project_id: int) -> list[str]:
    """The cells that name neither a web address nor an uploaded file of the right kind, each once.

    An empty cell is listed as “(empty)”: people would be paid to judge nothing.
    """
    wanted = dict.fromkeys(pair for pair in media_cells(elements, shown_rows) if not is_on_web(pair[0]))
    kinds = {cell: file.content.kind for cell, file in find_media(project_id, {cell for cell, _ in wanted}).items()}
    # An MP4 or WebM file may hold sound alone.
    missing = (cell for cell, kind in wanted if kinds.get(cell) not in (kind, "video" if kind == "audio" else kind))
    return list(dict.fromkeys(cell if cell.strip() else "(empty)" for cell in missing))


@login_not_required
@require_safe
def serve(request: HttpRequest, project_id: int, content: str, signature: str) -> HttpResponseBase:
    if not constant_time_compare(signature, _signature(project_id, content)):
        raise Http404
    if (file := media_files(project_id).filter(content__hash=content).order_by("pk").first()) is None:
        raise Http404
    response = media_response(request, file)
    response["Content-Disposition"] = "inline"
    response["Cache-Control"] = "private, max-age=3600"
    return response


def _signature(project_id: int, content: str) -> str:
    return salted_hmac("task media", f"{project_id} {content}", algorithm="sha256").hexdigest()[:32]


def is_on_web(cell: str) -> bool:
    return _WEB_ADDRESS.match(cell.strip()) is not None
