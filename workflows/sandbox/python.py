"""Python runs in a Monty worker process, in a fresh session for each call."""

from typing import Any

import pydantic_monty as monty

from workflows.errors import BlockError
from workflows.sandbox import limits
from workflows.sandbox.process import Call, Sandbox, SandboxDied
from workflows.sandbox.python_program import Program, translate
from workflows.sandbox.source import error_at

LIMITS: monty.ResourceLimits = {"max_memory": limits.MEMORY_BYTES, "max_suspensions": 2**31}


class PythonSandbox(Sandbox):
    def __init__(self) -> None:
        self._pool = monty.Monty(min_processes=0, max_processes=1, max_checkouts_per_worker=None).__enter__()
        super().__init__(self._worker_pid() or 0)

    def _worker_pid(self) -> int | None:
        with self._pool.checkout() as session:
            return session.worker_pid

    def is_alive(self) -> bool:
        return self._worker_pid() == self.pid

    def release(self) -> None:
        self._pool.__exit__(None, None, None)

    def run(self, call: Call) -> bytes:
        program = translate(call.code)
        policy: monty.OSPolicy = {"sleep": "call_host"}
        if call.seed is not None:
            policy["random_start"] = {"seed": call.seed}
        try:
            with self._pool.checkout(limits=LIMITS, os_policy=policy, assert_message_annotations=False) as session:
                output = session.feed_run(
                    program.text,
                    inputs={"__input": call.input},
                    print_callback=lambda _stream, text: call.log.write(text),
                    os=self._answer_os_call,
                )
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            if self.killed.is_set():
                raise SandboxDied from None
            raise _explain(error, program, call.code) from None
        except monty.MontyCrashedError:
            raise SandboxDied from None
        return output.encode()

    def _answer_os_call(self, *, name: str, args: tuple[Any, ...], **_: Any) -> Any:
        if not name.endswith("sleep"):
            return monty.NOT_HANDLED
        if self.killed.wait(args[0]):
            raise SandboxDied
        return None


def _explain(error: monty.MontyRuntimeError | monty.MontySyntaxError, program: Program, code: str) -> BlockError:
    lines = (program.user_line(frame.line, frame.column) for frame in reversed(error.traceback()))
    return error_at(code, next(filter(None, lines), None), error.display("type-msg"))
