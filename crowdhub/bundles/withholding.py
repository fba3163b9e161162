"""Keeping secrets and platforms' ids out of a bundle, wherever in a run they have got to."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import orjson
from django.views.decorators.debug import sensitive_variables

from runs.connections.errors import NotAllowed
from runs.connections.lookup import usable_connections
from runs.connections.secrets import secret_of
from runs.crowd.models import Participant, Recruit
from runs.models import Run, Source
from workflows.blocks.registry import block_types
from workflows.expansion import REFERENCE

WITHHELD = "[withheld]"
NO_ADDRESS = "https://withheld.invalid/"

_SECRET_NAME = re.compile(
    r"(^|[_-])(secret|token|password|passwd|credentials?|authorization|(api|access|private|secret)[_-]?key)$", re.I
)
_SECRET_SHAPES = re.compile(
    r"\b(sk-[\w-]{20,}|hf_\w{30,}|gh[pousr]_\w{30,}|AKIA[0-9A-Z]{16})|\bBearer +([\w.~+/=-]{16,})"
    r"|://[^\s/:@]{1,200}:([^\s/@]{1,200})@|[?&](?:\w{1,20}_)?(?:token|key|secret)=([\w.~%-]+)",
    re.ASCII,
)
_LIST_OF_PEOPLE = re.compile(r"(allow|block)list$")  # Prolific's filters by participant, group or study
_PLATFORM_ID = re.compile(r"A[0-9A-Z]{9,20}|[0-9a-f]{24}|\S+@\S+\.\w+")  # Mechanical Turk, Prolific, e-mail
_ESCAPE = re.compile(rb"\\(?:u....|.)")
_ONLY_WORDS = bytes(byte if chr(byte).isalnum() or byte > 127 else 32 for byte in range(256))


class Withholder:
    @sensitive_variables()
    def __init__(self, run: Run, documents: Iterable[dict[str, Any]]) -> None:
        self.found: set[str] = set()  # what has been put in place of something
        written = [secret for document in documents for secret in _secrets_in(document)]
        stand_ins = dict.fromkeys([*_connection_secrets(run), *written], WITHHELD)
        # Shorter ones could not be told from ordinary data.
        self._stand_ins = {text: other for text, other in (stand_ins | _pseudonyms(run)).items() if _is_distinct(text)}
        self._by_word: dict[bytes, list[str]] = {}
        for text in self._stand_ins:
            self._by_word.setdefault(max(_words(orjson.dumps(text)), key=len, default=b""), []).append(text)

    def data(self, text: bytes) -> Any:
        """JSON text, decoded. Looking up its words takes no longer for many ids than for one."""
        data = orjson.loads(text)
        words = self._by_word.keys() & _words(text) if self._by_word else ()
        if not (suspects := sorted((each for word in words for each in self._by_word[word]), key=len, reverse=True)):
            return data
        pattern = re.compile("|".join(map(re.escape, suspects)))
        return _with_texts(data, lambda cell: pattern.sub(self._stand_in, cell))

    def document(self, document: dict[str, Any]) -> dict[str, Any]:
        """A workflow, as written or as run."""
        clean: dict[str, Any] = self.data(orjson.dumps(document))
        before = orjson.dumps(clean)
        for settings, name in list(_named_secrets(clean)):
            settings[name] = WITHHELD
        for block in clean["blocks"].values():
            params = block.get("params", {})
            if block["type"] == "shell" and isinstance(params.get("env"), dict):
                params["env"] = dict.fromkeys(params["env"], WITHHELD)
            if block["type"] == "do":
                _withhold_from_task(params)
        if orjson.dumps(clean) != before:
            self.found.add(WITHHELD)
        return clean

    def _stand_in(self, match: re.Match[str]) -> str:
        self.found.add(other := self._stand_ins[match[0]])
        return other


def _withhold_from_task(params: dict[str, Any]) -> None:
    """Whoever has a completion code, or the address that holds one, can claim pay."""
    if isinstance(study := params.get("study"), dict) and study.get("completion_code"):
        study["completion_code"] = WITHHELD
    for name, value in params.items():
        if name.endswith("_url") and value:
            params[name] = NO_ADDRESS
    for each in params["filters"] if isinstance(params.get("filters"), list) else ():
        if isinstance(each, dict) and _LIST_OF_PEOPLE.search(str(each.get("id"))):
            each["values"] = [WITHHELD]


@sensitive_variables()
def _connection_secrets(run: Run) -> Iterator[str]:
    for connection in usable_connections(run.project_id).values():
        with suppress(NotAllowed):  # sealed under a lost key
            yield secret_of(connection)


def _secrets_in(document: dict[str, Any]) -> Iterator[str]:
    yield from (settings[name] for settings, name in _named_secrets(document))
    for part in _parts(document):
        if isinstance(part, str):
            yield from (match[match.lastindex or 0] for match in _SECRET_SHAPES.finditer(part))


def _named_secrets(document: dict[str, Any]) -> Iterator[tuple[dict[str, Any], str]]:
    """Each setting whose name says that it is one, with the mapping that holds it."""
    about_columns = block_types().keys() - {"do", "lambda", "shell", "workflow"}  # where `token` is a column
    params = [block.get("params") for block in document["blocks"].values() if block["type"] not in about_columns]
    for part in _parts([document.get("parameters"), params]):
        for name, value in part.items() if isinstance(part, dict) else ():
            if isinstance(value, str) and value and _SECRET_NAME.search(name) and not REFERENCE.search(value):
                yield part, name


def _parts(whole: Any) -> Iterator[Any]:
    yield whole
    for child in whole.values() if isinstance(whole, dict) else whole if isinstance(whole, list) else ():
        yield from _parts(child)


def _pseudonyms(run: Run) -> dict[str, str]:
    """No output is given a platform's id, but people type theirs into answers, and recordings name workers by it."""
    recruits = Recruit.objects.filter(participant__project_id=run.project_id)
    pseudonyms = dict(recruits.values_list("external_id", "participant__name"))
    if run.source == Source.REPLAYED:
        recorded = Participant.objects.filter(project_id=run.project_id, source=run.source_key)
        ids = sorted(filter(_PLATFORM_ID.fullmatch, recorded.values_list("name", flat=True)))
        # In the same order, since sums over workers depend on it in their last digit.
        pseudonyms |= {name: f"recorded-{number:07}" for number, name in enumerate(ids, 1)}
    return pseudonyms


def _is_distinct(text: str) -> bool:
    return len(text) >= (12 if text.isalpha() or text.isdecimal() else 8)


def _words(text: bytes) -> list[bytes]:
    return _ESCAPE.sub(b" ", text).translate(_ONLY_WORDS).split()


def _with_texts(part: Any, change: Callable[[str], str]) -> Any:
    if isinstance(part, dict):
        return {change(key): _with_texts(child, change) for key, child in part.items()}
    if isinstance(part, list):
        return [_with_texts(child, change) for child in part]
    return change(part) if isinstance(part, str) else part
