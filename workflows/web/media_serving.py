"""Sends a stored file to a browser. The caller decides who may have it."""

import re

from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.cache import get_conditional_response
from django.utils.http import content_disposition_header

from workflows.media import read_content
from workflows.models import MediaFile

_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; media-src 'self'; style-src 'unsafe-inline'",
    "Cache-Control": "private, no-cache",
}


def media_response(request: HttpRequest, file: MediaFile) -> HttpResponseBase:
    content, tag = file.content, f'"{file.content.hash}"'
    headers = {**HEADERS, "ETag": tag, "Accept-Ranges": "bytes"}
    blank = HttpResponse(headers=headers)
    if (conditional := get_conditional_response(request, etag=tag, response=blank)) and conditional is not blank:
        return conditional
    wanted = _wanted_range(request, content.size) if request.headers.get("If-Range", tag) == tag else None
    start, stop = wanted or (0, content.size)
    if start >= stop:
        return HttpResponse(status=416, headers={**headers, "Content-Range": f"bytes */{content.size}"})
    if wanted:
        headers["Content-Range"] = f"bytes {start}-{stop - 1}/{content.size}"
    headers["Content-Length"] = str(stop - start)
    headers["Content-Disposition"] = content_disposition_header(False, file.base_name) or "inline"
    pieces = read_content(content, start, stop)
    return StreamingHttpResponse(pieces, content.content_type, status=206 if wanted else 200, headers=headers)


def _wanted_range(request: HttpRequest, size: int) -> tuple[int, int] | None:
    """A malformed range, or several, get the whole file, as HTTP allows."""
    if not (match := _RANGE.fullmatch(request.headers.get("Range", ""))):
        return None
    first, last = match.groups()
    if not first:
        return (max(size - int(last), 0), size) if last else None
    if last and int(last) < int(first):
        return None
    return int(first), min(int(last) + 1, size) if last else size
