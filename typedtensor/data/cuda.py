"""Batches on a CUDA device: written into pinned memory, and copied while the model computes."""

import functools
import math
from collections import deque
from collections.abc import Iterator
from typing import Any

import numpy as np

from typedtensor.core import handoff
from typedtensor.core.extras import require
from typedtensor.data.arguments import Array
from typedtensor.data.batch import Convert
from typedtensor.data.forms import Form
from typedtensor.data.sources import RawBatch

# Bounds the pinned memory of a consumer that runs far ahead of the device.
_MOST_COPIES_IN_FLIGHT = 3


class CudaForm(Form):
    def __init__(self, device: Any) -> None:
        torch = require("torch", "loader.torch()")
        if not torch.cuda.is_available():
            raise RuntimeError(f"loader.torch({str(device)!r}): torch finds no CUDA device")
        self.device = torch.device("cuda", torch.cuda.current_device()) if device.index is None else device
        self.allocate = self._pinned

    def _pinned(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """Memory from torch's cache of pinned blocks, which it gets back when the array dies."""
        torch = require("torch", "loader.torch()")
        with torch.cuda.device(self.device.index):  # Or a worker thread would start a context on device 0.
            block = torch.empty(math.prod(shape) * dtype.itemsize, dtype=torch.uint8, pin_memory=True)
        return np.ndarray(shape, dtype, block.numpy())

    def converter(self) -> Convert:
        return lambda part: handoff.to_torch(part, self.device) if isinstance(part, np.ndarray) else part

    def deliver(self, batches: Iterator[RawBatch]) -> Iterator[RawBatch]:
        """Starts each batch's copy before handing out the batch before it."""
        torch = require("torch", "loader.torch()")
        copier = _Copier(torch, self.device)
        try:
            ready = None
            while True:
                try:
                    following = copier.start(next(batches))
                except Exception as error:  # The end, or a bad sample: neither may overtake a good batch.
                    if ready is not None:
                        yield copier.finish(*ready)
                    if isinstance(error, StopIteration):
                        return
                    raise
                if ready is not None:
                    yield copier.finish(*ready)
                ready = following
        finally:
            copier.release(keep=0)


@functools.cache
def _copy_stream(device: Any) -> Any:
    """One for all iterations: torch caches device memory by stream, so each new one would hoard its own."""
    return require("torch", "loader.torch()").cuda.Stream(device)


class _Copier:
    """Copies on a stream of its own, and holds each host buffer until its copy has ended."""

    def __init__(self, torch: Any, device: Any) -> None:
        self._torch = torch
        self._device = device
        self._stream = _copy_stream(device)
        self._in_flight: deque[tuple[Any, RawBatch]] = deque()

    def start(self, raw: RawBatch) -> tuple[Any, Any]:
        self.release(keep=_MOST_COPIES_IN_FLIGHT - 1)
        with self._torch.cuda.stream(self._stream):
            copies = [
                x if x is None else handoff.to_torch(x).to(self._device, non_blocking=True) for x in raw[:2]
            ]
        copied = self._stream.record_event()
        self._in_flight.append((copied, raw))
        return copied, (*copies, *raw[2:])

    def finish(self, copied: Any, batch: Any) -> Any:
        """Makes the consumer's stream, not the CPU, wait for the copy."""
        consumer = self._torch.cuda.current_stream(self._device.index)
        consumer.wait_event(copied)
        for tensor in batch[:2]:
            if tensor is not None:
                # Or its device memory could take a later batch while the consumer's kernels still read it.
                tensor.record_stream(consumer)
        return batch

    def release(self, keep: int) -> None:
        while len(self._in_flight) > keep:
            self._in_flight[0][0].synchronize()
            self._in_flight.popleft()
