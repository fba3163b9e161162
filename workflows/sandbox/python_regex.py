"""Respells a regular expression so that Monty's engine finds what CPython's would.

The two disagree on classes (\\w, \\s), case, `$`, flags and replacement templates. CPython parses the pattern here,
and it is written out again with none of those left. No user's pattern is matched in this process, where it could
not be stopped.
"""

import re
import sys
from functools import cache, lru_cache
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any

PATTERN_CHARACTERS = 50_000
SPELLED_CHARACTERS = 1_000_000
CLASS_PARTS = 300  # in classes that must be tried on all of Unicode
FLAGS = re.IGNORECASE | re.MULTILINE | re.DOTALL | re.UNICODE | re.VERBOSE | re.ASCII
SURROGATES = range(0xD800, 0xE000)
REPEAT_SUFFIXES = {"MAX_REPEAT": "", "MIN_REPEAT": "?", "POSSESSIVE_REPEAT": "+"}


def read_pattern(pattern: str, flags: int) -> tuple[int, int, dict[str, int], bool]:
    """Its flags, group count and group names, and whether the engines agree on the matches after the first."""
    tree = _parse(pattern, flags)
    shortest, longest = tree.getwidth()
    return tree.state.flags, tree.state.groups - 1, tree.state.groupdict, shortest > 0 or longest == 0


def spell_pattern(pattern: str, flags: int, ascii_text: bool) -> str:
    tree = _parse(pattern, flags)
    return _Speller(tree.state.groupdict, ascii_text).sequence(tree, tree.state.flags)


def spell_template(pattern: str, flags: int, template: str) -> str:
    """Expands the template on a match whose groups each hold a marker. Surrogates serve: no text of Monty's has one."""
    state = _parse(pattern, flags).state
    if state.groups > len(SURROGATES) or len(template) > PATTERN_CHARACTERS:
        raise NotImplementedError("The replacement is too long for a lambda. Give a function that returns it.")
    names = {number: f"?P<{name}>" for name, number in state.groupdict.items()}
    markers = "".join(map(chr, SURROGATES[: state.groups]))
    groups = "".join(f"({names.get(number, '')}.)" for number in range(1, state.groups))
    match = re.match(f".(?={groups})", markers)
    assert match
    references = {ord(marker): f"\\g<{number}>" for number, marker in enumerate(markers)}
    return match.expand(template).translate({ord("\\"): "\\\\", **references})


def _parse(pattern: str, flags: int) -> Any:
    if not isinstance(pattern, str) or len(pattern) > PATTERN_CHARACTERS or flags & ~FLAGS.value:
        raise NotImplementedError(
            f"A lambda's pattern must be text of at most {PATTERN_CHARACTERS:,} characters, with flags from `re`."
        )
    return _parser.parse(pattern, flags)


class _Speller:
    def __init__(self, names: dict[str, int], ascii_text: bool) -> None:
        self.names = {number: f"?P<{name}>" for name, number in names.items()}
        self.ascii_text = ascii_text
        self.class_parts: dict[tuple[Any, ...], int] = {}
        self.spelled = 0

    def sequence(self, items: Any, flags: int) -> str:
        return "".join([self.item(operation, value, flags) for operation, value in items])

    def item(self, operation: Any, value: Any, flags: int) -> str:
        match operation.name:
            case "LITERAL" if not (flags & re.IGNORECASE and chr(value).lower() != chr(value).upper()):
                return _escape(value)
            case "ANY":
                return "(?s:.)" if flags & re.DOTALL else "."
            case "IN" if not flags & re.IGNORECASE and (listed := _spell_listed(value)):
                return listed
            case "LITERAL" | "NOT_LITERAL" | "IN":
                return self.characters(operation, tuple(value) if isinstance(value, list) else value, flags)
            case "AT":
                return self.anchor(value.name, flags)
            case "BRANCH":
                return f"(?:{'|'.join(self.sequence(branch, flags) for branch in value[1])})"
            case "SUBPATTERN":
                number, added, removed, body = value
                if added & (re.ASCII | re.UNICODE):
                    flags &= ~(re.ASCII | re.UNICODE).value
                opening = self.names.get(number, "") if number else "?:"
                return f"({opening}{self.sequence(body, (flags | added) & ~removed)})"
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT" if value[1] == 1 or value[2].getwidth()[0]:
                least, most, body = value
                bounds = f"{least},{'' if most == _parser.MAXREPEAT else most}"
                return f"(?:{self.sequence(body, flags)}){{{bounds}}}{REPEAT_SUFFIXES[operation.name]}"
            case "ASSERT" | "ASSERT_NOT":
                opening = ("<" if value[0] < 0 else "") + ("=" if operation.name == "ASSERT" else "!")
                return f"(?{opening}{self.sequence(value[1], flags)})"
            case "ATOMIC_GROUP":
                return f"(?>{self.sequence(value, flags)})"
            case "GROUPREF" if self.ascii_text or not flags & re.IGNORECASE:
                reference = f"(?P={self.names[value][3:-1]})" if value in self.names else f"\\{value}"
                return f"(?{'i' if flags & re.IGNORECASE else ''}:{reference})"
        raise NotImplementedError(
            "A lambda's pattern cannot repeat a part that may be empty, as (a*)* does, hold a condition, "
            "or refer back to a group while ignoring case. Simplify the pattern."
        )

    def anchor(self, name: str, flags: int) -> str:
        match name:
            case "AT_BEGINNING" if flags & re.MULTILINE:
                return "(?m:^)"
            case "AT_END":
                return "(?m:$)" if flags & re.MULTILINE else r"(?=\n?\Z)"
            case "AT_BEGINNING" | "AT_BEGINNING_STRING":
                return r"\A"
            case "AT_END_STRING":
                return r"\Z"
        if self.ascii_text:
            return r"\b" if name == "AT_BOUNDARY" else r"\B"
        word = self.sequence(_parser.parse(r"\w"), flags & ~re.IGNORECASE.value)
        after_word, after_other = ("!", "=") if name == "AT_BOUNDARY" else ("=", "!")
        self.spelled += 3 * len(word)
        return f"(?:(?<={word})(?{after_word}{word})|(?<!{word})(?{after_other}{word}))"

    def characters(self, operation: Any, value: Any, flags: int) -> str:
        key = (operation, value, flags, self.ascii_text)
        self.class_parts[key] = len(value) if isinstance(value, tuple) else 1
        if sum(self.class_parts.values()) > CLASS_PARTS or self.spelled > SPELLED_CHARACTERS:
            raise NotImplementedError("The pattern is too intricate for a lambda. Split it into several.")
        spelling = _spell_class(*key)
        self.spelled += len(spelling)
        return spelling


def _spell_listed(parts: list[tuple[Any, Any]]) -> str | None:
    """A class that only lists characters and ranges means the same to both engines."""
    spelling = []
    for operation, value in parts:
        if operation.name == "NEGATE":
            spelling.append("^")
            continue
        first, last = value if operation.name == "RANGE" else (value, value)
        if operation.name == "CATEGORY" or first in SURROGATES or last in SURROGATES:
            return None
        spelling.append(f"{_escape(first)}-{_escape(last)}")
    return f"[{''.join(spelling)}]"


@lru_cache(maxsize=1024)
def _spell_class(operation: Any, value: Any, flags: int, ascii_text: bool) -> str:
    """Lists the characters that CPython lets this one-character item match."""
    state = _parser.State()
    item = _parser.SubPattern(state, [(operation, value)])
    runs = _compiler.compile(_parser.SubPattern(state, [(_parser.MAX_REPEAT, (1, _parser.MAXREPEAT, item))]), flags)
    spans = [(run[0][0], run[0][-1]) for block in _alphabet(ascii_text) for run in runs.finditer(block)]
    ranges = "".join(f"{_escape(ord(first))}-{_escape(ord(last))}" for first, last in spans)
    return f"[{ranges}]" if ranges else r"[^\s\S]"


@cache
def _alphabet(ascii_text: bool) -> list[str]:
    blocks = [range(128)] if ascii_text else [range(SURROGATES.start), range(SURROGATES.stop, sys.maxunicode + 1)]
    return ["".join(map(chr, block)) for block in blocks]


def _escape(point: int) -> str:
    return r"[^\s\S]" if point in SURROGATES else re.escape(chr(point))
