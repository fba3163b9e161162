"""The original's HTML as the plain text that task pages show."""

import re
from html.parser import HTMLParser

PARAGRAPHS = {"p", "div", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "table", "blockquote", "pre", "hr"}
MEDIA = {"img", "video", "audio", "iframe", "svg", "object", "embed"}
UNSEEN = {"script", "style"}


class PlainText(HTMLParser):
    """Keeps paragraphs, lists, table rows and links' addresses, on which the sense of instructions may depend."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.had_markup = self.had_media = self._unseen = False
        self._parts: list[str] = []
        self._lists: list[int | None] = []  # the last number given in each open list, or None for bullets
        self._address = ""
        # In HTML these open comments. Older Pythons take them for SGML sections, and raise on a malformed one.
        self.feed(html.replace("<![", "<!-["))
        self.close()
        lines = (" ".join(line.split()).removeprefix("| ") for line in "".join(self._parts).split("\n"))
        self.text = re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.had_markup |= tag not in ("p", "br")
        self.had_media |= tag in MEDIA
        self._unseen = tag in UNSEEN
        if tag in ("ul", "ol"):
            self._lists.append(0 if tag == "ol" else None)
        elif tag == "li":
            self._parts.append(f"\n{self._marker()} ")
        elif tag == "a":
            self._address = dict(attrs).get("href") or ""
        elif tag in ("td", "th"):
            self._parts.append(" | ")
        elif tag in ("br", "tr"):
            self._parts.append("\n")
        if tag in PARAGRAPHS:
            self._parts.append("\n\n")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = False
        if tag in ("ul", "ol") and self._lists:
            self._lists.pop()
        if tag == "a" and self._address and self._parts[-1:] != [self._address]:
            self._parts.append(f" ({self._address})")
        if tag in PARAGRAPHS:
            self._parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._parts.append(data.replace("\n", " "))

    def _marker(self) -> str:
        if not self._lists or (number := self._lists[-1]) is None:
            return "•"
        self._lists[-1] = number + 1
        return f"{number + 1}."
