"""An input or output as a file."""

import re
from collections.abc import Iterable, Sequence

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from workflows.analysis.images import IMAGE_TYPES, ImageFormat, chart_image, chart_in
from workflows.errors import Refusal
from workflows.tables import CONTENT_TYPES, Format, write_table
from workflows.values import Row, Value

MEDIA_TYPES = CONTENT_TYPES | IMAGE_TYPES
NAME_CHARACTERS = 60  # each may take four of a file name's 255 bytes


def download(value: Value, *, name: str, format: Format | ImageFormat) -> StreamingHttpResponse:
    if format == "svg" or format == "png":
        if (spec := chart_in(value)) is None:
            raise Refusal("This value is not a chart, or is over 4 MB, so it cannot be drawn. Download it as JSON.")
        return _attachment([chart_image(spec, format)], name, format)
    if value.is_table:
        return download_rows(value.rows(), value.columns, name=name, format=format)
    if format != "json":
        raise Refusal("This value is not a table, so it has no rows to write. Download it as JSON.")
    return _attachment([value.text()], name, format)


def download_rows(rows: Iterable[Row], columns: Sequence[str], *, name: str, format: Format) -> StreamingHttpResponse:
    return _attachment(write_table(rows, columns, format), name, format)


def _attachment(pieces: Iterable[bytes], name: str, format: str) -> StreamingHttpResponse:
    stem = re.sub(r"\W+", "-", name)[:NAME_CHARACTERS].strip("-")
    disposition = content_disposition_header(as_attachment=True, filename=f"{stem}.{format}")
    return StreamingHttpResponse(pieces, content_type=MEDIA_TYPES[format], headers={"Content-Disposition": disposition})
