import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tests.workflows.sandbox.lambdas import ENDLESS, JS, PY, block, context, failure, run
from workflows.blocks.base import LOG_LIMIT
from workflows.blocks.lambda_ import _sandbox_for
from workflows.errors import BlockError
from workflows.sandbox import process

CHECKOUT = Path(__file__).parents[3]
SLEEP = "import time\ntime.sleep(1000)"
NEVER_DONE = [(ENDLESS[PY], PY), (SLEEP, PY), (ENDLESS[JS], JS)]
PREAMBLE = "from tests.workflows.sandbox.lambdas import *\nimport os, sys, psutil\n"


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def is_gone(child):
    with suppress(psutil.NoSuchProcess):
        return child.status() == psutil.STATUS_ZOMBIE
    return True


def idle_sandboxes(language):
    run("return 1", language)
    return [psutil.Process(sandbox.pid) for sandbox in process._idle[_sandbox_for(language)]]


@pytest.mark.parametrize(
    ("code", "language"),
    [
        *NEVER_DONE,
        ("while True:\n  try:\n    while True: pass\n  except BaseException: pass", PY),
        ("/(a+)+$/.test('a'.repeat(99) + 'b')", JS),
    ],
)
def test_code_that_never_ends_times_out_and_the_next_call_works(code, language):
    message = failure(code, language, timeout=0.2).message
    assert "timed out after 0.2 s" in message
    assert "raise the block's `timeout`" in message
    assert run("return 1", language) == 1


@pytest.mark.parametrize(
    ("code", "language"),
    [("print('a')\nwhile True: print('é' * 999)", PY), ("console.log('a'); for (;;) console.log('é'.repeat(999))", JS)],
)
def test_a_flood_of_prints_is_cut_and_kept_after_a_timeout(code, language):
    attempt = context(timeout=1.5)
    with pytest.raises(BlockError, match="timed out"):
        block(code, language).run(attempt)
    assert str(attempt.log).startswith("a\néé")
    assert str(attempt.log)[LOG_LIMIT:].startswith("\n[The log is cut")


@pytest.mark.parametrize(("code", "language"), NEVER_DONE)
def test_an_interrupt_ends_a_call_that_has_no_timeout(code, language):
    running = block(code, language)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(running.run, context(timeout=None))
        eventually(lambda: running._call)
        time.sleep(0.2)
        running.interrupt()
        with pytest.raises(BlockError, match="stopped"):
            result.result(30)
    assert run("return 1", language) == 1


def test_a_late_interrupt_leaves_the_next_call_alone():
    finished = block("return 1")
    finished.run(context())
    threading.Timer(0.05, finished.interrupt).start()
    assert run("import time\ntime.sleep(0.2)\nreturn 2") == 2


@pytest.mark.parametrize(("code", "language"), [*NEVER_DONE, ("while True: print(1)", PY)])
def test_an_exception_from_a_signal_handler_gets_out_and_the_next_call_works(code, language):
    class Stop(BaseException):
        pass

    def stop(*_):
        raise Stop

    previous = signal.signal(signal.SIGUSR1, stop)
    threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGUSR1)).start()
    try:
        with pytest.raises(Stop):
            run(code, language, timeout=1)
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert run("return 1", language) == 1


@pytest.mark.parametrize("language", [PY, JS])
def test_calls_in_several_threads_get_their_own_answers(language):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda n: run('return input["n"]', language, {"n": n}), range(99))) == list(range(99))


@pytest.mark.parametrize("language", [PY, JS])
def test_a_sandbox_that_died_while_idle_is_replaced(language):
    sandboxes = idle_sandboxes(language)
    for sandbox in sandboxes:
        sandbox.kill()
        with suppress(ChildProcessError):  # a process looks dead a moment before its last thread has gone
            os.waitid(os.P_PID, sandbox.pid, os.WEXITED | os.WNOWAIT)
    assert run("return 2", language) == 2


def test_sandboxes_inherit_no_environment():
    assert idle_sandboxes(PY)[-1].environ() == {}
    assert idle_sandboxes(JS)[-1].environ() == {"TZ": "UTC"}


@pytest.mark.parametrize("language", [PY, JS])
def test_a_sandbox_in_an_endless_loop_dies_with_its_killed_parent(language):
    script = PREAMBLE + f"run('return 1', {language!r}); print(flush=True); run({ENDLESS[language]!r}, {language!r})"
    with subprocess.Popen([sys.executable, "-c", script], cwd=CHECKOUT, stdout=subprocess.PIPE) as parent:
        try:
            parent.stdout.readline()
            children = psutil.Process(parent.pid).children(recursive=True)
            eventually(lambda: any(child.cpu_times().user > 0.3 for child in children))
        finally:
            parent.kill()
    eventually(lambda: all(map(is_gone, children)))


def test_checking_starts_nothing_so_a_later_fork_can_run_both_languages():
    script = """
assert not {"pydantic_monty", "quickjs"} & set(sys.modules)
block("return 1", PY).check({}), block("return 1", JS).check({})
assert not psutil.Process().children()
if os.fork():
    os.wait()
else:
    print(run("return 1", PY), run("return 2", JS))
"""
    output = subprocess.check_output([sys.executable, "-c", PREAMBLE + script], cwd=CHECKOUT, text=True, timeout=60)
    assert output == "1 2\n"


@pytest.mark.parametrize(
    ("code", "language"),
    [("print('so far')\nwhile True: pass", "python"), ("console.log('so far'); for (;;);", "javascript")],
)
def test_a_print_is_in_the_log_while_the_code_runs_and_once_after_it_is_stopped(code, language):
    running, attempt = block(code, language), context(timeout=30)
    with ThreadPoolExecutor() as pool:
        result = pool.submit(running.run, attempt)
        eventually(lambda: str(attempt.log) == "so far\n")
        running.interrupt()
        assert "stopped" in str(result.exception())
    assert str(attempt.log) == "so far\n"
