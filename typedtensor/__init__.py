"""Shape-checked tensors and fast, fused data loading for image models."""

from typedtensor import datasets as datasets
from typedtensor.core import *  # noqa: F403
from typedtensor.data import *  # noqa: F403
from typedtensor.formats import *  # noqa: F403
from typedtensor.image import *  # noqa: F403
from typedtensor.transforms import *  # noqa: F403

__version__ = "0.1.0"
