"""Python runs in a Monty worker process, in a fresh session for each call."""

from typing import Any

import pydantic_monty as monty

from workflows.errors import BlockError
from workflows.sandbox import limits, python_host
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
                    external_lookup=python_host.FUNCTIONS,
                    print_callback=lambda _stream, text: call.log.write(text),
                    os=self._answer_os_call,
                )
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            if self.killed.is_set():
                raise SandboxDied from None
            raise _explain(error, program) from None
        except monty.MontyCrashedError:
            raise SandboxDied from None
        if output is None:
            raise limits.too_much("output")
        return output.encode()

    def _answer_os_call(self, *, name: str, args: tuple[Any, ...], **_: Any) -> Any:
        if not name.endswith("sleep"):
            return monty.NOT_HANDLED
        if self.killed.wait(args[0]):
            raise SandboxDied
        return None


def _explain(error: monty.MontyRuntimeError | monty.MontySyntaxError, program: Program) -> BlockError:
    frames = dict.fromkeys((frame.line, frame.column, frame.end_column) for frame in reversed(error.traceback()))
    line = next(filter(None, (program.user_line(*frame) for frame in frames)), None)
    message = error.display("type-msg")
    kind, _, detail = message.partition(": ")
    if kind == "MemoryError":
        message = limits.out_of_memory().message
    elif line is None and kind == "RecursionError":
        return limits.too_deep()
    elif line is None and kind in ("TypeError", "ValueError"):
        message = f"The output cannot be stored as JSON: {detail}. Return only dicts, lists, text, numbers and None."
    elif kind != "NotImplementedError" and python_host.is_gap(kind, detail):
        message += ". If this works in full Python, a lambda lacks it: write that part another way."
    return error_at(program.code, line, message)
