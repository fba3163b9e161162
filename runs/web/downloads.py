"""An input or output as a file."""

import re

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from workflows.errors import Refusal
from workflows.tables import CONTENT_TYPES, Format, write_table
from workflows.values import Value

NAME_CHARACTERS = 60  # each may take four of a file name's 255 bytes


def download(value: Value, *, name: str, format: Format) -> StreamingHttpResponse:
    if value.is_table:
        pieces = write_table(value.rows(), value.columns, format)
    elif format == "json":
        pieces = iter([value.text()])
    else:
        raise Refusal("This value is not a table, so it has no rows to write. Download it as JSON.")
    stem = re.sub(r"\W+", "-", name)[:NAME_CHARACTERS].strip("-")
    disposition = content_disposition_header(as_attachment=True, filename=f"{stem}.{format}")
    return StreamingHttpResponse(
        pieces, content_type=CONTENT_TYPES[format], headers={"Content-Disposition": disposition}
    )
