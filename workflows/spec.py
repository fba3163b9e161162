"""A workflow as a document: the shape shared by files, the editor, saved versions and a run's frozen graph."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StringConstraints

from workflows.blocks.base import Parameters

MAX_BLOCKS = 20_000
MAX_LABEL = 200
YEAR = 365 * 24 * 3600


def _one_or_many(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | int) else value


class BlockSpec(Parameters):
    type: str
    after: Annotated[list[str], BeforeValidator(_one_or_many)] = Field(default_factory=list)
    params: Annotated[dict[str, Any], BeforeValidator(lambda value: {} if value is None else value)] = Field(
        default_factory=dict
    )
    cache: bool | None = Field(None, description="Reuse an earlier output where it is still right.")
    retries: int = Field(0, ge=0, le=100, description="Further tries after a failure.")
    retry_delay: float = Field(0, ge=0, le=YEAR, description="Seconds before the first retry; doubles each time.")
    timeout: float | None = Field(None, gt=0, le=YEAR, description="Seconds after which a try fails.")
    position: tuple[float, float] | None = None
    # Outlives renames, so that a block keeps its answers and its cache.
    id: Annotated[str, StringConstraints(pattern=r"^[\w-]{1,36}$")] | None = None


class Note(Parameters):
    text: str = Field(max_length=10_000)
    position: tuple[float, float] = (0, 0)
    size: tuple[float, float] | None = None


class WorkflowSpec(Parameters):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    description: str = Field("", max_length=10_000)
    blocks: dict[str, BlockSpec] = Field(max_length=MAX_BLOCKS)
    notes: list[Note] = Field(default_factory=list, max_length=1000)

    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


def split_arc(name: str) -> tuple[str, str]:
    """An entry of `after` as (label, port). The port is empty where the first is meant."""
    label, _, port = name.partition(".")
    return label, port
