"""Markdown as HTML that is safe on a participant's page."""

from functools import cache, lru_cache
from html import escape
from typing import TYPE_CHECKING
from urllib.parse import unquote

from django.utils.safestring import SafeString

from runs.crowd.participation.media import locate

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from nh3 import Cleaner


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # HTML in the source stays text, so that only Markdown's own images could load anything.
    return MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])


@cache
def _cleaner() -> "Cleaner":
    from nh3 import Cleaner

    return Cleaner(
        url_schemes={"http", "https", "mailto"},
        set_tag_attribute_values={"a": {"target": "_blank"}},  # so that following a link does not leave the task
    )


def markdown_html(text: str, project_id: int) -> SafeString:
    """An image is one of the project's uploaded files. One on the web becomes a link, so that nobody is tracked."""
    return _render(text, project_id) if "![" in text else _without_images(text)


def images_in(text: str) -> list[str]:
    return [_name(image) for image in _images(_parser().parse(text))] if "![" in text else []


@lru_cache(maxsize=256)
def _without_images(text: str) -> SafeString:
    return _render(text, 0)


def _render(text: str, project_id: int) -> SafeString:
    tokens = _parser().parse(text)
    images = _images(tokens)
    located = locate(project_id, map(_name, images))
    for image in images:
        medium = located.get(_name(image))
        if medium and medium.kind == "image":
            image.attrs["src"] = medium.address
            continue
        words = escape(image.content or (_name(image) if medium else ""))
        link = f'<a href="{escape(str(image.attrs["src"]))}">{words}</a>'
        image.type, image.content = "html_inline", link if medium and not medium.kind else words
    return SafeString(_cleaner().clean(_parser().renderer.render(tokens, _parser().options, {})))


def _images(tokens: list["Token"]) -> list["Token"]:
    return [child for token in tokens for child in token.children or () if child.type == "image"]


def _name(image: "Token") -> str:
    return unquote(str(image.attrs["src"]))
