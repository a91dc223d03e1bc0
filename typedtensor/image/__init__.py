"""The kernels as functions."""

from typedtensor.image.affine import Affine
from typedtensor.image.gathering import gather
from typedtensor.image.info import kernel_info
from typedtensor.image.resampling import resize, warp_affine
from typedtensor.image.scaling import normalize, standardize

__all__ = ["Affine", "gather", "kernel_info", "normalize", "resize", "standardize", "warp_affine"]
