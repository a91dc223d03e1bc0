"""Peers that run on torch."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn import functional

from benchmarks.timing import THREADS, Epoch
from benchmarks.workloads import BIAS, DEGREES, GAIN, MEAN, SHEAR, SHIFT, STD, ZOOM, Workload, random_matrices

torch.set_num_threads(THREADS)

# A cutout of 8 on 32 pixels, as RandomErasing's scale and ratio.
CUTOUT = (1 / 16, 1 / 16), (1, 1)


def whole_batches(work: Workload, make: Callable[[torch.Tensor], torch.Tensor]) -> Epoch:
    labels = torch.from_numpy(work.labels)

    def epoch() -> Iterator[Any]:
        for indices in torch.from_numpy(work.shuffled()):
            yield make(indices), labels[indices]

    return epoch


def planar(work: Workload) -> torch.Tensor:
    return torch.from_numpy(work.images).permute(0, 3, 1, 2).contiguous()


def batched(work: Workload) -> Epoch | None:
    """The whole set as one tensor, padded beforehand."""
    images, count, side = planar(work), work.batch_size, work.side
    if work.name == "cifar":
        images = functional.pad(images, [4] * 4, "reflect").unfold(2, side, 1).unfold(3, side, 1)

    def crop_flip_cutout(indices: torch.Tensor) -> torch.Tensor:
        top, left = torch.randint(9, (2, count))
        batch = images[indices, :, top, left]
        batch = torch.where(torch.rand(count, 1, 1, 1) < 0.5, batch.flip(-1), batch)
        offsets = torch.arange(side) - torch.randint(side - 7, (2, count, 1))
        rows, columns = (offsets >= 0) & (offsets < 8)
        return batch.masked_fill_(rows[:, None, :, None] & columns[:, None, None, :], 0)

    def make(indices: torch.Tensor) -> torch.Tensor:
        batch = (
            crop_flip_cutout(indices) if work.name == "cifar" else images.index_select(0, indices)
        ).float()
        if work.warps:
            theta = torch.from_numpy(random_matrices(count, 1, 1))
            theta[:, :, :2] *= side / work.shape[1]
            grid = functional.affine_grid(theta, [count, work.shape[3], side, side], align_corners=False)
            batch = functional.grid_sample(batch, grid, align_corners=False)
        return batch.mul_(float(GAIN)).add_(float(BIAS))

    return None if work.name == "crop224" else whole_batches(work, make)


def kornia(work: Workload) -> Epoch:
    from kornia import augmentation as k

    warp = k.RandomAffine(DEGREES, (SHIFT, SHIFT), ZOOM, SHEAR, p=1)
    flip, size = k.RandomHorizontalFlip(), (work.side, work.side)
    steps = {
        "affine": [warp],
        "cifar": [k.RandomCrop(size, 4, padding_mode="reflect"), flip, k.RandomErasing(*CUTOUT, p=1)],
        "warp224": [warp, k.CenterCrop(size)],
        "crop224": [k.RandomResizedCrop(size), flip],
    }
    run = torch.nn.Sequential(*steps.get(work.name, []), k.Normalize(255 * MEAN, 255 * STD))
    images = planar(work)
    return whole_batches(work, lambda indices: run(images[indices].float()))


class Items(torch.utils.data.Dataset[Any]):
    def __init__(self, work: Workload, transform: Callable[[Any], Any]) -> None:
        self.images, self.labels, self.transform = work.images, work.labels, transform

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> Any:
        return self.transform(self.images[index]), self.labels[index]


def data_loader(work: Workload, transform: Callable[[Any], Any]) -> Epoch:
    loader = torch.utils.data.DataLoader(
        Items(work, transform), work.batch_size, shuffle=True, num_workers=THREADS, persistent_workers=True
    )
    return lambda: loader


def torchvision(work: Workload) -> Epoch:
    from torchvision.transforms import v2

    warp = v2.RandomAffine(DEGREES, (SHIFT, SHIFT), ZOOM, SHEAR, v2.InterpolationMode.BILINEAR)
    flip = v2.RandomHorizontalFlip()
    steps = {
        "affine": [warp],
        "cifar": [v2.RandomCrop(work.side, 4, padding_mode="reflect"), flip, v2.RandomErasing(1, *CUTOUT)],
        "warp224": [warp, v2.CenterCrop(work.side)],
        "crop224": [v2.RandomResizedCrop(work.side), flip],
    }
    run = v2.Compose(
        [*steps.get(work.name, []), v2.ToDtype(torch.float32, True), v2.Normalize([MEAN], [STD])]
    )
    return data_loader(work, lambda image: run(torch.from_numpy(image).permute(2, 0, 1)))


def albumentations(work: Workload) -> Epoch:
    import albumentations as a
    import cv2

    cv2.setNumThreads(0)
    size = {"height": work.side, "width": work.side}
    warp = a.Affine(
        rotate=(-DEGREES, DEGREES), scale=ZOOM, shear=(-SHEAR, SHEAR), translate_percent=(-SHIFT, SHIFT), p=1
    )
    hole = a.CoarseDropout(num_holes_range=(1, 1), hole_height_range=(8, 8), hole_width_range=(8, 8), p=1)
    pad = a.Pad(padding=4, border_mode=cv2.BORDER_REFLECT_101)
    steps = {
        "affine": [warp],
        "cifar": [pad, a.RandomCrop(**size), a.HorizontalFlip(), hole],
        "warp224": [warp, a.CenterCrop(**size)],
        "crop224": [a.RandomResizedCrop(size=(work.side, work.side)), a.HorizontalFlip()],
    }
    normalize = a.Normalize(mean=(MEAN,) * work.shape[3], std=(STD,) * work.shape[3])
    run = a.Compose([*steps.get(work.name, []), normalize], telemetry=False)
    return data_loader(work, lambda image: run(image=image)["image"].transpose(2, 0, 1))
