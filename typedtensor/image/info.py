"""Which kernels run."""

from typing import NamedTuple

from typedtensor._native import engine
from typedtensor.core.cpus import default_threads


class KernelInfo(NamedTuple):
    """The instruction set in use, those that this processor runs, and the default number of threads."""

    isa: str
    supported: tuple[str, ...]
    threads: int


def kernel_info() -> KernelInfo:
    """Says which kernels run. `TYPEDTENSOR_ISA`, read once, forces one of those supported."""
    return KernelInfo(engine.current_target(), engine.supported_targets(), default_threads())
