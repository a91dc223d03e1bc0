"""Datasets, loaders and samplers."""

from typedtensor.data import presets
from typedtensor.data.batch import Batch
from typedtensor.data.dataset import Dataset
from typedtensor.data.evaluation import accuracy
from typedtensor.data.loader import Loader
from typedtensor.data.samplers import BalancedSampler, WeightedSampler

__all__ = ["BalancedSampler", "Batch", "Dataset", "Loader", "WeightedSampler", "accuracy", "presets"]
