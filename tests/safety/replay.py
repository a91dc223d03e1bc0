"""Writes cases for replay.c, builds it with all of the C, and runs it."""

import math
import os
import platform
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from tests.safety.arrays import memory_of
from tests.safety.processes import ROOT, execute, require
from tests.safety.programs import NUMPY_DTYPES
from typedtensor._native import engine

SOURCES = [Path(__file__).with_suffix(".c"), *sorted(ROOT.glob("csrc/**/*.c"))]
# Those of setup.py that bear on results. Python adds -fwrapv, which would hide overflows from UBSan.
FLAGS = ["-std=gnu11", "-ffp-contract=off", "-fno-math-errno", f"-I{ROOT / 'csrc'}"]
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
OTHER_MACHINE = "aarch64" if platform.machine() == "x86_64" else "x86_64"
CROSS_COMPILER = f"{OTHER_MACHINE}-linux-gnu-gcc"
# What the engine's message says for each tt_status.
STATUSES = {"is out of range": 2, "has the label": 3, "the mask of": 4}


def build(folder, compiler, *flags):
    """The replaying program, from a build in which any warning is an error."""
    require(compiler)
    objects = [folder / f"{number}.o" for number in range(len(SOURCES))]

    def compile_one(source, target):
        execute(compiler, *FLAGS, *WARNINGS, *flags, "-c", source, "-o", target)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(compile_one, SOURCES, objects))
    execute(compiler, *flags, *objects, "-pthread", "-lm", "-o", folder / "replay")
    return folder / "replay"


def _numbers(*values):
    return struct.pack(f"{len(values)}q", *values)


def _bytes(data):
    data = b"" if data is None else np.asarray(data).tobytes()
    return _numbers(len(data)) + data + bytes(-len(data) % 8)


def _text(text):
    return _bytes(text.encode() + b"\0")


def _steps(operations, streams):
    yield _numbers(len(operations))
    for (name, arguments, children, probability), stream in zip(operations, streams, strict=True):
        yield _text(name) + _numbers(stream) + _bytes(np.array([probability, *arguments], np.float64))
        yield from _steps(children, [(stream * 1_000_003 + i + 1) % 2**32 for i in range(len(children))])


def _field(array, recipe, expected):
    memory, offset = memory_of(array)
    row_size = math.prod(recipe.shape) * recipe.dtype.itemsize if recipe else array[0].nbytes
    yield _bytes(memory) + _bytes(expected)
    yield _numbers(offset, array.itemsize, row_size, NUMPY_DTYPES.index(array.dtype), array.ndim)
    yield _bytes(array.shape) + _bytes(array.strides) + _numbers(recipe is not None)
    if recipe:
        names = [operation.name for operation in recipe.operations]
        mix_step = names.index("mix") if "mix" in names else -1
        yield _numbers(*recipe.source_size, *recipe.size, NUMPY_DTYPES.index(recipe.dtype))
        yield _numbers(recipe.channels_last, mix_step, engine.Program(*recipe).is_tabular)
        yield from _steps(recipe.operations, recipe.streams)


def _case(case):
    try:
        status, results = 0, case.expected()
    except (IndexError, ValueError) as error:
        if not case.name.startswith("bad"):
            raise AssertionError(case.name) from error
        (status,) = (number for words, number in STATUSES.items() if words in str(error))
        results = [None] * len(case.arrays)
    yield _text(case.name) + _numbers(case.threads) + _bytes(case.span)
    yield _numbers(case.length, case.seed, case.shuffle) + _bytes(case.indices) + _bytes(case.matrices)
    yield _numbers(status, len(case.arrays))
    for field in zip(case.arrays, case.recipes, results, strict=True):
        yield from _field(*field)


class Recording:
    """A file of cases, with the results that this machine's scalar target gives."""

    def __init__(self, path, cases):
        self.path, self.count = path, 0
        with path.open("wb") as file:
            for case in cases:
                file.writelines(_case(case))
                self.count += 1

    def replay(self, *command, consumers=1, only=""):
        """The targets that ran, each of them having passed every case."""
        lines = execute(*command, self.path, str(consumers), TYPEDTENSOR_ISA=only)
        targets = {line.partition(":")[0] for line in lines}
        assert len(lines) == self.count * consumers * len(targets)
        return targets
