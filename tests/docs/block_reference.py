"""Writes the marked parts of docs/blocks.md from the registry: `python -m tests.docs.block_reference`."""

import json
import os
import re

import django

from tests.docs.pages import DOCS, read
from workflows.blocks.registry import block_types

PAGE = DOCS / "blocks.md"
MARKED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
CATEGORIES = ["Crowd", "Analysis", "Tables", "Flow", "Code"]
KINDS = {"string": "text", "integer": "whole number", "number": "number", "boolean": "`true`, `false`"}
BOUNDS = {"minimum": "from", "exclusiveMinimum": "above", "maximum": "up to"}


def current():
    """The page as it should be."""
    return MARKED.sub(lambda part: f"{part[1]}\n{generated(part[2])}\n{part[3]}", read(PAGE))


def generated(name):
    return index() if name == "index" else section(name)


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def index():
    kinds = sorted(block_types().values(), key=lambda kind: (CATEGORIES.index(kind.category), kind.name))
    rows = [(f"[`{kind.name}`](#{kind.name})", f"{kind.category}: {kind.title}", kind.summary()) for kind in kinds]
    return table(["Type", "In the palette", "Does"], rows)


def section(name):
    kind = block_types()[name]
    schema = kind.Params.model_json_schema()
    # A crowd task's parts have pages of their own.
    rows = parameters(schema, {} if name == "do" else schema.get("$defs", {}))
    ports = f" Its further ports are {spelt(kind.side_ports)}." if len(kind.side_ports) > 1 else ""
    return f"{kind.summary()}{ports}\n\n{table(['Parameter', 'Takes', 'Default', 'Meaning'], rows)}"


def parameters(schema, models, within=""):
    for name, field in schema["properties"].items():
        default = "required" if name in schema.get("required", ()) else literal(field.get("default"))
        yield f"`{within}{name}`", takes(field), default, field.get("description", "")
        if entry := models.get(field.get("items", {}).get("$ref", "").rpartition("/")[2]):
            yield from parameters(entry, models, f"{within}{name}[].")


def takes(field):
    if "enum" in field:
        return spelt(field["enum"])
    if choices := field.get("anyOf") or field.get("oneOf"):
        return ", or ".join(dict.fromkeys(takes(choice) for choice in choices if choice.get("type") != "null"))
    if field.get("type") == "array":
        of = field["items"].get("enum")
        return "columns" if field.get("widget") == "column" else f"list of {spelt(of)}" if of else "list"
    if field.get("widget") == "column":
        return "column"
    bounds = [f"{words} {field[bound]:,}" for bound, words in BOUNDS.items() if bound in field]
    return " ".join([KINDS.get(field.get("type"), "mapping"), *bounds])


def literal(value):
    if value in (None, "", []):
        return ""
    return "`{}`".format(json.dumps(value).replace('"', ""))


def spelt(names):
    return ", ".join(f"`{name}`" for name in names)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    PAGE.write_text(current(), encoding="utf-8")
