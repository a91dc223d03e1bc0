"""Batches on a CUDA device: written into pinned memory, and copied while the model computes."""

import functools
import math
import threading
from collections import deque
from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np

from typedtensor.core import handoff
from typedtensor.core.extras import require
from typedtensor.data.arguments import Array
from typedtensor.data.batch import Convert
from typedtensor.data.forms import Form, Start
from typedtensor.data.sources import RawBatch

# Bounds the pinned memory of a consumer that runs far ahead of the device.
_MOST_COPIES_IN_FLIGHT = 3
_MOST_SPARE_BUFFERS = 4


class CudaForm(Form):
    def __init__(self, device: Any) -> None:
        torch = require("torch", "loader.torch()")
        if not torch.cuda.is_available():
            raise RuntimeError(f"loader.torch({str(device)!r}): torch finds no CUDA device")
        self.device = torch.device("cuda", torch.cuda.current_device()) if device.index is None else device

    def converter(self) -> Convert:
        return lambda part: handoff.to_torch(part, self.device) if isinstance(part, np.ndarray) else part

    def deliver(self, start: Start) -> Iterator[RawBatch]:
        copier = _Copier(self.device)
        return copier.overlap(start(copier.allocate))


@functools.cache
def _copy_stream(device: Any) -> Any:
    """One for all iterations: torch caches device memory by stream, so each new one would hoard its own."""
    return require("torch", "loader.torch()").cuda.Stream(device)


class _Pinned(np.ndarray[Any, Any]):
    """Memory from torch's cache of pinned blocks, which it gets back when the array dies."""

    tensor: Any  # the same memory


class _Copier:
    """Copies on a stream of its own. A host buffer takes another batch only once its copy has ended."""

    def __init__(self, device: Any) -> None:
        self._torch = require("torch", "loader.torch()")
        self._device = device
        self._stream = _copy_stream(device)
        self._in_flight: deque[tuple[Any, Any]] = deque()
        # Asking torch for pinned memory and events takes longer than making a small batch.
        self._spare: deque[_Pinned] = deque(maxlen=_MOST_SPARE_BUFFERS)
        self._lock = threading.RLock()  # The garbage collector may end an iteration inside `allocate`.
        self._events = cycle([self._torch.cuda.Event() for _ in range(_MOST_COPIES_IN_FLIGHT)])

    def allocate(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
        """Any thread may call this."""
        with self._lock:
            for place, spare in enumerate(self._spare):
                if spare.shape == shape and spare.dtype == dtype:
                    del self._spare[place]
                    return spare
        torch = self._torch
        with torch.cuda.device(self._device.index):  # Or a worker thread would start a context on device 0.
            block = torch.empty(math.prod(shape) * dtype.itemsize, dtype=torch.uint8, pin_memory=True)
        memory = block.numpy()
        array = _Pinned(shape, dtype, memory)
        array.tensor = handoff.to_torch(np.ndarray(shape, dtype, memory))
        return array

    def overlap(self, batches: Iterator[RawBatch]) -> Iterator[RawBatch]:
        """Starts each batch's copy before handing out the batch before it."""
        try:
            ready = None
            while True:
                consumer = self._torch.cuda.current_stream(self._device.index)
                try:
                    following = self._start(next(batches), consumer)
                except Exception as error:  # The end, or a bad sample: neither may overtake a good batch.
                    if ready is not None:
                        yield _hand_over(*ready, consumer)
                    if isinstance(error, StopIteration):
                        return
                    raise
                if ready is not None:
                    yield _hand_over(*ready, consumer)
                ready = following
        finally:
            self._release(keep=0)

    def _start(self, raw: Any, consumer: Any) -> tuple[Any, Any]:
        self._release(keep=_MOST_COPIES_IN_FLIGHT - 1)
        cuda, copied = self._torch.cuda, next(self._events)
        # Setting a stream selects its device. torch.cuda.stream() would look the consumer up again.
        with cuda.device(self._device.index):
            try:
                cuda.set_stream(self._stream)
                copies = [x if x is None else x.tensor.to(self._device, non_blocking=True) for x in raw[:2]]
            finally:
                cuda.set_stream(consumer)
                copied.record(self._stream)
                self._in_flight.append((copied, raw))
        return copied, (*copies, *raw[2:])

    def _release(self, keep: int) -> None:
        while len(self._in_flight) > keep:
            self._in_flight[0][0].synchronize()
            with self._lock:
                self._spare.extend([x for x in self._in_flight.popleft()[1][:2] if x is not None])


def _hand_over(copied: Any, batch: Any, consumer: Any) -> Any:
    """Makes the consumer's stream, not the CPU, wait for the copy."""
    copied.wait(consumer)
    for tensor in batch[:2]:
        if tensor is not None:
            # Or its device memory could take a later batch while the consumer's kernels still read it.
            tensor.record_stream(consumer)
    return batch
