"""Cuts the sample that the package ships from the whole Fashion-MNIST.

apt-get install dataset-fashion-mnist
python -m scripts.cut_fashion_sample /usr/share/datasets/fashion-mnist
"""

import argparse
from pathlib import Path

import numpy as np

import typedtensor as tt

TARGET = Path(__file__).parents[1] / "typedtensor" / "datasets" / "fashion_sample_files"
IMAGES_PER_CLASS = {"train": 200, "t10k": 50}


def cut(source: Path, target: Path) -> None:
    """Keep the first images of each class, in their original order."""
    for prefix, count in IMAGES_PER_CLASS.items():
        names = f"{prefix}-images-idx3-ubyte", f"{prefix}-labels-idx1-ubyte"
        images, labels = (tt.read_idx(source / f"{name}.gz").numpy() for name in names)
        rows = np.sort(np.concatenate([np.flatnonzero(labels == label)[:count] for label in range(10)]))
        for name, array in zip(names, (images, labels), strict=True):
            tt.write_idx(target / f"{name}.gz", array[rows])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Cut the packaged sample from Fashion-MNIST.")
    parser.add_argument("source", type=Path, help="the folder with Fashion-MNIST's four files")
    cut(parser.parse_args().source, TARGET)
