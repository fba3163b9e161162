"""Anyone who starts a run chooses the values of references, so in a command they may be data and nothing else."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from workflows.errors import BlockError
from workflows.expansion import REFERENCE
from workflows.values import as_text

# Programs whose first operand is code, or names the code to run.
_INTERPRETER = re.compile(
    r"((ba|da|a|z|k|mk|c|tc|fi|pw|tcl)?sh|python|pypy|ipython|perl|ruby|node|nodejs|deno|bun|php|lua|julia|r|rscript"
    r"|octave|[gmn]?awk|g?sed|jq|osascript)[\d.]*"
)
# Programs that may run any of their arguments, as a program, a command line or a query.
_LAUNCHER = re.compile(
    r"env|sudo|doas|su|runuser|ssh|xargs|parallel|nice|ionice|nohup|setsid|timeout|time|watch|flock|chroot|stdbuf"
    r"|taskset|busybox|script|find|make|npx|uvx|sqlite3|psql|mysql|duckdb"
)
_CODE_OPTION = re.compile(r"-[a-zA-Z]*[eEf]|--(eval|file|expression|source|print)")
_OPTION_WITH_VALUE = re.compile(r"[-+][a-zA-Z]*[oO]|-[WXIFvr]|--(rcfile|init-file|require|import)")
_NUMBER = re.compile(r"-[0-9.]+")
_REMEDY = (
    """Pass the value as an argument after the script, as in sh with [-c, 'wc -l "$1"', sh, "{{ params.file }}"]."""
)


def check_references(written: Mapping[str, Any], filled: Mapping[str, Any]) -> None:
    for name, value in written.items():
        if name == "rehearsal_output" or (name == "arguments" and isinstance(value, list)):
            continue
        for text in value.values() if isinstance(value, dict) else [value]:
            for found in REFERENCE.finditer(as_text(text)):
                if not (found[1] and name in ("env", "folder")):  # a date can hold nothing but a date
                    raise BlockError(
                        f"`{name}` cannot hold {found[0]}, or whoever starts a run could choose what the command does. "
                        "Write it out, and pass each value as one entry of `arguments`.",
                        param=name,
                    )
    if isinstance(arguments := written.get("arguments"), list):
        words = [as_text(word) for word in (written.get("program"), *arguments)]
        _refuse_references_in_code(words)
        _refuse_new_options(words[1:], [as_text(word) for word in filled["arguments"]])


def reads_code_from_input(program: str, arguments: Sequence[str]) -> bool:
    """An interpreter with no script would run its standard input, which other people write."""
    if not _INTERPRETER.fullmatch(_name(program)) or {"--version", "-V", "--help"} & set(arguments[:1]):
        return False
    code = _code_words(arguments)
    from_input = {"-", "/dev/stdin", *(["-s"] if _name(program).endswith("sh") else [])}
    return not code or code[-1].startswith("-") or not from_input.isdisjoint(code)


def _name(word: str) -> str:
    return PurePath(word).name.lower()


def _code_words(arguments: Sequence[str]) -> Sequence[str]:
    """An interpreter's own options and its script. What follows them is for the script."""
    for place, (before, word) in enumerate(zip(["", *arguments], arguments, strict=False)):
        if not word.startswith(("-", "+")) and not _OPTION_WITH_VALUE.fullmatch(before):
            following = arguments[place + 1 : place + 2]
            has_more = _CODE_OPTION.fullmatch(before) and following and re.match("--?[a-zA-Z]", following[0])
            if not has_more:
                return arguments[: place + 1]
    return arguments


def _refuse_references_in_code(words: Sequence[str]) -> None:
    script_name = None  # the place of $0, which is often “sh” again
    for place, word in enumerate(words):
        if place == 0 and _LAUNCHER.fullmatch(_name(word)):
            code = words[1:]
        elif place != script_name and _INTERPRETER.fullmatch(_name(word)):
            code = _code_words(words[place + 1 :])
            if _name(word).endswith("sh") and any(re.fullmatch("-[a-z]*c[a-z]*", option) for option in code):
                script_name = place + len(code) + 1
        else:
            continue
        if found := next(filter(None, map(REFERENCE.search, code)), None):
            raise BlockError(f"{_name(word)} could run {found[0]} as code. {_REMEDY}", param="arguments")


def _refuse_new_options(written: Sequence[str], filled: Sequence[str]) -> None:
    for before, after in zip(written, filled, strict=True):
        if before == "--":
            return
        if after.startswith("-") and not before.startswith("-") and not _NUMBER.fullmatch(after):
            raise BlockError(
                f"{before} gives “{after[:60]}”, which the program would take for an option. "
                "Choose another value, or put an argument `--` before it.",
                param="arguments",
            )
