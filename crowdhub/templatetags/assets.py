"""Tags that find Vite's hashed files through its manifest."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

from django import template
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.templatetags.static import static
from django.utils.html import format_html, format_html_join

register = template.Library()

Manifest = dict[str, dict[str, Any]]


@lru_cache(maxsize=1)
def _read(path: Path, modified: int) -> Manifest:
    return json.loads(path.read_bytes())


def _find(*sources: str) -> tuple[Manifest, str]:
    path = settings.ASSETS / "static" / "dist" / "manifest.json"
    manifest = _read(path, path.stat().st_mtime_ns) if path.exists() else {}
    for source in sources:
        if source in manifest:
            return manifest, source
    raise ImproperlyConfigured(f"static/{sources[0]} has not been built. Run `make build`.")


def _chunks(manifest: Manifest, key: str, seen: set[str]) -> list[dict[str, Any]]:
    """A chunk after all that it imports, so that a page's own styles come last and win."""
    if key in seen:
        return []
    seen.add(key)
    imported = [chunk for name in manifest[key].get("imports", []) for chunk in _chunks(manifest, name, seen)]
    return [*imported, manifest[key]]


@register.simple_tag
def entry(name: str) -> str:
    """The style, preload and script tags of static/src/entries/NAME.ts or .tsx."""
    manifest, key = _find(f"src/entries/{name}.ts", f"src/entries/{name}.tsx")
    chunks = _chunks(manifest, key, set())
    styles = [("stylesheet", static(file)) for chunk in chunks for file in chunk.get("css", [])]
    preloads = [("modulepreload", static(chunk["file"])) for chunk in chunks[:-1]]
    links = format_html_join("", '<link rel="{}" href="{}">', styles + preloads)
    return format_html('{}<script type="module" src="{}"></script>', links, static(manifest[key]["file"]))


@register.simple_tag
def asset(source: str) -> str:
    """The URL of a file under static/ that a style or script refers to."""
    manifest, key = _find(source)
    return static(manifest[key]["file"])
