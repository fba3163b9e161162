"""When two pieces of free text say the same."""

import unicodedata

_STRAIGHT_QUOTES = str.maketrans("\u2018\u2019“”", "''\"\"")


def gist(text: str) -> str:
    """Without case, spacing, quotation marks or a full stop. Other signs stay: -5 is not 5, nor C++ C."""
    plain = " ".join(unicodedata.normalize("NFKC", text).translate(_STRAIGHT_QUOTES).split()).casefold()
    plain = plain.removesuffix(".0")  # data frames write 1 as 1.0
    return plain.lstrip("\"'« ").rstrip("\"'» .!?。") or plain
