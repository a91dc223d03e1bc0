"""Killing work at every line, and filling the disk. Both are for a process of their own."""

import os
import resource
import signal
import sys
from contextlib import contextmanager
from itertools import count


def killed_at_every_line(work, modules):
    """Run `work` in forked children, each killed one line of `modules` later, until one gets to the end.

    Yields after each death, with the child's files as it left them.
    """
    files = {module.__file__ for module in modules}
    for lines in count(1):
        if (child := os.fork()) == 0:
            _run_for(work, files, lines)
        _, status = os.waitpid(child, 0)
        if not os.WIFSIGNALED(status):
            assert status == 0
            return
        yield


def _run_for(work, files, lines):
    def trace(frame, event, _):
        nonlocal lines
        if frame.f_code.co_filename not in files:
            return None
        if event == "line" and (lines := lines - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    try:
        sys.settrace(trace)
        work()
        os._exit(0)
    finally:
        os._exit(1)


def fill_disk_at(size):
    """Writes past `size` bytes of a file now fail, as on a full disk."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


@contextmanager
def before_file_call(number, action):
    """Runs `action` before that file call of the block. The list holds how many calls it is still away."""
    due = [number]

    def count(frame, event, function):
        if event == "c_call" and function.__module__ in ("posix", "io", "_io"):
            due[0] -= 1
            if due[0] == 0:
                action()

    sys.setprofile(count)
    try:
        yield due
    finally:
        sys.setprofile(None)
