"""The shapes that the original saved, as far as they matter here. Its editor's own state is ignored."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from workflows.errors import Refusal
from workflows.spec import MAX_BLOCKS


class Saved(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel, coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """Its forms save a field that was left empty as null or as empty text."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value not in (None, "")}


class Port(Saved):
    id: str
    is_input: bool = Field(False, alias="in")


class Node(Saved):
    id: str
    type: str
    label: str = ""
    x: float = 0
    y: float = 0
    ports: list[Port] = []
    parameters: dict[str, Any] = {}


class Link(Saved):
    source: str = ""
    target: str = ""
    source_port: str = ""
    target_port: str = ""


class BlockingContext(Saved):
    id: str
    name: str = ""
    worker_blocked_message: str = ""


class Graph(Saved):
    nodes: list[Node] = Field(max_length=MAX_BLOCKS)
    links: list[Link] = []
    blocking_contexts: list[BlockingContext] = []


class Workflow(Saved):
    name: str = ""
    description: str = ""
    graph: Graph


class Items(Saved):
    items: list[dict[str, Any]] = []


class Lambda(Saved):
    code: str = ""
    to_cache: bool = False


class DesignPart(Saved):
    type: str
    parameters: dict[str, Any] = {}


class Design(Saved):
    blocks: list[DesignPart] = []


class Do(Saved):
    name: str = ""
    description: str = ""
    instructions: str = ""
    platform: str = ""
    to_cache: bool = True
    sandbox: bool = False
    reward: float = 0
    max_votes: int = 0
    num_votes: int = 3
    task_per_page: int = 1
    # Its releases spelled this in two ways.
    blocking_context: str = ""
    blocking_context_id: str = ""
    job_design: Design = Field(default_factory=Design)


class Dynamic(Saved):
    """A column's text or image."""

    csv_variable: str
    csv_title_variable: str = ""
    question: str = ""
    highlightable: bool = False
    highlighted_csv_variable: str = ""


class StaticText(Saved):
    text: str = ""


class Question(Saved):
    csv_variable: str
    question: str = ""
    required: bool = True


class OpenQuestion(Question):
    size: str = "slim"


class Choice(Saved):
    value: str
    label: str = ""


class Choices(Question):
    choices: list[Choice]
    choice_type: str = Field("multiple_checkbox", alias="choice_type")


Shape = TypeVar("Shape", bound=Saved)


def read(shape: type[Shape], given: Any, within: str) -> Shape:
    try:
        return shape.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        path = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in fault["loc"]).lstrip(".")
        reasons = {"missing": "It is missing", "model_type": "It should be an object"}
        reason = reasons.get(fault["type"], fault["msg"])
        place = f" at `{path}`" if path else ""
        raise Refusal(f"{within} is damaged{place}: {reason}. Correct it, or export the workflow again.") from None
