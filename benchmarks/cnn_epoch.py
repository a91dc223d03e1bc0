"""An epoch of the example's CNN on Fashion-MNIST, fed by our loader and by torchvision's, on one recipe."""

import argparse
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch.utils.data import DataLoader, Dataset
from torchvision.transforms import v2  # type: ignore[import-untyped]

import typedtensor as tt
from examples.torch_cnn import MEAN, STD, fashion, make_model

BATCH = 128
WARP: dict[str, Any] = {"degrees": 10, "translate": (0.05, 0.05), "scale": (0.9, 1.1)}


class TorchvisionSet(Dataset[tuple[torch.Tensor, int]]):
    """Does for each sample what torchvision's FashionMNIST does."""

    def __init__(self, ds: tt.Dataset[Any, Any]) -> None:
        images, labels = ds.sample(0, len(ds))
        self.images, self.labels = images.numpy()[:, 0], labels.numpy().tolist()
        warp = v2.RandomAffine(**WARP, interpolation=v2.InterpolationMode.BILINEAR)
        to_floats = v2.PILToTensor(), v2.ToDtype(torch.float32, scale=True), v2.Normalize([MEAN], [STD])
        self.transform = v2.Compose([warp, v2.RandomHorizontalFlip(), *to_floats])

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, int]:
        return self.transform(Image.fromarray(self.images[index])), self.labels[index]


def report(name: str, loader: Iterable[Any], test: tt.Loader[Any, Any], epochs: int, device: str) -> None:
    torch.manual_seed(0)
    model = make_model().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)
    torch.autograd.backward(model(test[0].inputs[:BATCH]).sum())  # Leaves torch's first-call costs out.
    start = time.perf_counter()
    for _ in range(epochs):
        for batch in loader:
            images, labels = (x.to(device, non_blocking=True) for x in batch)
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(model(images), labels)
            torch.autograd.backward(loss)
            optimizer.step()
    loss.item()  # Waits for the device.
    seconds = (time.perf_counter() - start) / epochs
    print(f"{name:28} {seconds:6.2f} s an epoch   test accuracy {tt.accuracy(test, model):.4f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=os.environ.get("TYPEDTENSOR_FASHION_MNIST"))
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--workers", type=int, nargs="+", default=[0, 2], help="for torch's DataLoader")
    options = parser.parse_args()

    train = fashion(options.data, "train")
    test = fashion(options.data, "test").normalize(MEAN, STD).batches(250).torch(options.device)
    ours = train.augment(tt.RandomAffine(**WARP), tt.RandomFlip()).normalize(MEAN, STD)
    loaders: dict[str, Iterable[Any]] = {
        "typedtensor": ours.batches(BATCH, shuffle=True, seed=0).torch(options.device)
    }
    for workers in options.workers:
        loaders[f"torchvision, {workers} workers"] = DataLoader(
            TorchvisionSet(train), BATCH, shuffle=True, num_workers=workers,
            persistent_workers=workers > 0, pin_memory=options.device != "cpu",
        )  # fmt: skip
    print(f"{len(train):,} training images on {options.device}, {options.epochs} epochs")
    for name, loader in loaders.items():
        report(name, loader, test, options.epochs, options.device)


if __name__ == "__main__":
    main()
