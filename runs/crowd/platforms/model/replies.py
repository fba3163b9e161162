"""What a server's reply to a chat completion comes to."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import orjson

from runs.crowd.platforms.model.models import Exchange
from runs.crowd.platforms.model.prompts import Prompt, UnusableReply

Outcome = Exchange.Outcome
KEPT_CHARACTERS = 100_000
MOST_TOKENS = 2**31 - 1
BUSY = (429, 502, 503, 504, 529)  # says nothing about the item
_NO_CREDIT = "The account has no credit left. Add some"
_REMEDIES = {
    401: "Put the right key in the connection",
    402: _NO_CREDIT,
    403: "Check that the connection's key may use this model",
    404: "Check the model's name, and that the connection's URL ends in /v1",
    405: "Check that the connection's URL ends in /v1",
}


@dataclass(slots=True)
class Reply:
    outcome: Outcome | None  # None where the server was busy or out of reach, and did no work
    reason: str = ""
    remedy: str = ""  # given where no request can succeed until somebody acts
    content: str = ""
    responses: dict[str, Any] | None = None
    served_by: str = ""
    tokens: tuple[int, int] | None = (0, 0)  # read and written; None where the server did not say
    retry_after: float | None = None
    is_unreachable: bool = False


def read_reply(status: int, headers: Mapping[str, str], text: str, prompt: Prompt) -> Reply:
    return _completion(text, prompt) if status == 200 else read_error(status, headers, text)


def read_error(status: int, headers: Mapping[str, str], text: str) -> Reply:
    body = _parsed(text)
    error = _part(body, "error") or body
    message = error if isinstance(error, str) else _part(error, "message") or text
    reason = f"{status} {_storable(' '.join(str(message).split()))[:300]}".strip()
    if "insufficient_quota" in (_part(error, "code"), _part(error, "type")):
        return Reply(None, reason, _NO_CREDIT)
    if remedy := _REMEDIES.get(status) or ("Give the connection the server's final URL" if status < 400 else ""):
        return Reply(None, reason, remedy)
    if status in BUSY:
        return Reply(None, reason, retry_after=retry_after(headers))
    may_pass = status in (408, 409) or status >= 500
    return Reply(Outcome.FAILED if may_pass else Outcome.REJECTED, reason, retry_after=retry_after(headers))


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. A date is read by the server's own clock, where it tells that."""
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if 0 <= (seconds := float(headers.get(name, "")) / per_second) < math.inf:
                return seconds
    until = _moment(headers.get("retry-after", ""))
    return until and max(until - (_moment(headers.get("date", "")) or time.time()), 0)


def _moment(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(text).timestamp()
    return None


def _completion(text: str, prompt: Prompt) -> Reply:
    body = _parsed(text)
    choices = _part(body, "choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    if not isinstance(message := _part(choice, "message"), dict):
        return Reply(Outcome.LOST, "The reply is not a chat completion.", content=_storable(text), tokens=_used(body))
    content, refusal, finish = message.get("content"), message.get("refusal"), _part(choice, "finish_reason")
    content = content if isinstance(content, str) else ""
    served_by = " ".join(str(part) for part in (body.get("model"), body.get("system_fingerprint")) if part)
    reply = Reply(Outcome.INVALID, content=_storable(content), served_by=_storable(served_by)[:300], tokens=_used(body))
    if refusal or finish == "content_filter":
        reply.outcome, reply.reason = Outcome.REFUSED, _storable(str(refusal or "A content filter stopped it."))[:300]
    elif finish == "length":
        reply.outcome, reply.reason = Outcome.CUT_OFF, "It reached the token limit. Raise `max_tokens`."
    elif finish not in ("stop", "eos", None):
        reply.outcome, reply.reason = Outcome.CUT_OFF, f"It ended with “{_storable(str(finish))[:50]}”."
    elif not content.strip():
        reply.reason = "The reply is empty."
    else:
        try:
            reply.outcome, reply.responses = Outcome.ANSWERED, prompt.read(content)
        except UnusableReply as unusable:
            reply.reason = _storable(str(unusable))[:300]
    return reply


def _used(body: Any) -> tuple[int, int] | None:
    usage = _part(body, "usage")
    read, written, total = (_part(usage, f"{name}_tokens") for name in ("prompt", "completion", "total"))
    if not (_is_count(read) and _is_count(written)):
        return None
    return read, max(written, total - read if _is_count(total) else 0)  # some count reasoning in the total alone


def _is_count(value: Any) -> bool:
    return type(value) is int and 0 <= value <= MOST_TOKENS


def _parsed(text: str) -> Any:
    with suppress(orjson.JSONDecodeError):
        return orjson.loads(text)
    return None


def _part(whole: Any, name: str) -> Any:
    return whole.get(name) if isinstance(whole, dict) else None


def _storable(text: str) -> str:
    return text[:KEPT_CHARACTERS].replace("\0", "\ufffd")
