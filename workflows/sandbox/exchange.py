"""The JSON text that goes into a sandbox, and the value that comes out."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

import orjson

from workflows.errors import BlockError
from workflows.sandbox import limits
from workflows.values import Value

_NOT_BRACKETS = bytes(set(range(256)) - set(b'[]{}"'))
_BRACES_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")


def write_input(inputs: Mapping[str, Value]) -> bytes:
    if sum(value.size for value in inputs.values()) > limits.DATA_BYTES:
        raise limits.too_much("input")
    return b"{%b}" % b",".join([b"%b:%b" % (orjson.dumps(name), value.text()) for name, value in inputs.items()])


def read_output(text: bytes) -> Value:
    if len(text) > limits.DATA_BYTES:  # the sandboxes count characters, which may take several bytes each
        raise limits.too_much("output")
    if len(text) > 2 * limits.NESTING and _is_too_deep(text):
        raise limits.too_deep()
    try:
        value = Value.parse(text)
    except BlockError:
        if b"NaN" in text or b"Infinity" in text or b"\\ud" in text:
            Value.of(json.loads(text))  # this parser lets them through, so that the error can say where they are
        raise
    # Keys such as 1 and "1" are written alike, and reading keeps only the last: a colon goes missing.
    if text.count(b":") != sum([chunk.count(b":") for chunk in value.chunks]):
        json.loads(text, object_pairs_hook=_refuse_repeated_keys)
    return value


def _is_too_deep(text: bytes) -> bool:
    marks = text.replace(b"\\\\", b"").replace(b'\\"', b"").translate(_BRACES_AS_BRACKETS, _NOT_BRACKETS)
    brackets = b"".join(marks.replace(b'""', b"").split(b'"')[::2])
    for _ in range(limits.NESTING):
        brackets = brackets.replace(b"[]", b"")  # peels off the innermost level
    return bool(brackets)


def _refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> None:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise BlockError(f"Two keys in the output both become “{key}” in JSON. Give the keys one type.")
