"""Trains a small CNN on Fashion-MNIST with PyTorch, alone or on several ranks, and survives a restart.

    python examples/torch_cnn.py --data FOLDER
    torchrun --standalone --nproc-per-node 2 examples/torch_cnn.py --data FOLDER

Without --data it uses the small sample that comes with typedtensor. Run it again after an interruption, on
any number of ranks, and it goes on from the batch where the checkpoint was written.
"""

import argparse
import os
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch import nn

import typedtensor as tt

MEAN, STD = 0.2860, 0.3530


def make_model() -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(32 * 7 * 7, 128),
        nn.ReLU(),
        nn.Linear(128, 10),
    )


def fashion(folder: Path | None, split: Any) -> tt.Dataset[Any, Any]:
    return tt.datasets.fashion_mnist(folder, split) if folder else tt.datasets.fashion_sample(split)


def join_job() -> tuple[torch.device, int, int]:
    """This rank's device, its rank, and the number of ranks."""
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if not dist.is_torchelastic_launched():
        return device, 0, 1
    dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    return device, dist.get_rank(), dist.get_world_size()


def save(parts: dict[str, Any], path: Path) -> None:
    # Renamed into place, so that an interruption never leaves half a checkpoint.
    unfinished = path.with_name(path.name + ".part")
    torch.save({name: part.state_dict() for name, part in parts.items()}, unfinished)
    unfinished.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, help="the folder with Fashion-MNIST's four files")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch", type=int, default=128, help="samples a step, over all ranks")
    parser.add_argument("--checkpoint", type=Path, default=Path("torch_cnn.pt"))
    parser.add_argument("--every", type=int, default=100, help="steps between checkpoints")
    options = parser.parse_args()
    device, rank, world = join_job()

    train = (
        fashion(options.data, "train")
        .augment(tt.RandomAffine(degrees=10, translate=0.05, scale=(0.9, 1.1)), tt.RandomFlip())
        .normalize(MEAN, STD)
        .batches(options.batch // world, shuffle=True, seed=0, shard="auto")
        .torch(device)
    )
    test = fashion(options.data, "test").normalize(MEAN, STD).batches(250, shard="auto").torch(device)

    torch.manual_seed(0)
    model = make_model().to(device)
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)
    parts: dict[str, Any] = {"model": model, "optimizer": optimizer, "loader": train}
    if options.checkpoint.exists():
        for name, state in torch.load(options.checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)
    shared = nn.parallel.DistributedDataParallel(model) if world > 1 else model

    for epoch in range(train.epoch, options.epochs):
        for step, (images, labels) in enumerate(train, 1):
            optimizer.zero_grad()
            torch.autograd.backward(nn.functional.cross_entropy(shared(images), labels))
            optimizer.step()
            if rank == 0 and step % options.every == 0:
                save(parts, options.checkpoint)
        accuracy = tt.accuracy(test, model)
        if rank == 0:
            save(parts, options.checkpoint)
            print(f"epoch {epoch}: test accuracy {accuracy:.4f}")

    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
