"""This process's place in a job with several ranks."""

import os
import sys
from typing import Any, Literal, NamedTuple

import numpy as np

from typedtensor.core.extras import require
from typedtensor.image.arguments import whole

Shard = tuple[int, int] | Literal["auto", False] | None


class Job(NamedTuple):
    rank: int | None  # Lightning's processes know the size of their job before they know their rank.
    world: int
    group: Literal["torch", "jax"] | None = None


def current_job() -> Job:
    """Looks only at frameworks that are already imported, and starts none of them."""
    distributed = sys.modules.get("torch.distributed")
    if distributed is not None and distributed.is_available() and distributed.is_initialized():
        return Job(distributed.get_rank(), distributed.get_world_size(), "torch")
    jax = sys.modules.get("jax")
    if jax is not None and jax.distributed.is_initialized():
        return Job(jax.process_index(), jax.process_count(), "jax")
    rank, world = os.environ.get("RANK", ""), os.environ.get("WORLD_SIZE", "")
    if world.isdecimal() and int(world) > 1:
        return Job(int(rank) if rank.isdecimal() and int(rank) < int(world) else None, int(world))
    return Job(0, 1)


def checked_shard(shard: Any) -> Shard:
    if shard is None or shard is False:
        return shard
    if isinstance(shard, str) and shard == "auto":
        return "auto"
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise ValueError(f"shard must be (rank, world), 'auto' or False, not {shard!r}")
    world = whole(shard[1], "the shard's world size", low=1, high=2**31)
    return whole(shard[0], f"the rank of a shard among {world}", high=world - 1), world


def place(shard: Shard) -> Job:
    """The rank and number of ranks that `shard` stands for just now."""
    if shard is False:
        return Job(0, 1)
    if isinstance(shard, tuple):
        return Job(*shard)
    job = current_job()
    if shard is None and job.world > 1:
        raise ValueError(
            f"this process is one of {job.world} ranks, and each would see the same samples; "
            "pass shard='auto' to share them out, or shard=False to give this rank the whole set"
        )
    return job


def gather(job: Job, numbers: list[int]) -> list[list[int]]:
    """Every rank's unsigned 64-bit `numbers`. All ranks of the job must call this together."""
    # As bytes, since JAX would cut wider integers to 32 bits.
    mine = np.array(numbers, "<u8").view(np.uint8)
    if job.group == "jax":
        everyone = require("jax.experimental.multihost_utils", "sharding").process_allgather(mine)
    else:
        torch = require("torch", "sharding")
        # A group of our own. NCCL would need this rank's GPU, which may not be chosen yet; and the threads
        # of a lasting gloo group free tensors late, which aborts the process if Python is exiting by then.
        group = torch.distributed.new_group(backend="gloo")
        everyone = np.empty((job.world, mine.size), np.uint8)
        torch.distributed.all_gather(list(torch.from_numpy(everyone)), torch.from_numpy(mine), group)
        torch.distributed.destroy_process_group(group)
    gathered: list[list[int]] = np.ascontiguousarray(everyone).view("<u8").tolist()
    return gathered
