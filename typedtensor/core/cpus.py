"""How many threads this process can keep busy without taking time from its neighbours."""

import functools
import math
import os
from collections.abc import Iterator

# Set by torchrun, Open MPI and MPICH.
_LOCAL_RANK_COUNTS = ("LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS")


def available_threads() -> int:
    """The CPUs that affinity and the container's quota allow, shared among this machine's ranks."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(min(allowed, cpu_quota()) / _local_ranks()))


@functools.cache
def default_threads() -> int:
    """`available_threads()` as it first was in this process, for callers that count microseconds."""
    return available_threads()


os.register_at_fork(after_in_child=default_threads.cache_clear)


@functools.cache
def cpu_quota(membership: str = "/proc/self/cgroup", mount: str = "/sys/fs/cgroup") -> float:
    """The tightest quota, in CPUs, on this process's control groups; infinite if there is none."""
    quotas = [math.inf]
    for folder in _control_groups(membership, mount):
        version_1 = _read(f"{folder}/cpu.cfs_quota_us") + " " + _read(f"{folder}/cpu.cfs_period_us")
        match (_read(f"{folder}/cpu.max") or version_1).split():
            case [quota, period] if quota.isdecimal():  # "max" and "-1" mean no limit.
                quotas.append(int(quota) / int(period))
    return min(quotas)


def _control_groups(membership: str, mount: str) -> Iterator[str]:
    """Our groups and their ancestors, whose limits bind too. A container may see only the topmost."""
    for line in _read(membership).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or "cpu" in controllers.split(","):
            parts = path.rstrip("/").split("/")
            for depth in range(len(parts)):
                yield f"{mount}/{controllers}" + "/".join(parts[: depth + 1])


def _read(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except OSError:
        return ""


def _local_ranks() -> int:
    counts = [os.environ.get(name, "") for name in _LOCAL_RANK_COUNTS]
    # Lightning gives no local count, but a job that meets on loopback is all on this machine.
    if os.environ.get("MASTER_ADDR") in ("127.0.0.1", "localhost", "::1"):
        counts.append(os.environ.get("WORLD_SIZE", ""))
    return next((max(1, int(count)) for count in counts if count.isdecimal()), 1)
