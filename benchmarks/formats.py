"""Opening and converting datasets, each beside what one would otherwise write.

Set TYPEDTENSOR_FASHION_MNIST to the folder of the whole set; without it, the packaged sample is repeated.
"""

import gzip
import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

import typedtensor as tt
from typedtensor.formats.loading import checked_options, open_dataset

IMAGES, LABELS = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"


def best_seconds(*calls: Callable[[], object], passes: int = 3) -> list[float]:
    """The calls take turns, so that a busy spell of the machine falls on all of them."""
    best = [float("inf")] * len(calls)
    for _ in range(passes):
        for at, call in enumerate(calls):
            start = time.perf_counter()
            call()
            best[at] = min(best[at], time.perf_counter() - start)
    return best


def compare(what: str, ours: Callable[[], object], peer_name: str, peer: Callable[[], object]) -> None:
    mine, theirs = best_seconds(ours, peer)
    print(
        f"{what:<46}{mine * 1e3:8.0f} ms   {peer_name:<14}{theirs * 1e3:6.0f} ms {theirs / mine:6.1f}x",
        flush=True,
    )


def fashion_folder(scratch: Path) -> Path:
    if whole := os.environ.get("TYPEDTENSOR_FASHION_MNIST"):
        return Path(whole)
    images, labels = tt.datasets.fashion_sample().sample(0, 60_000)
    tt.write_idx(scratch / IMAGES, images.numpy()[:, 0])
    tt.write_idx(scratch / LABELS, labels.numpy().astype(np.uint8))
    return scratch


def with_gzip(folder: Path) -> list[NDArray[np.uint8]]:
    offsets = {IMAGES: 16, LABELS: 8}
    return [
        np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=offsets[name])
        for name in offsets
    ]


def write_csv(path: Path, dataset: tt.Dataset[Any, Any], count: int) -> None:
    images, labels = dataset.flatten().sample(0, count)
    header = ",".join(["label", *(f"pixel{at}" for at in range(784))])
    np.savetxt(path, np.column_stack([labels.numpy(), images.numpy()]), "%d", ",", header=header, comments="")


def with_pandas(path: Path) -> object:
    return import_module("pandas").read_csv(path, dtype=np.uint8).to_numpy()


def write_photos(folder: Path, count: int, size: tuple[int, int], suffix: str) -> None:
    """Smooth shapes with some grain, which compress about as photos do."""
    rng = np.random.default_rng(0)
    for number in range(count):
        if number < 8:
            shapes = Image.fromarray(rng.integers(20, 235, (12, 16, 3), np.uint8)).resize(size)
            photo = Image.fromarray(np.asarray(shapes) + rng.integers(0, 16, (*size[::-1], 1), np.uint8))
            (folder / str(number)).mkdir(parents=True)
            photo.save(folder / str(number) / f"{number}{suffix}", quality=90)
        else:
            os.link(
                folder / str(number % 8) / f"{number % 8}{suffix}",
                folder / str(number % 8) / f"{number}{suffix}",
            )


def convert(folder: Path, target: Path, side: int) -> None:
    """What `typedtensor convert` does."""
    open_dataset(folder, checked_options(size=side), for_one_pass=True).save(target)


def with_pillow(folder: Path, target: Path, side: int) -> None:
    paths = sorted(folder.glob("*/*"))
    images = np.empty((len(paths), side, side, 3), np.uint8)
    for at, path in enumerate(paths):
        with Image.open(path) as photo:
            width, height = (length * side // min(photo.size) for length in photo.size)
            resized = photo.convert("RGB").resize((width, height), Image.Resampling.BILINEAR)
        left, top = (width - side) // 2, (height - side) // 2
        images[at] = np.asarray(resized.crop((left, top, left + side, top + side)))
    np.save(target, images)


def main(scratch: Path) -> None:
    folder = fashion_folder(scratch)
    compare(
        "open gzipped IDX, 60,000 images",
        partial(tt.datasets.fashion_mnist, folder),
        "gzip",
        partial(with_gzip, folder),
    )

    fashion = tt.datasets.fashion_mnist(folder)
    if find_spec("pandas") and find_spec("pyarrow"):
        write_csv(table := scratch / "table.csv", fashion, 20_000)
        compare("read CSV, 20,000 x 785", partial(tt.load, table), "pandas", partial(with_pandas, table))

    for count, size, suffix, side in [
        (400, (500, 375), ".jpg", 224),
        (40, (2000, 1500), ".jpg", 224),
        (200, (500, 375), ".png", 224),
        (4000, (32, 32), ".png", 32),
    ]:
        write_photos(photos := scratch / f"{count}{suffix}-photos", count, size, suffix)
        ours = partial(convert, photos, scratch / "converted", side)
        peer = partial(with_pillow, photos, scratch / "converted.npy", side)
        compare(f"convert {count:,} {suffix} of {size[0]} x {size[1]} to {side}", ours, "a Pillow loop", peer)

    for count in (100, 600_000):
        fashion.subset(np.arange(count) % len(fashion)).save(scratch / "saved")
        (seconds,) = best_seconds(partial(tt.load, scratch / "saved"), passes=20)
        print(f"{f'open a saved dataset of {count:,} images':<46}{seconds * 1e3:8.2f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
