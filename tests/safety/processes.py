"""Checks that may crash, or that need a process to themselves, run in another."""

import os
import platform
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import typedtensor as tt

ROOT = Path(__file__).parents[2]

on_linux = pytest.mark.skipif(platform.system() != "Linux", reason="needs Linux")


def require(*tools):
    for tool in tools:
        if platform.system() != "Linux" or not shutil.which(tool):
            pytest.skip(f"needs {tool} on Linux")


def execute(*command, cwd=None, **variables):
    """The lines that a command prints. A failure shows the last of them, which names the case at fault."""
    packages = os.pathsep.join(map(str, [Path(tt.__file__).parents[1], ROOT]))
    environment = os.environ | {"PYTHONPATH": packages, "OPENBLAS_NUM_THREADS": "1", **variables}
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment, timeout=3000)
    lines = done.stdout.splitlines()
    assert done.returncode == 0, f"status {done.returncode} after {lines[-1:]}\n{done.stderr[-6000:]}"
    return lines


def python(code, *emulator, **variables):
    source = f"import numpy as np, typedtensor as tt\n{textwrap.dedent(code)}"
    return execute(*emulator, sys.executable, "-P", "-X", "faulthandler", "-c", source, **variables)


def kibibytes(field):
    """A figure from the kernel's account of this process, such as VmRSS."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])
