"""A workflow as a document: the shape shared by files, the editor, saved versions and a run's frozen graph."""

from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints
from pydantic.json_schema import SkipJsonSchema

from workflows.blocks.base import Parameters

DEFAULT_QUEUE = "default"
PRODUCT: dict[str, Any] = {"widget": "product"}  # the editor suggests the project's products
MAX_BLOCKS = 20_000
MAX_LABEL = 200
YEAR = 365 * 24 * 3600


def _one_or_many(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str | int) else value


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"“{name}” is not a time zone. Give one such as Europe/Rome") from None
    return name


Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Names = Annotated[list[Name], BeforeValidator(_one_or_many)]
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
TIME_OF_DAY = "([01]?[0-9]|2[0-3]):[0-5][0-9]"
TimeZone = Annotated[str, AfterValidator(_known_zone)]


def _has_default(value: Any) -> Any:
    if value is None:
        raise ValueError("Give the parameter a default value")
    return value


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
    produces: Names = Field(
        default_factory=list, description="Products that this block's output is part of.", json_schema_extra=PRODUCT
    )
    requires: Names = Field(
        default_factory=list,
        description="Products to wait for, from any workflow of the project.",
        json_schema_extra=PRODUCT,
    )
    priority: int = Field(0, ge=-1_000_000, le=1_000_000, description="Among ready steps, the highest starts first.")
    queue: Name = Field(DEFAULT_QUEUE, description="Only workers that serve this queue run it.")
    start_after: str | None = Field(None, description="A time on the run's date (09:30), or a date and time.")
    for_each: list[Any] | str | None = Field(None, description="Repeat the block for each value, which is {{ each }}.")
    position: tuple[float, float] | None = None
    # Set by repeating: the suffix that this copy shares with the copies that it comes after.
    paired: SkipJsonSchema[str] = ""
    # Outlives renames, so that a block keeps its answers and its cache.
    id: Annotated[str, StringConstraints(pattern=r"^[\w-]{1,36}$")] | None = None

    def input_name(self, arc: str) -> str:
        """Paired copies read their parent under its label as written, so that one piece of code serves them all."""
        parent, dot, port = arc.partition(".")
        return parent.removesuffix(self.paired) + dot + port


class Note(Parameters):
    text: str = Field(max_length=10_000)
    position: tuple[float, float] = (0, 0)
    size: tuple[float, float] | None = None


class WorkflowSpec(Parameters):
    name: Name
    description: str = Field("", max_length=10_000)
    parameters: dict[str, Annotated[Any, AfterValidator(_has_default)]] = Field(
        default_factory=dict, description="Defaults for values that a run may change. Blocks use {{ params.NAME }}."
    )
    time_zone: TimeZone = Field("UTC", description="Of today's date, and of times in `start_after`.")
    max_running: int | None = Field(None, ge=1, le=100_000, description="Steps at once, over all this workflow's runs.")
    blocks: dict[str, BlockSpec] = Field(max_length=MAX_BLOCKS)
    notes: list[Note] = Field(default_factory=list, max_length=1000)

    def document(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_defaults=True)


def split_arc(name: str) -> tuple[str, str]:
    """An entry of `after` as (label, port). The port is empty where the first is meant."""
    label, _, port = name.partition(".")
    return label, port
