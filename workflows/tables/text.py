"""A text file's lines, whatever its encoding."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TextIO

from workflows.tables.table import Source, quoted

# What spreadsheets and editors save. Rarer encodings would win on short files, and garble them.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "mac-roman"),
    *("cp932", "cp949", "gb18030", "big5hkscs"),
)
_BLOCK = 2**16


def encoding_of(source: Source) -> str:
    import chardet

    with source.path.open("rb") as file:
        # Only bytes outside ASCII tell encodings apart, and the first of them may come late in a large file.
        blocks = enumerate(iter(partial(file.read, _BLOCK), b""))
        file.seek(next((number * _BLOCK for number, block in blocks if not block.isascii()), 0))
        sample = file.read(3 * _BLOCK)
    encoding = chardet.detect(sample, max_bytes=2 * _BLOCK, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise source.refusal("This is not a text file or a workbook. Save the table as CSV UTF-8, Excel or JSON.")
    if not encoding.lower().startswith(("ascii", "utf-8")):
        words = (word for word in re.split(r"[\s,;]", sample.decode(encoding, "ignore")) if not word.isascii())
        example = "".join(f", as in {quoted(word)}" for word in islice(words, 1))
        source.notes.append(f"Read as {encoding} text{example}. If letters look wrong, save the file as UTF-8.")
    return encoding


@contextmanager
def open_text(source: Source, encoding: str, newline: str | None = "") -> Iterator[TextIO]:
    try:
        with source.path.open(encoding=encoding, newline=newline) as file:
            yield file
    except UnicodeError:
        with source.path.open(encoding=encoding, errors="replace") as file:
            line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), None)
        message = f"This is not {encoding} text, as the rest of the file is. Save the whole file as UTF-8."
        raise source.refusal(message, line) from None
