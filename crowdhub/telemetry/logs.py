"""The log of every process, on standard error: text for a terminal, or a JSON object to a line."""

import logging
import socket
import sys
import threading
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

import orjson

from crowdhub.telemetry.masking import Masker
from runs.log_context import current_fields
from workflows.errors import Refusal

logger = logging.getLogger(__name__)

USUAL_LEVELS = {"text": "warning", "json": "info"}
LEVELS = ("info", "warning", "error")


def configuration(*, form: str, level: str, secrets: Collection[str], urls: Collection[str]) -> dict[str, Any]:
    """Django's LOGGING. Libraries keep to warnings at any level, since their other lines quote addresses and data."""
    if form not in USUAL_LEVELS:
        raise Refusal("CROWDHUB_LOG_FORMAT must be text or json.")
    if (level := level.lower() or USUAL_LEVELS[form]) not in LEVELS:
        raise Refusal("CROWDHUB_LOG_LEVEL must be info, warning or error.")
    ours = {name: {"level": level.upper()} for name in ("crowdhub", "runs", "workflows")}
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {form: {"()": JsonLines if form == "json" else Text, "mask": Masker(secrets, urls)}},
        "handlers": {"console": {"class": "logging.StreamHandler", "formatter": form}},
        "root": {"handlers": ["console"], "level": "ERROR" if level == "error" else "WARNING"},
        "loggers": {"django": {"handlers": [], "level": "ERROR"}, **ours},
    }


def log_what_python_would_print() -> None:
    """Warnings and uncaught exceptions, which would otherwise be neither JSON nor masked."""

    def uncaught(*fault: Any) -> None:
        logger.error("Uncaught exception", exc_info=fault[:3])

    logging.captureWarnings(True)
    sys.excepthook = uncaught
    threading.excepthook = lambda fault: None if fault.exc_type is SystemExit else uncaught(*fault)


class _Masking(logging.Formatter):
    def __init__(self, mask: Masker) -> None:
        super().__init__()
        self._mask = mask

    def _parts(self, record: logging.LogRecord) -> tuple[str, dict[str, Any], str]:
        """The message, the fields and the traceback. A line adds fields with `extra={"fields": ...}`."""
        message, fields = record.getMessage(), {**current_fields(), **getattr(record, "fields", {})}
        # Django's own lines quote the path, and some are written after the middleware has returned.
        if (request := getattr(record, "request", None)) and (known := getattr(request, "log_fields", None)):
            fields = known | fields
            if request.path != "/":
                message = message.replace(request.path.encode("unicode_escape").decode(), known["route"])
        traceback = self.formatException(record.exc_info) if record.exc_info else ""
        return self._mask(message), fields, self._mask(traceback)


class Text(_Masking):
    def format(self, record: logging.LogRecord) -> str:
        message, fields, traceback = self._parts(record)
        about = f" ({', '.join(f'{name} {value}' for name, value in fields.items())})" if fields else ""
        line = f"{self.formatTime(record)} {record.levelname} {record.name}: {message}{about}"
        # Users' text must neither steer the terminal nor pass for a line of its own.
        line = "".join(character if character.isprintable() else " " for character in line)
        return f"{line}\n{traceback}" if traceback else line


class JsonLines(_Masking):
    def format(self, record: logging.LogRecord) -> str:
        message, fields, traceback = self._parts(record)
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": _encodable(message),
            "host": socket.gethostname(),
            "pid": record.process,
            **fields,
            **({"traceback": _encodable(traceback)} if traceback else {}),
        }
        return orjson.dumps(line, default=str).decode()


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
