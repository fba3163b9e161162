"""Taking secrets out of log lines, whoever wrote them."""

import re
from collections.abc import Iterable
from urllib.parse import unquote, urlsplit

MASK = "[hidden]"
SHORTEST_SECRET = 6  # masking a shorter one would garble ordinary words

_KEYED_PATHS = r"tasks|sign-in|setup|invitations|account/email|password/\d+|task-media/\d+/[\w-]+"
# Each keeps its first group, and hides the rest.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"(/(?:{_KEYED_PATHS})/)[\w:%-]{{12,}}+(?!\.py)",
        r"(\?)[\w%.\[\]-]{1,200}=[^\s'\"]*",  # a query string
        r"(://)[^\s/@]{1,1000}(?=@)",  # a name and password
        r"(\b(?:Bearer|Token) )[\w.~+/=-]{12,}",
        r"(\bcrowdhub_)[\w-]{43}",  # an API token
        r"(\bDETAIL: +).*",  # PostgreSQL quotes the row that it refused
        r"()\b[0-9a-f]{24}\b",  # a study's or personal link's key, or Prolific's ids, which its errors may quote
    )
]


class Masker:
    def __init__(self, secrets: Iterable[str], urls: Iterable[str]) -> None:
        passwords = [_password_in(url) for url in urls]
        known = {*secrets, *passwords, *map(unquote, passwords)}
        self._secrets = sorted((each for each in known if len(each) >= SHORTEST_SECRET), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        for pattern in _PATTERNS:
            text = pattern.sub(rf"\1{MASK}", text)
        return text


def _password_in(url: str) -> str:
    try:
        return urlsplit(url).password or ""
    except ValueError:
        return ""
