"""The settings that DATABASE_URL and REDIS_URL decide. See docs/many-machines.md."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ

from workflows.errors import Refusal

SQLITE_FILE = "crowdhub.sqlite3"
MOVED_FILE = "crowdhub.sqlite3.moved"


def database(url: str, home: Path) -> dict[str, Any]:
    if url:
        return postgres(url)
    if (home / MOVED_FILE).exists() and not (home / SQLITE_FILE).exists():
        raise Refusal(f"The installation in {home} has moved to PostgreSQL. Set DATABASE_URL.")
    return sqlite(home / SQLITE_FILE)


def sqlite(file: Path) -> dict[str, Any]:
    return {
        "ENGINE": "crowdhub.sqlite",
        "NAME": file,
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 60,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON",
        },
    }


def postgres(url: str) -> dict[str, Any]:
    _check_form("DATABASE_URL", url, ("postgres", "postgresql"), "postgresql://USER:PASSWORD@HOST:5432/DATABASE")
    parts = environ.Env.db_url_config(url)
    if not parts.get("NAME"):
        raise Refusal("DATABASE_URL names no database. End it with /DATABASE.")
    return parts | {"ENGINE": "crowdhub.postgres", "CONN_MAX_AGE": None}


def checked_redis_url(url: str) -> str:
    if url:
        _check_form("REDIS_URL", url, ("redis", "rediss", "unix"), "redis://:PASSWORD@HOST:6379/0")
    return url


def _check_form(variable: str, url: str, schemes: tuple[str, ...], form: str) -> None:
    """The refusal does not quote the address, which may hold a password."""
    try:
        is_sound = urlsplit(url).scheme in schemes and urlsplit(url).port != 0
    except ValueError:
        is_sound = False
    if not is_sound:
        raise Refusal(f"{variable} must have the form {form}, with any / # ? or @ in the password percent-encoded.")
