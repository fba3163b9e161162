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
Build = tuple[Path, int]  # the manifest, and when it was written


def _build() -> Build:
    """Changes with each build, so that a running server picks up a new one."""
    path = Path(f"{settings.ASSETS}/static/dist/manifest.json")
    try:
        return path, path.stat().st_mtime_ns
    except FileNotFoundError:
        raise ImproperlyConfigured("The pages have not been built. Run `make build`.") from None


def _find(build: Build, *sources: str) -> tuple[Manifest, str]:
    manifest = json.loads(build[0].read_bytes())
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
    return _entry(name, _build())


@lru_cache(maxsize=100)
def _entry(name: str, build: Build) -> str:
    manifest, key = _find(build, f"src/entries/{name}.ts", f"src/entries/{name}.tsx")
    chunks = _chunks(manifest, key, set())
    styles = [("stylesheet", static(file)) for chunk in chunks for file in chunk.get("css", [])]
    preloads = [("modulepreload", static(chunk["file"])) for chunk in chunks[:-1]]
    links = format_html_join("", '<link rel="{}" href="{}">', styles + preloads)
    return format_html('{}<script type="module" src="{}"></script>', links, static(manifest[key]["file"]))


@register.simple_tag
def asset(source: str) -> str:
    """The URL of a file under static/ that a style or script refers to."""
    return _asset(source, _build())


@lru_cache(maxsize=100)
def _asset(source: str, build: Build) -> str:
    manifest, key = _find(build, source)
    return static(manifest[key]["file"])
