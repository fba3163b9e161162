"""Kinds of parameter that several block types take."""

from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from workflows.blocks.base import COLUMN


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | dict) else value


def _port_name(name: str) -> str:
    if "." in name or name != name.strip():
        raise ValueError("A port's name cannot hold a dot, nor begin or end with a space. Rename the port.")
    return name


def require_distinct(names: Iterable[str], *, what: str) -> None:
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"Two {what} are called “{repeated[0]}”. Rename or remove one.")


ONE_OR_MANY = BeforeValidator(_as_list)  # lets a file say `key: item` for `key: [item]`

Name = Annotated[str, Field(min_length=1)]
Column = Annotated[Name, Field(json_schema_extra=COLUMN)]
OptionalColumn = Annotated[str, Field(json_schema_extra=COLUMN)]  # empty for none
ColumnList = Annotated[list[Name], Field(json_schema_extra=COLUMN), ONE_OR_MANY]
PortName = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_port_name)]
Seed = Annotated[int, Field(title="Seed", description="The same seed and rows always give the same result.")]
