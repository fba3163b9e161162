import re
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, field_validator

from workflows.blocks.base import CODE, BlockType, Columns, Context, Parameters
from workflows.blocks.registry import register
from workflows.errors import BlockError
from workflows.sandbox import exchange, limits
from workflows.sandbox.process import Call, Sandbox, warm
from workflows.sandbox.python_code import outline
from workflows.sandbox.source import error_at
from workflows.values import Value, digest

_CHANCE_OR_CLOCK = re.compile(
    r"\b(import\b[\w ,]*|from +)random\b|\brandom\.\w+\(|\bMath\.random\b|\bfrom +time\b|\bDate\(\s*\)"
    r"|\.(now|utcnow|today|time|time_ns|monotonic|perf_counter)\("
)


@register("lambda")
class Lambda(BlockType):
    """Compute anything with a few lines of Python or JavaScript."""

    title = "Lambda"
    category = "Code"
    default_timeout = 60.0
    reads_products = True

    class Params(Parameters):
        language: Literal["python", "javascript"] = Field("python", description="Both run in a sandbox.")
        code: str = Field(
            max_length=limits.CODE_CHARACTERS,
            description="The body of a function. `input` holds each parent's output by name; `return` this block's.",
            json_schema_extra=CODE,
        )
        values: dict[str, Any] = Field(
            default_factory=dict, description="Further entries of `input`, such as {{ params.limit }} or {{ each }}."
        )

        @field_validator("code")
        @classmethod
        def _as_plain_lines(cls, code: str) -> str:
            if "\0" in code:
                raise ValueError("The code holds a NUL character. Remove it, or write \\0 in a string.")
            return code.replace("\r\n", "\n").replace("\r", "\n")

    _call: Call | None = None

    @classmethod
    def may_vary(cls, params: Mapping[str, Any]) -> bool:
        return bool(_CHANCE_OR_CLOCK.search(str(params.get("code"))))

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        code = self.params.code
        for name in self.params.values.keys() & inputs.keys():
            raise BlockError(f"It has both an input and a value called “{name}”. Rename the value.", param="values")
        inputs = {**inputs, **dict.fromkeys(self.params.values)}
        if self.params.language == "javascript":
            from workflows.sandbox.javascript import syntax_error

            if fault := syntax_error(code):
                raise error_at(code, *fault, param="code")
            return None
        found = outline(code)
        if found.fault:
            raise error_at(code, *found.fault, param="code")
        for name, line in found.reads:
            if name not in inputs:
                raise error_at(code, line, _no_such_input(name, list(inputs)), param="code")
        return None if found.passes_on is None else inputs[found.passes_on]

    def prepare(self) -> None:
        warm(_sandbox_for(self.params.language))

    def run(self, context: Context) -> Value:
        values = {name: Value.of(value) for name, value in self.params.values.items()}
        seed = context.rehearsal_seed
        call = self._call = Call(
            code=self.params.code,
            input=exchange.write_input({**context.inputs, **values}),
            seed=None if seed is None else digest(f"{seed} {context.label}".encode()),
            timeout=context.timeout,
            log=context.log,
        )
        try:
            return exchange.read_output(call.run_in(_sandbox_for(self.params.language)))
        finally:
            self._call = None

    def interrupt(self) -> None:
        if call := self._call:
            call.interrupt()


def _no_such_input(wanted: str, names: list[str]) -> str:
    listed = ", ".join(f"“{name}”" for name in names[:20]) + (", …" if len(names) > 20 else "")
    return f"It has no input “{wanted}”. Read one that it has ({listed or 'none'}), or connect the block that gives it."


def _sandbox_for(language: str) -> type[Sandbox]:
    # Imported on first use, so that loading the registry loads neither interpreter.
    if language == "python":
        from workflows.sandbox.python import PythonSandbox

        return PythonSandbox
    from workflows.sandbox.javascript import JavaScriptSandbox

    return JavaScriptSandbox
