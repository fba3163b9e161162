import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from workflows.blocks import shell_references
from workflows.blocks.base import BlockType, Columns, Context, Parameters
from workflows.blocks.registry import register
from workflows.errors import BlockError, Refusal
from workflows.sandbox.command import Command
from workflows.values import Value, as_text

INHERITED = ("PATH", "HOME")


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("A command cannot be given a NUL character. Remove it")
    return text


Word = Annotated[
    str,
    BeforeValidator(lambda value: as_text(value) if isinstance(value, bool) else value),
    AfterValidator(_without_nul),
]
Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


@register("shell")
class Shell(BlockType):
    """Run a program on the server. Only an administrator can write this block."""

    title = "Shell command"
    category = "Code"
    pure = False
    reads_products = True
    default_timeout = 3600.0
    on_by_default = False
    needs_administrator = True

    class Params(Parameters):
        program: Word = Field(min_length=1, description="Its name or path, with no arguments.")
        arguments: list[Word] = Field(
            default_factory=list, max_length=1000, description="Each reaches the program as it is. No shell reads them."
        )
        output: Literal["text", "lines", "json", "csv"] = Field("text", description="How to read what it prints.")
        env: dict[Variable, Word] = Field(default_factory=dict, description="Variables beside PATH, HOME and LANG.")
        folder: Word = Field("", description="Where it runs. By default, an empty folder that is removed afterwards.")
        safe_to_repeat: bool = Field(False, description="Run it again by itself if its worker dies under it.")
        rehearsal_output: Word = Field("", description="Stands for what it prints in a rehearsal, which runs nothing.")

    _command: Command | None = None

    @classmethod
    def check_references(cls, written: Mapping[str, Any], filled: Mapping[str, Any]) -> None:
        shell_references.check_references(written, filled)

    @classmethod
    def may_repeat(cls, params: Mapping[str, Any]) -> bool:
        return params.get("safe_to_repeat") is True

    def check(self, inputs: Mapping[str, Columns]) -> Columns:
        program = self.params.program
        if " " in program and not Path(self.params.folder, program).is_file() and "/" not in program.split(" ")[0]:
            raise BlockError(f"“{program}” is a command line. Move its arguments to `arguments`.", param="program")
        if shell_references.reads_code_from_input(program, self.params.arguments):
            raise BlockError(f"{program} would run its input as code. Give it a script.", param="arguments")
        return ["line"] if self.params.output == "lines" else None

    def run(self, context: Context) -> Any:
        with tempfile.TemporaryDirectory(prefix="crowdhub-shell-", ignore_cleanup_errors=True) as scratch:
            printed = Path(scratch, "output.csv")
            if context.rehearsal_seed is None:
                self._execute(context, printed)
            else:
                context.log.write("A rehearsal runs no command. The output is read from `rehearsal_output`.\n")
                printed.write_text(self.params.rehearsal_output, encoding="utf-8")
            try:
                return self._read(printed)
            except (BlockError, Refusal, UnicodeDecodeError) as error:
                reason = str(error).removeprefix("The output cannot be stored as JSON: ").rstrip(".")
                raise BlockError(
                    f"What the command printed cannot be read as {self.params.output}: {reason}. "
                    "Change `output`, or have it print messages to standard error."
                ) from None

    def interrupt(self) -> None:
        if command := self._command:
            command.interrupted = True

    def _execute(self, context: Context, printed: Path) -> None:
        env = {name: os.environ[name] for name in INHERITED if name in os.environ} | {"LANG": "C.UTF-8"}
        (empty := printed.with_name("work")).mkdir()
        words, folder = [self.params.program, *self.params.arguments], self.params.folder or str(empty)
        self._command = Command(words, env | self.params.env, folder, context.timeout, context.log)
        # Files, so that neither side waits on a full pipe.
        with tempfile.TemporaryFile() as stdin, printed.open("wb") as stdout:
            stdin.write(orjson.dumps({name: orjson.Fragment(value.text()) for name, value in context.inputs.items()}))
            stdin.seek(0)
            self._command.run(stdin, stdout)

    def _read(self, printed: Path) -> Any:
        is_empty = not printed.stat().st_size
        match self.params.output:
            case "text":
                return printed.read_bytes().decode()
            case "lines":
                with printed.open(encoding="utf-8") as lines:
                    return Value.of_rows({"line": line.removesuffix("\n")} for line in lines)
            case "json":
                return None if is_empty else Value.parse(printed.read_bytes())
        from workflows.tables import read_table  # slow to load, and every command loads this module

        return [] if is_empty else Value.of_rows(read_table(printed, encoding="utf-8").rows())
