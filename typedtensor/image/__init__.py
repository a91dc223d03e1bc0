"""The kernels as functions."""

from typedtensor.image.affine import Affine
from typedtensor.image.functions import gather, kernel_info, normalize, resize, standardize, warp_affine

__all__ = ["Affine", "gather", "kernel_info", "normalize", "resize", "standardize", "warp_affine"]
