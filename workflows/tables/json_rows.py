"""JSON and JSON Lines files, decoded one row at a time.

The standard decoder is used because it alone can report a repeated key and keeps a long integer's digits.
"""

import json
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

import orjson

from workflows.errors import Refusal
from workflows.tables import limits
from workflows.tables.table import Source, Spool, Table, quoted
from workflows.tables.text import encoding_of, open_text
from workflows.values import INTEGERS, Row

_BLOCK = 2**18
_LOOKAHEAD = 64  # a token this close to the buffer's end may have been cut off by it
_NOT_SPACE = re.compile(r"[^ \t\r\n]")
_LIST_OF_OBJECTS = re.compile(r"\[\s*\{")
_SHAPE = 'Give a list of objects, such as [{"text": "…"}], or one object on each line of a .jsonl file.'
_TOO_DEEP = f"Values are nested more than {limits.NESTING} deep. Flatten them."


class _BadValue(Exception):
    pass


def _object(pairs: list[tuple[str, Any]]) -> Row:
    row = dict(pairs)
    if len(row) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise _BadValue(f"The key {quoted(key)} appears twice in one object. Rename or delete one of them.")
    return row


def _integer(text: str) -> int:
    if len(text) > 20 or (number := int(text)) not in INTEGERS:
        raise _BadValue(f"The integer {quoted(text)} is over 64 bits. Put it in quotes, to keep it as text.")
    return number


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise _BadValue(f"{quoted(text)} is not a number that JSON can hold. Write null, or put it in quotes.")
    return number


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_int=_integer, parse_float=_finite, parse_constant=_finite)


class _Scanner:
    """Walks through a file's values, holding little more than one of them."""

    def __init__(self, source: Source, file: TextIO) -> None:
        self.source, self._file = source, file
        self._text, self._at, self._start, self._first_line = "", 0, 0, 1

    def refusal(self, message: str, at: int | None = None) -> Refusal:
        """Points at the value last read, unless told where."""
        line = self._first_line + self._text.count("\n", 0, self._start if at is None else at)
        return self.source.refusal(message, line)

    def peek(self) -> str:
        """The next character that is not white space; "" at the end."""
        while not (found := _NOT_SPACE.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._read_more():
                return ""
        self._at = self._start = found.start()
        return found[0]

    def take(self, expected: str) -> str:
        found = self.peek()
        if not found or found not in expected:
            wanted = " or ".join(map(quoted, expected))
            instead = f"found {quoted(found)}. Correct the JSON" if found else "the file ends. Save or copy it again"
            raise self.refusal(f"Expected {wanted}, but {instead}.")
        self._at += 1
        return found

    def at_list_of_objects(self) -> bool:
        if self.peek() == "[" and len(self._text) - self._at < _BLOCK // 2:
            self._read_more()
        return _LIST_OF_OBJECTS.match(self._text, self._at) is not None

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = _DECODER.raw_decode(self._text, self._at)
            except json.JSONDecodeError as error:
                may_be_cut = error.pos > len(self._text) - _LOOKAHEAD or error.msg.startswith("Unterminated")
                if may_be_cut and self._read_more():
                    continue
                cause = error.msg.removesuffix(" at").removesuffix(" starting")
                near = quoted(self._text[max(error.pos - 20, self._at) : error.pos + 20])
                raise self.refusal(f"This is not valid JSON: {cause}, near {near}. Correct it.", error.pos) from None
            except _BadValue as error:
                raise self.refusal(str(error)) from None
            except RecursionError:
                raise self.refusal(_TOO_DEEP) from None
            if end < len(self._text) - _LOOKAHEAD or not self._read_more():
                self._at = end
                return value

    def items(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each item of a list or object, for the caller to read it."""
        self.take(opening)
        while self.peek() != closing:
            yield
            if self.take("," + closing) == closing:
                return
        self.take(closing)

    def list_values(self) -> Iterator[Any]:
        return (self.value() for _ in self.items("[", "]"))

    def line_values(self) -> Iterator[Any]:
        while self.peek():
            yield self.value()

    def _read_more(self) -> bool:
        pending = len(self._text) - self._at
        if pending > limits.ROW_CHARACTERS:
            raise self.refusal(f"A value has over {limits.ROW_CHARACTERS:,} characters. Shorten it.")
        if more := self._file.read(max(_BLOCK, pending)):
            self._first_line += self._text.count("\n", 0, self._at)
            self._text, self._at, self._start = self._text[self._at :] + more, 0, 0
        return bool(more)


def read_json(source: Source, *, one_per_line: bool) -> Table:
    with open_text(source, encoding_of(source), newline=None) as file:
        scanner = _Scanner(source, file)
        first = scanner.peek()
        if not first:
            raise source.refusal(f"The file is empty. {_SHAPE}")
        if first == "[":
            table = _table(scanner, scanner.list_values())
            if scanner.peek():
                raise scanner.refusal(f"There is more after the end of the list. {_SHAPE}")
            return table
        if first == "{" and not one_per_line:
            lists = _lists_in_object(scanner)
            if not scanner.peek():
                return _only_list(source, lists)
            file.seek(0)  # a second object follows: JSON Lines, named .json
            scanner = _Scanner(source, file)
        return _table(scanner, scanner.line_values())


def _lists_in_object(scanner: _Scanner) -> list[tuple[str, Table | None]]:
    """The first list of objects, read, and the keys of any others."""
    lists: list[tuple[str, Table | None]] = []
    for _ in scanner.items("{", "}"):
        if scanner.peek() != '"':
            scanner.take('"')
        key = scanner.value()
        scanner.take(":")
        if scanner.at_list_of_objects() and not lists:
            lists.append((key, _table(scanner, scanner.list_values())))
        elif isinstance(value := scanner.value(), list) and value and isinstance(value[0], dict):
            lists.append((key, None))
    return lists


def _only_list(source: Source, lists: list[tuple[str, Table | None]]) -> Table:
    if len(lists) > 1:
        keys = ", ".join(quoted(key) for key, _ in lists[:10])
        raise source.refusal(f"The file holds several lists of objects ({keys}). Save the one you want by itself.")
    if not lists or not (table := lists[0][1]):
        raise source.refusal(f"The file holds one object, with no list of objects in it. {_SHAPE}")
    source.notes.append(f"Read the list under {quoted(lists[0][0])}, and nothing else in the file.")
    return table


def _table(scanner: _Scanner, values: Iterator[Any]) -> Table:
    spool, count, size = Spool(), 0, 0
    columns: Row = {}
    batch: list[bytes] = []
    for row in values:
        text = _checked_text(scanner, row)
        if not row.keys() <= columns.keys():
            columns.update(dict.fromkeys(row))
        batch.append(text)
        count, size = count + 1, size + len(text)
        if size > _BLOCK:
            scanner.source.check_size(count, len(columns))
            spool.add(b"[%b]" % b",".join(batch))
            batch, size = [], 0
    scanner.source.check_size(count, len(columns))
    spool.add(b"[%b]" % b",".join(batch))

    def rows() -> Iterator[Row]:
        for text in spool:
            yield from orjson.loads(text)

    return Table(list(columns), count, rows, scanner.source.notes, [])


def _checked_text(scanner: _Scanner, row: Any) -> bytes:
    if not isinstance(row, dict):
        raise scanner.refusal(f"{quoted(json.dumps(row))} is not an object. {_SHAPE}")
    try:
        text = orjson.dumps(row)
    except orjson.JSONEncodeError:
        half = "The text holds half of a character (a lone surrogate, such as \\ud83d). Complete or delete it."
        raise scanner.refusal(_TOO_DEEP if _is_too_deep(row) else half) from None
    if len(text) > 2 * limits.NESTING and text.count(b"[") + text.count(b"{") > limits.NESTING and _is_too_deep(row):
        raise scanner.refusal(_TOO_DEEP)
    if len(text) > limits.CELL_CHARACTERS and any(len(str(cell)) > limits.CELL_CHARACTERS for cell in row.values()):
        raise scanner.refusal(f"A value has over {limits.CELL_CHARACTERS:,} characters. Shorten it.")
    return text


def _is_too_deep(row: Row) -> bool:
    level: list[Any] = [row]
    for _ in range(limits.NESTING):
        children = (child for part in level for child in (part.values() if isinstance(part, dict) else part))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)
