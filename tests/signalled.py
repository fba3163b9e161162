"""The real command, which sends itself a signal the first time that a function returns or yields.

python -m tests.signalled NUMBER MODULE:FUNCTION ARGUMENTS
"""

import os
import sys

from crowdhub.cli import main

number, (module, function) = int(sys.argv.pop(1)), sys.argv.pop(1).split(":")


def on_call(frame, event, _):
    if frame.f_code.co_name == function and frame.f_globals["__name__"].endswith(module):
        return on_event
    return None


def on_event(frame, event, _):
    if event == "return":
        sys.settrace(None)
        os.kill(os.getpid(), number)


os.register_at_fork(after_in_child=lambda: sys.settrace(None))
sys.settrace(on_call)
main()
