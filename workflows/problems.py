"""What is wrong with a workflow, and where."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from workflows.errors import Refusal

Location = tuple[str | int, ...]  # keys from the top of the document, such as ("blocks", "judge", "params", "task", 0)
PROBLEMS_SHOWN = 20


@dataclass(frozen=True)
class Problem:
    message: str
    location: Location = ()
    line: int | None = None  # in the file
    code_line: int | None = None  # in the parameter that holds code

    @property
    def block(self) -> str | None:
        return str(self.location[1]) if self.location[:1] == ("blocks",) and len(self.location) > 1 else None

    def as_data(self) -> dict[str, Any]:
        return {"block": self.block, **asdict(self)}

    def __str__(self) -> str:
        places = [f"Line {self.line}"] if self.line else []
        if self.block is not None:
            places.append(f"block “{self.block}”" if places else f"Block “{self.block}”")
        return f"{', '.join(places)}: {self.message}" if places else self.message


class InvalidWorkflow(Refusal):
    def __init__(self, problems: list[Problem]) -> None:
        self.problems = problems
        more = [f"… and {len(problems) - PROBLEMS_SHOWN} more."] if len(problems) > PROBLEMS_SHOWN else []
        super().__init__("\n".join([*map(str, problems[:PROBLEMS_SHOWN]), *more]))

    def with_lines(self, lines: Mapping[Location, int]) -> "InvalidWorkflow":
        def line_of(location: Location) -> int | None:
            return next((lines[location[:n]] for n in range(len(location), 0, -1) if location[:n] in lines), None)

        return InvalidWorkflow([replace(problem, line=line_of(problem.location)) for problem in self.problems])
