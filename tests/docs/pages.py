"""The manual's pages, as the tests read them."""

from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


@cache
def parts(page):
    """Markdown's tokens, with those inside paragraphs, headings and cells."""
    tokens = MarkdownIt().enable("table").parse(read(page))
    return [part for token in tokens for part in (token, *(token.children or ()))]


def examples(page, language):
    return [part.content for part in parts(page) if part.type == "fence" and part.info == language]
