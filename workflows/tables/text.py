"""A text file's lines, whatever its encoding."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import TextIO

from workflows.errors import suggest
from workflows.tables.table import Source, quoted

# What spreadsheets and editors save. Rarer encodings would win on short files, and garble them.
ENCODINGS = {
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows-1252)",
    "mac-roman": "Western European (Mac)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "cp1253": "Greek (Windows-1253)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1256": "Arabic (Windows-1256)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "cp949": "Korean (Windows-949)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "big5hkscs": "Traditional Chinese (Big5)",
}
_GUESSED = ("ascii", "utf-8-sig", "utf-16-le", "utf-16-be", "utf-32", *ENCODINGS)
_BLOCK = 2**16


def encoding_of(source: Source) -> str:
    source.encoding = _checked(source, source.encoding) if source.encoding else _guess(source)
    return source.encoding


def _checked(source: Source, encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise source.refusal(f"There is no encoding {quoted(encoding)}. {suggest(encoding, ENCODINGS)}") from None
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name == "utf-8" else name


def _guess(source: Source) -> str:
    import chardet

    with source.path.open("rb") as file:
        # Only bytes outside ASCII tell encodings apart, and the first of them may come late in a large file.
        blocks = enumerate(iter(partial(file.read, _BLOCK), b""))
        file.seek(next((number * _BLOCK for number, block in blocks if not block.isascii()), 0))
        sample = file.read(3 * _BLOCK)
    guesses = chardet.detect_all(sample, ignore_threshold=True, max_bytes=2 * _BLOCK, include_encodings=_GUESSED)
    # An accent or two fit many encodings about equally well. Windows-1252 is by far the commonest, so it wins those.
    close = (guess for guess in guesses if guess["confidence"] * 1.25 + 0.01 >= guesses[0]["confidence"])
    encoding = next((guess for guess in close if guess["encoding"] == "Windows-1252"), guesses[0])["encoding"]
    if encoding is None:
        raise source.refusal("This is not a text file or a workbook. Save the table as CSV UTF-8, Excel or JSON.")
    if not encoding.lower().startswith(("ascii", "utf-8")):
        words = (word for word in re.split(r"[\s,;]", sample.decode(encoding, "ignore")) if not word.isascii())
        example = "".join(f", as in {quoted(word)}" for word in islice(words, 1))
        source.notes.append(
            f"Read as {encoding} text{example}. If letters look wrong, choose the encoding or save the file as UTF-8."
        )
    return encoding


@contextmanager
def open_text(source: Source, encoding: str, newline: str | None = "") -> Iterator[TextIO]:
    try:
        with source.path.open(encoding=encoding, newline=newline) as file:
            yield file
    except UnicodeError:
        line = None
        with suppress(UnicodeError), source.path.open(encoding=encoding, errors="replace") as file:
            line = next((number for number, text in enumerate(file, 1) if "\ufffd" in text), None)
        message = f"This is not {encoding.removesuffix('-sig')} text. Choose another encoding, or save it all as UTF-8."
        raise source.refusal(message, line) from None
