"""Datasets and batches that several tests share."""

import numpy as np

import typedtensor as tt


def images(array, targets=None, **facts):
    return tt.Dataset.from_images(array, targets, layout="NCHW", **facts)


def copies(image, count, **facts):
    return images(np.broadcast_to(image, (count, *image.shape)), **facts)


def coordinates(height, width):
    """An image whose two channels are each pixel's x and y, so that a result says where it came from."""
    return np.indices((height, width), np.float32)[::-1].copy()


def whole_epoch(ds, seed=0, epoch=0, **settings):
    """(inputs, targets) as arrays, in one batch."""
    loader = ds.batches(len(ds), seed=seed, **settings).numpy()
    loader.set_epoch(epoch)
    return tuple(next(iter(loader)))


def augmented(array, *transforms, **facts):
    return whole_epoch(images(array, **facts).augment(*transforms))[0]
