"""A drawing: a workflow's document in a form that JavaScript cannot change by reading and writing it.

JavaScript moves keys such as "10" to the front of an object, and reads 1.0 as 1, which is another option to a
participant. So blocks are a list, and such mappings and numbers travel as {"$entries": [[key, value], ...]} and
{"$number": "1.0"}. A drawing has no name, and need not be a valid workflow.
"""

import json
import re
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from workflows.errors import Refusal
from workflows.files import MAX_DEPTH
from workflows.spec import MAX_BLOCKS, WorkflowSpec

Drawing = dict[str, Any]

_EXACT = 2**53
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,400})(\.[0-9]{1,20})?(e[-+][0-9]{1,3})?")
_FRAGILE_KEY = re.compile(r"[0-9]+|__proto__|\$entries|\$number")


class _Placed(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)
    position: tuple[float, float] | None = None


class _Block(_Placed):
    id: str = Field(pattern=r"^[\w-]{1,36}$")
    label: str
    type: str
    after: list[str]
    params: dict[str, Any]


class _Note(_Placed):
    text: str
    size: tuple[float, float] | None = None


class _Drawable(BaseModel):
    """The least that the editor needs to show a drawing."""

    blocks: list[_Block] = Field(max_length=MAX_BLOCKS)
    notes: list[_Note]


def draw(spec: WorkflowSpec) -> Drawing:
    """The spec's blocks must have ids."""
    document = spec.document()
    del document["name"]
    blocks = [
        {"label": label, "after": [], "params": {}, **_protect_settings(block)}
        for label, block in document.pop("blocks").items()
    ]
    notes = document.pop("notes", [])
    return {**_protect_settings(document), "blocks": blocks, "notes": notes}


def document_of(drawing: Any, name: str) -> dict[str, Any]:
    """Refuses only what cannot be drawn."""
    try:
        _Drawable.model_validate(drawing)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(f"The drawing is malformed at `{'.'.join(map(str, fault['loc']))}`: {fault['msg']}.") from None
    for key in ("id", "label"):
        if len({block[key] for block in drawing["blocks"]}) < len(drawing["blocks"]):
            raise Refusal(f"Two blocks have the same {key}. Change one.")
    blocks = {
        block["label"]: {key: _restore(value) for key, value in block.items() if key != "label"}
        for block in drawing["blocks"]
    }
    rest = {key: _restore(value) for key, value in drawing.items() if key != "blocks"}
    return {**rest, "name": name, "blocks": blocks}


def _protect_settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {key: value if key == "position" else _protect(value) for key, value in settings.items()}


def _protect(value: Any) -> Any:
    if isinstance(value, list):
        return [_protect(member) for member in value]
    if isinstance(value, dict):
        members = {key: _protect(member) for key, member in value.items()}
        fragile = any(map(_FRAGILE_KEY.fullmatch, value))
        return {"$entries": [list(entry) for entry in members.items()]} if fragile else members
    if (isinstance(value, float) and value.is_integer()) or (isinstance(value, int) and abs(value) >= _EXACT):
        return {"$number": repr(value)}
    return value


def _restore(value: Any, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise Refusal(f"The drawing's values are nested over {MAX_DEPTH} deep. Flatten them.")
    match value:
        case list():
            return [_restore(member, depth + 1) for member in value]
        case {"$number": str(text)} if _NUMBER.fullmatch(text):
            return json.loads(text)
        case {"$entries": list(entries)} if all(isinstance(entry, list) and len(entry) == 2 for entry in entries):
            return {str(key): _restore(member, depth + 1) for key, member in entries}
        case dict():
            return {key: _restore(member, depth + 1) for key, member in value.items()}
    return value
