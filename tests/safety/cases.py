"""Seeded batches for the native code: arrays, programs, and which rows to take.

Programs come from the public steps, so the cases do not depend on how the kernels divide the work.
"""

import itertools
from dataclasses import dataclass
from typing import NamedTuple
from unittest import mock

import numpy as np

import typedtensor as tt
from tests.safety import programs
from tests.safety.arrays import LAYOUTS, laid_out, random_values
from tests.safety.programs import MAKERS, NUMPY_DTYPES, extended, pick, random_chain
from typedtensor._native import engine
from typedtensor.image.operations import Operation
from typedtensor.transforms import compilation
from typedtensor.transforms.labels import Mix, OneHot
from typedtensor.transforms.shaping import RandomCrop, Resize
from typedtensor.transforms.spec import Spec
from typedtensor.transforms.values import ChannelsLast, Convert, Flatten, Standardize

PIXEL_DTYPES = [np.dtype(name) for name in ("uint8", "uint16", "float32")]


class Recipe(NamedTuple):
    """The arguments of `engine.Program`, which does not give them back."""

    operations: list
    streams: list
    source_dtype: np.dtype
    source_size: tuple
    dtype: np.dtype
    size: tuple
    shape: tuple
    channels_last: bool = False


@dataclass
class Case:
    name: str
    arrays: list
    recipes: list
    span: tuple
    seed: int = 0
    shuffle: bool = False
    indices: np.ndarray | None = None
    matrices: np.ndarray | None = None
    threads: int = 1

    @property
    def length(self):
        return len(self.arrays[0] if self.indices is None else self.indices)

    def run(self, arrays=None, allocate=np.empty):
        """The results from the compiled module, on its current target. A list is taken as separate items."""
        arrays = arrays or self.arrays
        compiled = [recipe and engine.Program(*recipe) for recipe in self.recipes]
        if self.matrices is not None:
            out = allocate((self.length, *compiled[0].shape), compiled[0].dtype)
            return [engine.run(arrays[0], compiled[0], out, self.threads, None, self.matrices)]
        sources = [
            engine.Items(x, [program] * len(x)) if isinstance(x, list) else x
            for x, program in zip(arrays, compiled, strict=True)
        ]
        pipeline = engine.Pipeline(*itertools.chain(*zip(sources, compiled, strict=True)))
        order = engine.Order(self.length, self.seed, shuffle=self.shuffle, indices=self.indices)
        return pipeline.batch(order, self.span, self.threads, allocate)[: len(arrays)]

    def expected(self):
        """The scalar target's results."""
        usual = engine.current_target()
        engine.select_target("scalar")
        try:
            return self.run()
        finally:
            engine.select_target(usual)


def _case(name, rng, steps, *arrays, size=None, **settings):
    with mock.patch.object(compilation, "Program", Recipe):
        recipes = steps.then().programs[: len(arrays)]
    size = len(arrays[0]) if size is None else size
    span = (int(rng.integers(9)), 1, size, size - (size > 2 and pick(rng, 0, 0, 1)))
    name = f"{name}: {arrays[0].dtype} {arrays[0].shape} strides {arrays[0].strides}, {steps}"
    return Case(" ".join(name.split()), list(arrays), recipes, span, int(rng.integers(2**63)), **settings)


def _images(rng, shape, dtype, layout):
    images = laid_out(rng, random_values(rng, shape, dtype, is_wild=rng.random() < 0.25), layout)
    return images, Spec.of(dtype, shape[1:], None if dtype.kind == "u" else 1.0, is_image=True)


def _ending(rng):
    conversion = [Convert(pick(rng, *NUMPY_DTYPES))] if rng.random() < 0.4 else []
    return *conversion, *pick(rng, [], [], [ChannelsLast()], [Flatten()])


def tail_cases(widths):
    """Each kind of step alone, at each width, on each dtype and layout that kernels read in place."""
    kinds = itertools.product(MAKERS, widths, PIXEL_DTYPES, ["planar", "packed"])
    for number, (kind, width, dtype, layout) in enumerate(kinds):
        rng = np.random.default_rng(number)
        channels = 3 if kind in ("colour", "grey") else pick(rng, 1 + (layout == "packed"), 3, 4)
        # An odd height gives planes every tail length too.
        images, spec = _images(rng, (3, channels, pick(rng, 1, 3, 5), width), dtype, layout)
        steps = extended(tt.Steps(spec), MAKERS[kind](rng, spec), *_ending(rng))
        yield _case(f"tail {number}", rng, steps, images)


def conversion_cases(lengths):
    """From each dtype to each other."""
    for number, (source, result, length) in enumerate(itertools.product(NUMPY_DTYPES, NUMPY_DTYPES, lengths)):
        rng = np.random.default_rng(number)
        rows = laid_out(rng, random_values(rng, (2, length), source, is_wild=True), pick(rng, *LAYOUTS))
        yield _case(
            f"conversion {number}", rng, tt.Steps(Spec.of(source, (length,))).then(Convert(result)), rows
        )


def _with_targets(rng, spec, count):
    """Steps for images with no targets, with labels or with masks; the targets; the steps that use them."""
    kind, dtype = rng.integers(3), pick(rng, *NUMPY_DTYPES[1:7])
    if kind == 0:
        return tt.Steps(spec), [], []
    shape = spec.shape[1:] if kind == 1 else ()
    targets = laid_out(rng, rng.integers(5, size=(count, *shape)).astype(dtype), pick(rng, *LAYOUTS[:-1]))
    if kind == 1:
        return tt.Steps(spec, Spec.of(dtype, shape), pick(rng, 255, -100)), [targets], []
    classes, alpha = int(rng.integers(5, 40)), pick(rng, 0.2, 1, 1e6, 5e-324)
    uses = pick(rng, OneHot(classes), Mix(classes, alpha), Mix(classes, 0, alpha), Mix(classes, 1, 1, 0.5))
    return tt.Steps(spec, Spec.of(dtype, shape)), [targets], [uses]


def _chain_case(name, rng, shape, **settings):
    dtype = pick(rng, *PIXEL_DTYPES, *PIXEL_DTYPES[::2], pick(rng, *NUMPY_DTYPES))
    images, spec = _images(rng, shape, dtype, pick(rng, *LAYOUTS))
    steps, targets, uses = _with_targets(rng, spec, len(images))
    steps = extended(random_chain(rng, steps, pick(rng, 0, 2, 3, 4, 6, 20)), *uses)
    steps = extended(random_chain(rng, steps, pick(rng, 0, 0, 1)), *_ending(rng))
    return _case(name, rng, steps, images, *targets, shuffle=True, **settings)


def chain_case(seed):
    """Any steps in any order, on any layout. Some images take several bands."""
    rng = np.random.default_rng(seed)
    sides = [pick(rng, 1, 2, *rng.integers(1, [12, 20, 36, 36, 100]).tolist()) for _ in range(2)]
    return _chain_case(f"chain {seed}", rng, (pick(rng, 1, 2, 4), pick(rng, 1, 2, 3, 3, 4, 5), *sides))


def threaded_case(seed):
    """A batch of many chunks."""
    rng = np.random.default_rng(seed)
    size, threads = pick(rng, 40, 150, 300), pick(rng, 2, 3, 8)
    return _chain_case(f"threaded {seed}", rng, (7, 3, 8, 12), size=size, threads=threads)


def large_case(seed):
    """One image and no target, large enough for threads to share."""
    rng = np.random.default_rng(seed)
    shape = (1, pick(rng, 3, 4), *rng.integers(220, 260, 2).tolist())
    images, spec = _images(rng, shape, pick(rng, *PIXEL_DTYPES), pick(rng, *LAYOUTS))
    steps = extended(random_chain(rng, tt.Steps(spec), 2), Standardize(), *_ending(rng))
    return _case(f"large {seed}", rng, steps, images, threads=pick(rng, 2, 3, 8))


def streamed_cases():
    """Batches that are written past the caches, in each size of pixel, and rows that are only copied."""
    kinds = [
        (3, "float32", False),
        (3, "float16", True),
        (4, "uint16", True),
        (2, "uint8", True),
        (1, None, False),
    ]
    for number, (channels, dtype, is_last) in enumerate(kinds):
        rng = np.random.default_rng(number)
        images, spec = _images(rng, (3, channels, 61, 75), np.dtype(np.uint8), "planar")
        steps = tt.Steps(spec)
        if dtype:
            steps = extended(steps, tt.RandomFlip(), Convert(np.dtype(dtype)), *[ChannelsLast()] * is_last)
        size = (24 << 20) // (images[0].size * steps.inputs.dtype.itemsize)
        yield _case(f"streamed {number}", rng, steps, images, size=size, threads=2)


def row_case(seed):
    """Samples that are not images, empty ones among them, taken by index."""
    rng = np.random.default_rng(seed)
    shape = tuple(rng.choice([0, 1, 1, 2, 3, 5, 17], rng.integers(5)).tolist())
    dtype = pick(rng, *NUMPY_DTYPES)
    rows = laid_out(rng, random_values(rng, (4, *shape), dtype, is_wild=True), pick(rng, *LAYOUTS))
    steps = tt.Steps(Spec.of(dtype, shape))
    if rng.random() < 0.5:
        steps = extended(steps, MAKERS["standardize"](rng, steps.inputs))
    indices = rng.integers(-4, 4, 6)
    return _case(f"row {seed}", rng, steps, rows, size=pick(rng, 0, 1, 6, 300), indices=indices)


def matrix_case(seed):
    """Matrices that `warp_affine` would refuse, since random steps can multiply up to such numbers."""
    rng = np.random.default_rng(seed)
    # Wide results skip their padding, and large sources are tabled in part or read in place.
    shape = (3, pick(rng, 1, 2, 3, 4), *rng.integers(1, pick(rng, 20, 20, (60, 200)), 2).tolist())
    images, spec = _images(rng, shape, pick(rng, *PIXEL_DTYPES), pick(rng, *LAYOUTS))
    size = (spec.channels, *rng.integers(1, pick(rng, 20, 20, (12, 200)), 2).tolist())
    sampling = spec.sampling("", pick(rng, "bilinear", "nearest"), **programs.padding(rng, spec))
    operation = Operation("given_matrix", (*sampling, *size[1:]))
    recipe = Recipe([operation], [0], spec.dtype, spec.size, spec.dtype, size, size)
    matrices = programs.wild_matrices(rng, 3)
    # The last sample has no slack, and this one reaches its last pixel.
    matrices[2] = np.column_stack([rng.uniform(-1.5, 1.5, (2, 2)), [shape[3] - 1, shape[2] - 1]])
    return Case(f"matrix {seed}", [images], [recipe], (0, 1, 3, 3), matrices=matrices[:: pick(rng, 1, -1)])


def inner_cases(seeds):
    """Packed pixels, read without clamps wherever a line of the result stays inside its source."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        shape = (3, pick(rng, 2, 3, 4), int(rng.integers(2, 30)), int(rng.integers(8, 90)))
        images, spec = _images(rng, shape, pick(rng, *PIXEL_DTYPES), "packed")
        images = images[:, :: pick(rng, 1, -1), :: pick(rng, 1, -1)]
        size = (spec.channels, int(rng.integers(1, 40)), int(rng.integers(64, 130)))
        sampling = spec.sampling("", pick(rng, "bilinear", "nearest"), pick(rng, "constant", "edge"), 7)
        operation = Operation("given_matrix", (*sampling, *size[1:]))
        recipe = Recipe(
            [operation], [0], spec.dtype, spec.size, pick(rng, spec.dtype, PIXEL_DTYPES[2]), size, size
        )
        # Rows that run along an edge, or through a corner, at every slope down to none.
        linear = rng.uniform(-1, 1, (3, 2, 2)) * rng.choice([1, 1, 0.1, 1e-3, 1e-7, 0], (3, 2, 2))
        corners = rng.integers(2, size=(3, 2)) * (shape[3] - 1, shape[2] - 1) + rng.uniform(-3, 3, (3, 2))
        matrices = np.dstack([linear, corners - linear @ (size[2] / 2, size[1] / 2)])
        yield Case(f"inner {seed}", [images], [recipe], (0, 1, 3, 3), matrices=matrices)


def steep_cases():
    """Turned columns of rows that lie a power of two apart, which are sampled from a copy."""
    kinds = itertools.product(PIXEL_DTYPES, ["planar", "packed"], ["bilinear", "nearest"], [1, 0.3])
    for number, (dtype, layout, interpolation, scale) in enumerate(kinds):
        rng = np.random.default_rng(number)
        images, spec = _images(rng, (2, 4, 40, 1024), dtype, layout)
        images = images[:, :3, :: pick(rng, 1, -1), -130:]
        spec = Spec.of(dtype, images.shape[1:], None if dtype.kind == "u" else 1.0, is_image=True)
        sampling = spec.sampling("", interpolation, pick(rng, "constant", "constant", "edge", "reflect"), 7)
        size = (3, 130, 40)
        operation = Operation("given_matrix", (*sampling, *size[1:]))
        recipe = Recipe([operation], [0], dtype, spec.size, dtype, size, size)
        # The first pixel of the result is the last of the source.
        matrices = np.array([[[0.01, -scale, 129], [-1, -0.01, 39]]] * 2)
        yield Case(f"steep {number}", [images], [recipe], (0, 1, 2, 2), matrices=matrices)


def gapped_cases(widths):
    """Warps of pixels with unused elements between them, so that the array ends before its last row does."""
    for number, (width, dtype, channels) in enumerate(itertools.product(widths, PIXEL_DTYPES, [1, 2])):
        rng = np.random.default_rng(number)
        images = random_values(rng, (2, 3, width, 3), dtype, is_wild=False)[..., :channels].transpose(
            0, 3, 1, 2
        )
        spec = Spec.of(dtype, images.shape[1:], None if dtype.kind == "u" else 1.0, is_image=True)
        warp = tt.RandomRotation(3, interpolation=pick(rng, "bilinear", "nearest"))
        yield _case(f"gapped {number}", rng, extended(tt.Steps(spec), warp), images)


def pixel_cases(widths):
    """Crops, flips and fills from bytes to bytes."""
    kinds = itertools.product(widths, [1, 3, 4], ["planar", "packed"], [[], [ChannelsLast()]])
    for number, (width, channels, layout, ending) in enumerate(kinds):
        rng = np.random.default_rng(number)
        images, spec = _images(rng, (3, channels, 5, width), np.dtype(np.uint8), layout)
        crop = RandomCrop((4, width), 2, pick(rng, "constant", "edge", "reflect"), 7)
        steps = extended(tt.Steps(spec), crop, tt.RandomFlip(), tt.Cutout(1, fill=9), *ending)
        yield _case(f"pixels {number}", rng, steps, images)


def halved_cases(widths):
    """Bytes that are resized to exactly half, and then perhaps cropped and flipped."""
    for number, (width, layout) in enumerate(itertools.product(widths, LAYOUTS)):
        rng = np.random.default_rng(number)
        size = pick(rng, 1, 2, 3, 20), 31 + width
        shape = (3, pick(rng, 1, 2, 3, 4, 5), 2 * size[0], 2 * size[1])
        images, spec = _images(rng, shape, np.dtype(np.uint8), layout)
        crop = RandomCrop((size[0], size[1] - pick(rng, 0, 1, 2)), 0, "constant", 0)
        flips = tt.RandomFlip(), tt.RandomFlip("vertical")
        steps = extended(
            tt.Steps(spec), Resize(size, None, pick(rng, True, True, False)), crop, *flips, *_ending(rng)
        )
        yield _case(f"halved {number}", rng, steps, images)


def failing_cases():
    """Batches that one thread abandons while others work on them."""
    rng = np.random.default_rng(0)
    images, spec = _images(rng, (400, 1, 30, 30), PIXEL_DTYPES[0], "planar")
    numbers = np.arange(400)
    label, mask = Spec.of(numbers.dtype, ()), Spec.of(numbers.dtype, (30, 30))
    masks = np.broadcast_to(numbers[:, None, None] << 16, (400, 30, 30))
    yield _case("bad index", rng, tt.Steps(spec), images, indices=numbers * 2, threads=4)
    yield _case("bad label", rng, tt.Steps(spec, label).then(OneHot(200)), images, numbers, threads=4)
    yield _case("bad mask", rng, tt.Steps(spec, mask, 255).then(tt.RandomFlip()), images, masks, threads=4)


def mixed_cases(seeds):
    """All the kinds that come from a seed."""
    for seed in seeds:
        yield chain_case(seed)
        yield matrix_case(seed)
        if seed % 4 == 0:
            yield row_case(seed)


def quick_cases():
    """Every tail of the widest vector, with and without a whole one before it."""
    widths = range(1, 34)
    return itertools.chain(
        tail_cases(widths),
        conversion_cases(widths),
        pixel_cases(widths),
        halved_cases(widths),
        inner_cases(range(600)),
        steep_cases(),
        gapped_cases(widths),
        mixed_cases(range(400)),
    )


def long_cases():
    """Tails of unrolled loops and of blocks too."""
    lengths = [*range(34, 67), 127, 128, 129, 255, 256, 257, 511, 513]
    return itertools.chain(
        tail_cases(lengths), conversion_cases(lengths), streamed_cases(), mixed_cases(range(600, 10_000))
    )


def threaded_cases(count):
    return itertools.chain(
        map(threaded_case, range(count)), map(large_case, range(count // 3)), failing_cases()
    )
