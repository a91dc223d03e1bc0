"""Batches of a dataset, epoch after epoch."""

import copy
import os
import warnings
import weakref
import zlib
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from typedtensor.core.extras import require
from typedtensor.data import ranks
from typedtensor.data.arguments import MAX_EPOCH, Array, checked_seed, position_in
from typedtensor.data.batch import Batch, make_batch
from typedtensor.data.cuda import CudaForm
from typedtensor.data.cursor import Cursor, Progress
from typedtensor.data.feed import loader_threads
from typedtensor.data.forms import Form, JaxForm, NumpyForm, TorchForm
from typedtensor.data.iterator import BatchIterator, Open
from typedtensor.data.orderings import Sampler, choose_ordering
from typedtensor.data.plan import Batching, Plan, spans_of
from typedtensor.data.sources import Pass
from typedtensor.image.arguments import whole

if TYPE_CHECKING:
    from typedtensor.data.dataset import Dataset

X = TypeVar("X", covariant=True)
Y = TypeVar("Y", covariant=True)

_MOST_THREADS = 1024


class Loader(Generic[X, Y]):
    """What `Dataset.batches` returns. Each `iter(loader)` starts the next epoch."""

    batch_sampler: None = None  # Lightning reads this from whatever has a `sampler`.

    def __init__(
        self,
        dataset: "Dataset[Any, Any]",
        size: int,
        *,
        shuffle: bool = False,
        sampler: Sampler | None = None,
        seed: int | None = None,
        drop_last: bool = False,
        pad_last: bool = False,
        shard: ranks.Shard = None,
        threads: int | None = None,
    ) -> None:
        if drop_last and pad_last:
            raise ValueError("the last batch can be dropped or padded; pass drop_last or pad_last, not both")
        self._dataset = dataset
        self._batching = Batching(whole(size, "the batch size", low=1), bool(drop_last), bool(pad_last))
        self._shard = ranks.checked_shard(shard)
        self._threads = None if threads is None else whole(threads, "threads", low=1, high=_MOST_THREADS)
        self._form = Form()
        self._newest_iterator: weakref.ref[BatchIterator[X, Y]] | None = None
        ordering = choose_ordering(dataset.feed.source, shuffle, sampler)
        # 53 bits survive JSON readers that hold numbers as doubles.
        key = int.from_bytes(os.urandom(8)) >> 11 if seed is None else checked_seed(seed)
        self._cursor = Cursor(ordering, key, is_seeded=seed is not None)
        job = ranks.place(self._shard)
        if job.world > 1:
            self._refuse_drift(job, epoch=0)
            Plan(self._batching._replace(world=job.world), ordering.length(0))
        if drop_last and sampler is None and len(dataset) < self.batch_size * job.world:
            warnings.warn(f"drop_last leaves no batch: there are only {len(dataset)} samples", stacklevel=3)

    @property
    def dataset(self) -> "Dataset[Any, Any]":
        return self._dataset

    @property
    def batch_size(self) -> int:
        """The size of a full batch on one rank."""
        return self._batching.size

    @property
    def drop_last(self) -> bool:
        return self._batching.drop_last

    @property
    def seed(self) -> int:
        return self._cursor.seed

    @property
    def epoch(self) -> int:
        """The epoch under way, or about to start."""
        return self._cursor.epoch

    @property
    def threads(self) -> int:
        return self._threads or loader_threads()

    @property
    def sampler(self) -> "RankSampler":
        """This rank's indices. As on a torch `DataLoader`, it has `set_epoch`."""
        return RankSampler(self)

    def __len__(self) -> int:
        """The batches in a whole epoch, on this rank and on every other."""
        return Plan(self._placed(), self._cursor.ordering.length(self.epoch)).steps

    def __iter__(self) -> BatchIterator[X, Y]:
        job = ranks.place(self._shard)
        self._cursor.take_back_probe(is_sharded=job.world > 1)
        if job.world > 1:
            if self._cursor.is_abandoning:
                raise RuntimeError(
                    "this sharded loader's epoch is unfinished, and starting another could put this rank "
                    "out of step; call loader.set_epoch(n) on every rank, or peek with loader[0]"
                )
            self._refuse_drift(job, self._cursor.upcoming.epoch)
        progress, open_stream = self._upcoming()
        iterator: BatchIterator[X, Y] = BatchIterator(progress, open_stream, self._form.converter())
        self._cursor.begin(progress)
        self._newest_iterator = weakref.ref(iterator)
        return iterator

    def __getitem__(self, index: int) -> Batch[X, Y]:
        """Batch `index` of the epoch under way, or about to start. It moves nothing."""
        walk = self._walk(self.epoch)
        plan = Plan(self._placed(), walk.length)
        span = plan.span(position_in(index, plan.steps, "batches"))
        return make_batch(self._dataset.feed.read(walk, span, self.threads), self._form.converter())

    def set_epoch(self, epoch: int) -> None:
        """Makes the next iteration epoch `epoch`. Naming the epoch of a state just loaded keeps its place."""
        self._cursor.set_epoch(whole(epoch, "the epoch", high=MAX_EPOCH))

    def state_dict(self) -> dict[str, Any]:
        """What the newest iterator has handed out, as a few JSON values. Any one rank's state serves all."""
        return self._cursor.state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Takes the state's seed, and makes the next iteration go on from where the state was saved."""
        self._cursor.load(*self._cursor.parse(state))

    def torch(self, device: Any = None) -> "Loader[Any, Any]":
        """This loader, yielding torch tensors on `device`. The two share their epoch and state."""
        device = require("torch", "loader.torch()").device("cpu" if device is None else device)
        return self._in_form(CudaForm(device) if device.type == "cuda" else TorchForm(device))

    def jax(self) -> "Loader[Any, Any]":
        """This loader, yielding JAX arrays. The two share their epoch and state."""
        require("jax", "loader.jax()")
        return self._in_form(JaxForm())

    def numpy(self) -> "Loader[Array, Any]":
        """This loader, yielding NumPy arrays. The two share their epoch and state."""
        return self._in_form(NumpyForm())

    def __repr__(self) -> str:
        shard = f", shard={self._shard!r}" if self._shard else ""
        return f"Loader({self._dataset!r}, size={self.batch_size}, seed={self.seed}{shard})"

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_newest_iterator": None}

    def _in_form(self, form: Form) -> "Loader[Any, Any]":
        twin = copy.copy(self)
        twin._form = form
        return twin

    def _placed(self) -> Batching:
        """Found anew each time: Lightning and spawned jobs start their ranks after the loader is made."""
        rank, world, _ = ranks.place(self._shard)
        if rank is None:
            raise RuntimeError(
                f"WORLD_SIZE is {world}, but RANK does not say which of them this is; "
                "start torch.distributed first, or pass shard=(rank, world)"
            )
        return self._batching._replace(rank=rank, world=world)

    def _walk(self, epoch: int) -> Pass:
        return self._cursor.ordering.walk(self.seed, epoch)

    def _upcoming(self) -> tuple[Progress, Open]:
        start = self._cursor.upcoming
        walk, feed, form, threads = self._walk(start.epoch), self._dataset.feed, self._form, self.threads
        progress = Progress(start, Plan(self._placed(), walk.length, start.position))
        return progress, lambda runs: form.deliver(partial(feed.stream, walk, runs, threads))

    def _drive_to(self, epoch: int) -> None:
        self.set_epoch(epoch)
        self._cursor.is_driven = True
        iterator = None if self._newest_iterator is None else self._newest_iterator()
        newest = self._cursor.newest
        if iterator is not None and iterator.progress is newest and newest.is_unread:
            progress, open_stream = self._upcoming()
            iterator.restart(progress, open_stream)
            self._cursor.newest = progress

    def _refuse_drift(self, job: ranks.Job, epoch: int) -> None:
        cursor = self._cursor
        if cursor.ordering.shards_itself():
            raise ValueError("the sampler already shards; drop it for shuffle=True, or pass shard=False")
        identity = cursor.ordering.identity(epoch)
        if identity is None:
            raise ValueError(
                "the sampler draws by itself, so with shard= the ranks would disagree on the order; "
                "use shuffle=True, tt.WeightedSampler, or a function that depends on the epoch alone"
            )
        if cursor.ordering.uses_seed and not cursor.is_seeded:
            raise ValueError("a sharded random order needs a seed; pass the same seed= on every rank")
        if job.group is not None and not cursor.ranks_agree:
            settings = {
                "seed": self.seed if cursor.ordering.uses_seed else 0,
                "dataset length": cursor.ordering.samples,
                "batch size": self.batch_size,
                "drop_last": self.drop_last,
                "order's checksum": zlib.crc32(identity.encode()),
            }
            gathered = zip(*ranks.gather(job, list(settings.values())), strict=True)
            for name, values in zip(settings, gathered, strict=True):
                if len(set(values)) > 1:
                    raise ValueError(f"the ranks differ in {name}, {list(values)}; give all of them the same")
            cursor.ranks_agree = True


class RankSampler:
    """What training frameworks look for as `loader.sampler`."""

    def __init__(self, loader: Loader[Any, Any]) -> None:
        self._loader = loader

    def set_epoch(self, epoch: int) -> None:
        """As `loader.set_epoch`, but also for an iterator not yet read: Lightning makes that first."""
        self._loader._drive_to(epoch)

    def __iter__(self) -> Iterator[int]:
        walk = self._loader._walk(self._loader.epoch)
        for span in spans_of(Plan(self._loader._placed(), walk.length).runs()):
            yield from walk.order().take(span)[: span.valid].tolist()

    def __len__(self) -> int:
        length = self._loader._cursor.ordering.length(self._loader.epoch)
        return sum(run.span.valid * run.repeat for run in Plan(self._loader._placed(), length).runs())
