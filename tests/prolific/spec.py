"""Checks requests against Prolific's OpenAPI document, where a copy is at hand. It may not be shipped."""

import os
import re
from functools import cache
from pathlib import Path

import yaml
from jsonschema import Draft202012Validator

from tests.installation import SHARED

SPEC = Path(os.environ.get("PROLIFIC_OPENAPI", SHARED / "reference" / "prolific-openapi.yaml"))
PAGING = {"limit", "offset"}  # which Prolific's own client sends, and the document leaves out


@cache
def document():
    """Its alternatives overlap (an age is “one of” integer and number), so any one of them has to do."""
    return yaml.load(SPEC.read_text().replace("oneOf:", "anyOf:"), yaml.CSafeLoader) if SPEC.exists() else None


@cache
def patterns():
    """Those with fewer placeholders first, so that a fixed word is not taken for an id."""
    paths = sorted(document()["paths"], key=lambda path: path.count("{"))
    return [(re.compile(re.sub(r"\{\w+\}", "[^/]+", path)), document()["paths"][path]) for path in paths]


def resolved(schema):
    return resolved(document()["components"]["schemas"][schema["$ref"].split("/")[-1]]) if "$ref" in schema else schema


def faults_in(method, path, query, body):
    if document() is None:
        return []
    operation = next((each for pattern, each in patterns() if pattern.fullmatch(path)), {}).get(method.lower())
    if operation is None:
        return ["no such operation"]
    faults, known = [], set(PAGING)
    for parameter in (each for each in operation.get("parameters", ()) if each["in"] == "query"):
        schema = resolved(parameter["schema"])
        parts = [schema, *map(resolved, schema.get("anyOf", ()))]  # an object's properties are sent one by one
        names = {name for part in parts for name in part.get("properties", ())} or {parameter["name"]}
        known |= names
        if parameter.get("required") and not names & query.keys():
            faults.append(f"lacks ?{parameter['name']}")
    faults += [f"unknown ?{name}" for name in query.keys() - known]
    schema = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema")
    if schema is None:
        return faults + ["takes no body"] * bool(body)
    validator = Draft202012Validator({**schema, "components": document()["components"]})
    faults += [error.message[:300] for error in validator.iter_errors(body)]
    fields = resolved(schema).get("properties")
    return faults + [f"unknown field {name}" for name in (body or {}) if fields and name not in fields]
