"""What a block type is. Its palette entry, ports, parameter form and validation all come from one such class."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict

from workflows.errors import BlockError, Keys, suggest
from workflows.values import Row, Value

if TYPE_CHECKING:
    from workflows.spec import BlockSpec

LOG_LIMIT = 100_000  # characters for each attempt

# For `Field(json_schema_extra=...)`: how the editor draws a parameter.
COLUMN: dict[str, Any] = {"widget": "column"}
CODE: dict[str, Any] = {"widget": "code"}
LONG_TEXT: dict[str, Any] = {"widget": "textarea"}

Columns = Sequence[str] | None  # None where they are known only once the block's parents have run


class Parameters(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False, defer_build=True)


class Ports(dict[str, Any]):
    """The outputs of a block with several ports. Blocks fed only by ports that are left out are skipped."""


@dataclass(frozen=True)
class Wait:
    """Returned in place of an output: hold no process, and run again at `until` (Unix time) or when woken."""

    until: float | None = None
    reason: str = ""  # shown on the block
    for_person: bool = False  # the project's members are told
    has_begun: bool = True  # if not, the wait is no part of an attempt, and does not count towards its timeout


class Log:
    def __init__(self, so_far: str = "") -> None:
        self._parts = [so_far[:LOG_LIMIT]]
        self._room = LOG_LIMIT - len(so_far)
        self.pending: Callable[[], str] = str  # text that gathers elsewhere, and is shown before it is written

    def write(self, text: str) -> None:
        if self._room >= 0:
            self._parts.append(text[: self._room])
            self._room -= len(text)

    def __str__(self) -> str:
        text = "".join(self._parts) + self.pending()
        is_cut = self._room < 0 or len(text) > LOG_LIMIT
        return f"{text[:LOG_LIMIT]}\n[The log is cut after {LOG_LIMIT:,} characters.]\n" if is_cut else text


@dataclass(slots=True)
class Context:
    """What one attempt at a step is given."""

    inputs: Mapping[str, Value]  # under each parent's name as written in `after`, or the items as "default"
    label: str = ""
    phase: str = "run"
    run_id: int = 0
    rehearsal_seed: int | None = None  # None in a live run
    timeout: float | None = None
    started_at: float = 0  # Unix time of this attempt's start, which stays the same through its waits
    log: Log = field(default_factory=Log)

    def tables(self) -> Mapping[str, Value]:
        for name, value in self.inputs.items():
            if not value.is_table:
                raise BlockError(f"The input “{name}” is not a table. Make it a list of objects, one for each row.")
        return self.inputs

    def rows(self) -> Iterator[Row]:
        """The parents' rows in turn, as copies that the block may change."""
        return chain.from_iterable(table.rows() for table in self.tables().values())

    def columns(self) -> Columns:
        """The columns of `rows()`, or None where there are no rows to tell."""
        return merge_columns([table.columns for table in self.tables().values() if table.row_count] or [None])


class BlockType:
    """Subclass this, declare `Params`, write `run`, and, unless it is a plug-in, decorate it with `register`.

    The docstring's first line describes the type in the palette.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    category: ClassVar[str] = "Tables"
    version: ClassVar[int | str] = 1  # change it when the same input would give another output, to retire cached ones
    phases: ClassVar[tuple[str, ...]] = ("run",)  # one step each, in a row; the last gives the block's output
    pure: ClassVar[bool] = True  # no effect outside its output: the engine may cache it, and commit it with others
    waits_for_hold: ClassVar[bool] = True  # if not pure: it does not run live while outside effects are held
    reads_products: ClassVar[bool] = False  # required products arrive among its inputs; otherwise it only waits
    cache_by_default: ClassVar[bool] = False
    default_timeout: ClassVar[float | None] = None
    counters: ClassVar[tuple[str, ...]] = ()  # the numbers in a step's progress that the run's report repeats
    side_ports: ClassVar[tuple[str, ...]] = ()  # for what it gives besides its result; drawn only where used
    on_by_default: ClassVar[bool] = True
    needs_administrator: ClassVar[bool] = False  # only a superuser may add or change a block of this type
    safe_to_repeat: ClassVar[bool] = False  # for a plug-in that is not pure: it may run again if its worker dies

    class Params(Parameters):
        pass

    def __init__(self, params: Any) -> None:
        self.params = params

    @classmethod
    def build(cls, params: Mapping[str, Any]) -> Self:
        return cls(cls.Params.model_validate(params))

    @classmethod
    def summary(cls) -> str:
        return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]

    @classmethod
    def check_references(cls, written: Mapping[str, Any], filled: Mapping[str, Any]) -> None:
        """Raise BlockError where a {{ reference }} in the parameters could be taken for more than data."""

    @classmethod
    def may_repeat(cls, params: Mapping[str, Any]) -> bool:
        """Whether an attempt that was lost with its process may be made again unasked."""
        return True

    @classmethod
    def may_vary(cls, params: Mapping[str, Any]) -> bool:
        """Whether a pure block may read the clock or unseeded randomness, so that a bundle cannot repeat it."""
        return False

    @classmethod
    def reproduce(cls, params: Mapping[str, Any], context: Context, outputs: Mapping[str, Value]) -> Any:
        """In a bundle's replay, given its recorded outputs: as `run`, but with no effect. None where it cannot."""
        return None

    @classmethod
    def complete(cls, block: "BlockSpec", blocks: Mapping[str, "BlockSpec"]) -> "BlockSpec":
        """A built-in block as a run will have it, with whatever follows from the blocks before it filled in."""
        return block

    @classmethod
    def question_about(cls, params: Mapping[str, Any], column: str) -> dict[str, Any]:
        """For a block that asks questions: the `kind`, `sides` and `has_gold` of the one that fills this column."""
        return {}

    def ports(self) -> Sequence[str]:
        """The names of the outputs. An arc that names no port reads the first."""
        return ("out", *self.side_ports)

    def meet(self, label: str, blocks: Mapping[str, Any]) -> None:
        """Before `check`: for a block that depends on how others in its graph are set. May raise BlockError."""

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        """Before anything runs: raise BlockError for what is sure to fail, and give the output's columns if known."""
        return None

    def check_in(self, project: Any) -> None:
        """Before a run in this project: raise BlockError if it lacks something that the block names."""

    def check_recording(self, recording: Value) -> None:
        """Before a replay: raise BlockError if the recorded answers do not fit this block."""

    def quote(self, prospect: Any) -> Any:
        """Before a live run: the `runs.money.quotes.Quote`, or several, of a block that buys. It stores nothing."""

    def prepare(self) -> None:
        """Called on another thread two levels before the block is due, to load whatever makes its first run slow."""

    def run(self, context: Context) -> Any:
        """Give the output (JSON data or a Value), `Ports` of outputs, or `Wait`. Raise BlockError to fail."""
        raise NotImplementedError

    def rehearse(self, context: Context) -> Any:
        """Stands in for the `run` of a plug-in that is not pure, since a rehearsal contacts nothing."""
        context.log.write("A rehearsal does not run this block, which passes its first input on.\n")
        return next(iter(context.inputs.values()))

    def interrupt(self) -> None:
        """Called from another thread on a cancel or timeout, to end any work that runs outside this process."""


def merge_columns(tables: Iterable[Columns]) -> Columns:
    merged: dict[str, None] = {}
    for columns in tables:
        if columns is None:
            return None
        merged.update(dict.fromkeys(columns))
    return list(merged)


def require_column(name: str, columns: Columns, *, param: str, within: Keys = ()) -> None:
    if columns is not None and name not in columns:
        remedy = (
            suggest(name, columns) if columns else "It is empty: add items to the project, or give the run its own."
        )
        raise BlockError(f"Its input has no column “{name}”. {remedy}", param=param, within=within)
