"""Whether this process's supervisor has been asked to stop. What is under way goes on, and nothing new begins."""

import mmap

_flag = mmap.mmap(-1, 1)  # shared with every process forked from this one, with no lock that a kill could leave held


def is_stopping() -> bool:
    return bool(_flag[0])


def begin_to_stop() -> None:
    _flag[0] = 1
