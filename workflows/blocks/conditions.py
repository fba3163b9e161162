"""The tests on a row that `filter` and `route` share."""

import operator
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from workflows.blocks.base import Parameters
from workflows.blocks.cells import as_number, is_empty, number_in
from workflows.blocks.fields import ONE_OR_MANY, Column
from workflows.values import Row, as_text

Test = Callable[[Row], bool]

ORDERINGS = {"less_than": operator.lt, "at_most": operator.le, "greater_than": operator.gt, "at_least": operator.ge}
SYMBOLS = {
    "=": "equals",
    "==": "equals",
    "!=": "not_equals",
    "<": "less_than",
    "<=": "at_most",
    ">": "greater_than",
    ">=": "at_least",
}


class Condition(Parameters):
    column: Column = Field(title="Column", description="The column to test.")
    operator: Literal[
        "equals",
        "not_equals",
        "less_than",
        "at_most",
        "greater_than",
        "at_least",
        "contains",
        "not_contains",
        "empty",
        "not_empty",
    ] = Field("equals", title="Operator", description="Only “contains” ignores upper and lower case.")
    value: str = Field("", title="Value", description="What to compare the cell with.")

    @field_validator("operator", mode="before")
    @classmethod
    def _symbol_as_word(cls, name: Any) -> Any:
        return SYMBOLS.get(str(name), name)

    @field_validator("value", mode="before")
    @classmethod
    def _value_as_text(cls, value: Any) -> Any:
        return as_text(value) if isinstance(value, bool | None) else value

    @model_validator(mode="after")
    def _value_suits_operator(self) -> Self:
        if not self.value and not self.operator.endswith("empty"):
            raise ValueError(f"“{self.operator}” needs a value. To find empty cells, use the operator “empty”.")
        if self.operator in ORDERINGS and as_number(self.value) is None:
            raise ValueError(f"“{self.operator}” compares numbers, and “{self.value}” is not one. Give a number.")
        return self

    def compile(self, *, param: str) -> Test:
        column, text, number = self.column, self.value, as_number(self.value)
        folded = text.casefold()
        if compare := ORDERINGS.get(self.operator):
            limit: Any = number
            return lambda row: (cell := number_in(row, column, param=param)) is not None and compare(cell, limit)

        def equals(cell: Any) -> bool:
            if isinstance(cell, bool):
                return cell == number or as_text(cell) == folded
            return cell == number if isinstance(cell, int | float) else as_text(cell) == text

        def contains(cell: Any) -> bool:
            return folded in as_text(cell).casefold()

        test = {"equals": equals, "contains": contains, "empty": is_empty}[self.operator.removeprefix("not_")]
        negated = self.operator.startswith("not_")
        return lambda row: test(row.get(column)) != negated


class Conditions(Parameters):
    conditions: Annotated[list[Condition], Field(min_length=1), ONE_OR_MANY] = Field(
        title="Conditions", description="What a row is tested for, in order."
    )
    match: Literal["all", "any"] = Field("all", title="Match", description="How many of the conditions must hold.")

    def columns(self) -> list[str]:
        return [condition.column for condition in self.conditions]

    def compile(self, *, param: str) -> Test:
        tests = [condition.compile(param=param) for condition in self.conditions]
        combine = all if self.match == "all" else any
        return tests[0] if len(tests) == 1 else lambda row: combine(test(row) for test in tests)
