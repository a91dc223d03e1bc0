"""An immutable source of samples and a list of steps, typed by one sample."""

from __future__ import annotations

import copy
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar, TypeVarTuple, overload

from typedtensor.core import BatchSize, DType, Float, Tensor
from typedtensor.core.dtypes import to_numpy
from typedtensor.core.tensor import wrap
from typedtensor.data import layouts, splitting, whole_set
from typedtensor.data.arguments import as_indices, as_rows, position_in
from typedtensor.data.batch import Batch, make_batch
from typedtensor.data.chain import BatchFunction, Chain, keeps_masks
from typedtensor.data.feed import Feed
from typedtensor.data.loader import Loader
from typedtensor.data.orderings import Sampler
from typedtensor.data.ranks import Shard
from typedtensor.data.sources import ArraySource, Source
from typedtensor.image.arguments import Padding, PerChannel, Size, whole
from typedtensor.transforms import Transform, labels, shaping, values
from typedtensor.transforms.steps import Steps

if TYPE_CHECKING:
    from typing import Unpack

    from PIL import Image

    from typedtensor.data.keywords import Facts, Options

X = TypeVar("X", covariant=True)
Y = TypeVar("Y", covariant=True)
T = TypeVar("T")
D = TypeVar("D", bound=DType)
E = TypeVar("E", bound=DType)
Out = TypeVar("Out", bound=DType)
S = TypeVar("S", bound=tuple[Any, ...])
Xs = TypeVarTuple("Xs")
Ys = TypeVarTuple("Ys")

Layout = Literal["NHW", "NHWC", "NCHW"]
Function = Callable[[Any], Any] | Callable[[Any, Any], Any]

if TYPE_CHECKING:
    AnyTensor = Tensor[Any, Any]
    One = Tensor[D, tuple[*Xs]]
    Rows = Tensor[D, tuple[Any, *Xs]]
    Batched = Tensor[D, tuple[BatchSize, *Xs]]
    Picture = Tensor[D, tuple[Any, Any, Any]]


class Dataset(Generic[X, Y]):
    """Samples `(X, Y)` and the steps that they go through. Nothing is computed until a batch is asked for.

    `Dataset(inputs, targets)` wraps arrays of any dtype and shape, without a copy. `masks=` takes the place
    of targets that must follow the images' geometry. `max_value=` declares that Float images lie between 0
    and that value, which colour steps need. `mean=` and `std=` record published figures.
    """

    feed: Feed
    classes: tuple[str, ...] | None
    mean: Any
    std: Any

    @overload
    def __init__(
        self: Dataset[One[D, *Xs], One[E, *Ys]],
        inputs: Rows[D, *Xs],
        targets: Rows[E, *Ys],
        **facts: Unpack[Facts],
    ) -> None: ...
    @overload
    def __init__(
        self: Dataset[One[D, *Xs], None], inputs: Rows[D, *Xs], targets: None = None, **facts: Unpack[Facts]
    ) -> None: ...
    @overload
    def __init__(
        self: Dataset[AnyTensor, Any],
        inputs: object,
        targets: object = None,
        *,
        masks: object = None,
        **facts: Unpack[Facts],
    ) -> None: ...
    def __init__(
        self, inputs: Any, targets: Any = None, *, masks: Any = None, **facts: Unpack[Facts]
    ) -> None:
        self._start(partial(ArraySource, inputs, targets, masks), **facts)

    def _start(
        self,
        make_source: Callable[[int | None, float | None], Source],
        mask_fill: int | None = None,
        max_value: float | None = None,
        classes: Sequence[str] | None = None,
        mean: PerChannel | None = None,
        std: PerChannel | None = None,
    ) -> None:
        if isinstance(classes, str | int):
            raise TypeError(f"classes must be a sequence of names, not {classes!r}")
        names = None if classes is None else tuple(map(str, classes))
        source = make_source(mask_fill, max_value)
        vars(self).update(feed=Feed.of(source, source.no_steps), classes=names, mean=mean, std=std)

    @staticmethod
    def from_images(
        images: Any,
        targets: Any = None,
        layout: Layout | None = None,
        *,
        masks: Any = None,
        **facts: Unpack[Facts],
    ) -> Dataset[AnyTensor, Any]:
        """Images in any layout, without a copy. Samples are (C, H, W)."""
        array = as_rows(images, "images")
        name = layouts.infer_layout(array.shape) if layout is None else layouts.checked_layout(layout)
        return from_source(
            partial(ArraySource, layouts.planar(array, name), targets, masks, is_image=True), **facts
        )

    @staticmethod
    def from_items(
        source: Any,
        layout: Layout | Literal["HW", "HWC", "CHW"] | None = None,
        *,
        masks: Any = None,
        **facts: Unpack[Facts],
    ) -> Dataset[AnyTensor, Any]:
        """Anything with `__len__` and `__getitem__`, whose items are inputs or (input, target) pairs.

        Items are fetched on several threads, unless a loader has `threads=1` or its batches prove too quick
        to gain. Images may differ in size up to the first resize or crop. `masks` is True if the items'
        targets are masks, or a sequence of masks.
        """
        from typedtensor.data.items import ItemSource

        return from_source(partial(ItemSource, source, layout, masks), **facts)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a Dataset is immutable; cannot set {name!r}")

    def _with(self, feed: Feed) -> Any:
        twin = copy.copy(self)
        vars(twin)["feed"] = feed
        return twin

    def _then(self, *steps: Any) -> Dataset[Any, Any]:
        result: Dataset[Any, Any] = self._with(self.feed.then(*steps))
        return result

    # Selecting

    def __len__(self) -> int:
        return len(self.feed.source)

    @overload
    def __getitem__(self, index: slice) -> Dataset[X, Y]: ...
    @overload
    def __getitem__(self, index: int) -> tuple[X, Y]: ...
    def __getitem__(self, index: int | slice) -> tuple[X, Y] | Dataset[X, Y]:
        return self.subset(range(len(self))[index]) if isinstance(index, slice) else self.get(index)

    def __iter__(self) -> Iterator[tuple[X, Y]]:
        return map(self.get, range(len(self)))

    def get(self, index: int, seed: int = 0) -> tuple[X, Y]:
        """`ds[index]`, with a seed for the random steps."""
        index = position_in(index, len(self), "samples")
        inputs, targets = make_batch(self.feed.sample(index, 1, seed), lambda rows: wrap(rows[0, ...]))
        return inputs, targets

    def subset(self, indices: Any) -> Dataset[X, Y]:
        """The samples at `indices`, or where booleans are true, without a copy."""
        self._refuse_random("subset")
        result: Dataset[X, Y] = self._with(self.feed.select(as_indices(indices, len(self), "subset()")))
        return result

    def split(
        self, fractions: float | Sequence[float], seed: int = 0, stratify: bool = False
    ) -> tuple[Dataset[X, Y], ...]:
        """Random parts that hold every sample between them. `stratify` keeps each class's share in each."""
        self._refuse_random("split")
        parts = splitting.split(self.feed.source, fractions, seed, stratify)
        return tuple(self._with(self.feed.select(part)) for part in parts)

    def _refuse_random(self, name: str) -> None:
        if self.feed.chain.is_random:
            raise ValueError(
                f"{name}() of a dataset with random steps would augment validation data too; "
                f"call {name}() first, then augment the training part"
            )

    # Steps

    @property
    def steps(self) -> Steps | Chain:
        """The steps alone: call them on an image or a batch, or give them to `with_steps`."""
        return self.feed.chain if self.feed.chain.stages else self.feed.steps

    def with_steps(self, steps: Steps | Chain) -> Dataset[AnyTensor, Any]:
        """This dataset with another's steps after its own."""
        if not isinstance(steps, Steps | Chain):
            raise TypeError(f"with_steps() takes another dataset's .steps, not {type(steps).__name__}")
        result: Dataset[AnyTensor, Any] = self._with(self.feed.then_all(steps))
        return result

    def augment(self, *transforms: Transform) -> Dataset[X, Y]:
        """Applies the transforms in order, with fresh random parameters for every sample."""
        for transform in transforms:
            if not isinstance(transform, Transform):
                raise TypeError(
                    f"augment() takes typedtensor's transforms, such as tt.RandomFlip(), not {transform!r}; "
                    "for a function of your own use map_batches()"
                )
        return self._then(*transforms)

    def resize(
        self: Dataset[Tensor[D, S], T],
        size: Size | None = None,
        *,
        shorter: int | None = None,
        antialias: bool = True,
    ) -> Dataset[Picture[D], T]:
        """To `size`, or so that the shorter side is `shorter` and the proportions stay."""
        return self._then(shaping.Resize(size, shorter, antialias))

    def center_crop(self: Dataset[Tensor[D, S], T], size: Size) -> Dataset[Picture[D], T]:
        return self._then(shaping.CenterCrop(size))

    def random_crop(
        self: Dataset[Tensor[D, S], T],
        size: Size,
        pad: int = 0,
        padding: Padding = "reflect",
        fill: PerChannel = 0,
    ) -> Dataset[Picture[D], T]:
        """A crop from anywhere in the image, after padding each side by `pad`."""
        return self._then(shaping.RandomCrop(size, pad, padding, fill))

    def random_resized_crop(
        self: Dataset[Tensor[D, S], T],
        size: Size,
        scale: tuple[float, float] = (0.08, 1.0),
        ratio: tuple[float, float] = (3 / 4, 4 / 3),
        antialias: bool = True,
    ) -> Dataset[Picture[D], T]:
        """A crop with a random share of the area and ratio of width to height, resized to `size`."""
        return self._then(shaping.RandomResizedCrop(size, scale, ratio, antialias))

    @overload
    def normalize(
        self: Dataset[Tensor[D, S], T],
        mean: PerChannel = 0,
        std: PerChannel = 1,
    ) -> Dataset[Tensor[Float, S], T]: ...
    @overload
    def normalize(
        self: Dataset[Tensor[D, S], T], mean: PerChannel = 0, std: PerChannel = 1, dtype: type[Out] = ...
    ) -> Dataset[Tensor[Out, S], T]: ...
    def normalize(
        self, mean: PerChannel = 0, std: PerChannel = 1, dtype: type[DType] = Float
    ) -> Dataset[Any, Any]:
        """`(x / 255 - mean) / std`, or with 65535 for UInt16."""
        return self._then(values.Normalize(mean, std, to_numpy(dtype)))

    @overload
    def standardize(
        self: Dataset[Tensor[D, S], T],
        mean: PerChannel = 0,
        std: PerChannel = 1,
    ) -> Dataset[Tensor[Float, S], T]: ...
    @overload
    def standardize(
        self: Dataset[Tensor[D, S], T], mean: PerChannel = 0, std: PerChannel = 1, dtype: type[Out] = ...
    ) -> Dataset[Tensor[Out, S], T]: ...
    def standardize(
        self, mean: PerChannel = 0, std: PerChannel = 1, dtype: type[DType] = Float
    ) -> Dataset[Any, Any]:
        """`(x - mean) / std`."""
        return self._then(values.Standardize(mean, std, to_numpy(dtype)))

    def to(self: Dataset[Tensor[D, S], T], dtype: type[Out]) -> Dataset[Tensor[Out, S], T]:
        """The same values, unscaled, in another dtype."""
        return self._then(values.Convert(to_numpy(dtype)))

    def flatten(self: Dataset[Tensor[D, S], T]) -> Dataset[Tensor[D, tuple[Any]], T]:
        return self._then(values.Flatten())

    def channels_last(self: Dataset[Tensor[D, S], T]) -> Dataset[Picture[D], T]:
        return self._then(values.ChannelsLast())

    def one_hot(self: Dataset[T, AnyTensor], classes: int) -> Dataset[T, Tensor[Float, tuple[Any]]]:
        return self._then(labels.OneHot(classes))

    def mix(
        self: Dataset[T, AnyTensor], classes: int, mixup: float = 0.0, cutmix: float = 0.0, p: float = 1.0
    ) -> Dataset[T, Tensor[Float, tuple[Any]]]:
        """Mixup and CutMix within each batch, with soft labels. The two numbers are their Beta alphas."""
        return self._then(labels.Mix(classes, mixup, cutmix, p))

    def map_batches(self, fn: Function) -> Dataset[AnyTensor, Any]:
        """A step of your own, `fn(inputs) -> inputs` or `fn(inputs, targets) -> (inputs, targets)`.

        It gets tensors, returns CPU arrays with as many rows, and runs in the thread that calls `next`.
        """
        result: Dataset[AnyTensor, Any] = self._with(self.feed.then_call(BatchFunction(fn)))
        return result

    # Batches

    @overload
    def batches(
        self: Dataset[One[D, *Xs], One[E, *Ys]],
        size: int,
        *,
        drop_last: Literal[False] = False,
        pad_last: Literal[False] = False,
        **options: Unpack[Options],
    ) -> Loader[Batched[D, *Xs], Batched[E, *Ys]]: ...
    @overload
    def batches(
        self: Dataset[One[D, *Xs], One[E, *Ys]],
        size: int,
        *,
        drop_last: bool = False,
        pad_last: bool = False,
        **options: Unpack[Options],
    ) -> Loader[Rows[D, *Xs], Rows[E, *Ys]]: ...
    @overload
    def batches(
        self: Dataset[One[D, *Xs], None],
        size: int,
        *,
        drop_last: Literal[False] = False,
        pad_last: Literal[False] = False,
        **options: Unpack[Options],
    ) -> Loader[Batched[D, *Xs], None]: ...
    @overload
    def batches(
        self: Dataset[One[D, *Xs], None],
        size: int,
        *,
        drop_last: bool = False,
        pad_last: bool = False,
        **options: Unpack[Options],
    ) -> Loader[Rows[D, *Xs], None]: ...
    def batches(
        self,
        size: int,
        *,
        shuffle: bool = False,
        sampler: Sampler | None = None,
        seed: int | None = None,
        drop_last: bool = False,
        pad_last: bool = False,
        shard: Shard = None,
        threads: int | None = None,
    ) -> Loader[Any, Any]:
        """A loader of `size` samples a batch on each rank.

        Order and augmentation depend only on the seed, the epoch and the position in it. `shard` is
        `(rank, world)`, `"auto"`, or False for the whole set on every rank.
        """
        return Loader(
            self, size, shuffle=shuffle, sampler=sampler, seed=seed,
            drop_last=drop_last, pad_last=pad_last, shard=shard, threads=threads,
        )  # fmt: skip

    @overload
    def sample(
        self: Dataset[One[D, *Xs], One[E, *Ys]],
        offset: int,
        count: int,
        seed: int = 0,
    ) -> Batch[Rows[D, *Xs], Rows[E, *Ys]]: ...
    @overload
    def sample(
        self: Dataset[One[D, *Xs], None],
        offset: int,
        count: int,
        seed: int = 0,
    ) -> Batch[Rows[D, *Xs], None]: ...
    def sample(self, offset: int, count: int, seed: int = 0) -> Batch[Any, Any]:
        """The `count` samples from `offset` on, wrapping round at the end."""
        start = whole(offset, "offset", low=-(2**63))
        return make_batch(self.feed.sample(start, whole(count, "count", low=1), seed), wrap)

    @overload
    def sample_epoch(
        self: Dataset[One[D, *Xs], One[E, *Ys]], epoch: int, count: int, seed: int = 0
    ) -> Batch[Rows[D, *Xs], Rows[E, *Ys]]: ...
    @overload
    def sample_epoch(
        self: Dataset[One[D, *Xs], None], epoch: int, count: int, seed: int = 0
    ) -> Batch[Rows[D, *Xs], None]: ...
    def sample_epoch(self: Any, epoch: int, count: int, seed: int = 0) -> Any:
        """`sample(epoch * count, count)`: other samples to log in each epoch."""
        return self.sample(whole(epoch, "epoch") * whole(count, "count", low=1), count, seed)

    # The whole set

    def map(self, fn: Function, batch_size: int = 256, seed: int = 0) -> Dataset[AnyTensor, Any]:
        """A new dataset in memory, of what `fn` makes of every sample. `fn` is as in `map_batches`."""
        size = whole(batch_size, "batch_size", low=1)
        inputs, targets = whole_set.materialize(self.feed, BatchFunction(fn), size, seed)
        mask_fill = self.feed.source.mask_fill
        if mask_fill is not None and keeps_masks(inputs, targets):
            return Dataset(inputs, masks=targets, mask_fill=mask_fill, classes=self.classes)
        return Dataset(inputs, targets, classes=self.classes)

    def stats(self, seed: int = 0) -> whole_set.Stats:
        """Each channel's mean and std over every sample, in the units that `normalize` takes."""
        return whole_set.stats(self.feed, seed)

    def summary(self) -> whole_set.Summary:
        """The size, dtypes, shapes, steps and class counts, as text."""
        return whole_set.summary(self.feed, self.classes)

    def preview(
        self, count: int = 6, versions: int = 5, seed: int = 0, *, path: str | os.PathLike[str] | None = None
    ) -> Image.Image:
        """A labelled grid of originals beside augmented versions, up to the first `map_batches`.

        Notebooks show the result; `path`, or its `.save(path)`, writes it to a file.
        """
        from typedtensor.data.preview import preview

        rows, columns = whole(count, "count", low=1, high=256), whole(versions, "versions", low=1, high=64)
        picture = preview(self.feed, self.classes, rows, columns, seed)
        if path is not None:
            picture.save(path)
        return picture

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the samples, as the steps give them, to a folder that `tt.load` maps."""
        from typedtensor.data.storage import save

        save(self, path)

    def __repr__(self) -> str:
        steps = self.feed.steps
        kinds = f"{steps.inputs}, {steps.targets}"
        return (
            f"Dataset({len(self)} samples of {kinds}{', then map_batches' if self.feed.chain.stages else ''})"
        )


def from_source(
    make_source: Callable[[int | None, float | None], Source], **facts: Unpack[Facts]
) -> Dataset[AnyTensor, Any]:
    """A dataset over any kind of source, which is made from `mask_fill` and `max_value`."""
    dataset: Dataset[AnyTensor, Any] = object.__new__(Dataset)
    dataset._start(make_source, **facts)
    return dataset
