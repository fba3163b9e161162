"""Python runs in a Monty worker process, in a fresh session for each call."""

import os
import sys
import threading
from importlib.util import find_spec
from typing import Any

import pydantic_monty as monty

from workflows.blocks.base import LOG_LIMIT
from workflows.errors import BlockError
from workflows.sandbox import limits, python_host
from workflows.sandbox.process import Call, Sandbox, SandboxDied
from workflows.sandbox.python_program import Program, translate
from workflows.sandbox.source import error_at

LIMITS: monty.ResourceLimits = {"max_memory": limits.MEMORY_BYTES, "max_suspensions": 2**31}

# Monty looks for this optional package on every call, and each failed search of the path takes longer than the call.
if not find_spec("opentelemetry"):
    sys.modules["opentelemetry"] = None  # type: ignore[assignment]


class PythonSandbox(Sandbox):
    _first_started_in: int | None = None

    def __init__(self) -> None:
        if PythonSandbox._first_started_in not in (None, os.getpid()):
            raise RuntimeError("This process was forked from one that had run a Python lambda, so Monty would hang.")
        PythonSandbox._first_started_in = os.getpid()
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
        # Monty would swallow an exception that a signal handler raised inside a callback, so it is given none.
        printed = monty.CollectString()
        call.log.pending = lambda: printed.output
        try:
            with self._pool.checkout(limits=LIMITS, os_policy=policy, assert_message_annotations=False) as session:
                inputs = {"__input": call.input, "__log_room": LOG_LIMIT}
                state = session.feed_start(program.text, inputs=inputs, print_callback=printed)
                while not isinstance(state, monty.MontyComplete):
                    state = self._resume(state)
                output = state.output
        except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
            raise _explain(error, program) from None
        except monty.MontyCrashedError:
            raise SandboxDied from None
        finally:
            call.log.pending = str
            call.log.write(printed.output)
        if output is None:
            raise limits.too_much("output")
        return output.encode()

    def _resume(self, state: monty.FunctionSnapshot | monty.NameLookupSnapshot | monty.FutureSnapshot) -> Any:
        if not isinstance(state, monty.FunctionSnapshot):
            return state.resume_auto()
        if state.is_os_function and state.function_name == "time.sleep":
            if self.killed.wait(min(state.args[0], threading.TIMEOUT_MAX)):
                raise SandboxDied
            return state.resume({"return_value": None})
        if (function := python_host.FUNCTIONS.get(state.function_name)) is None:
            return state.resume_auto()  # refuses it
        try:
            answer = function(*state.args, **state.kwargs)
        except Exception as error:
            return state.resume({"exception": error})
        return state.resume({"return_value": answer})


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
