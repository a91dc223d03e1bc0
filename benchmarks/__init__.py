"""Benchmarks. Run each as `python -m benchmarks.NAME` from the checkout, with nothing else running."""

import os

# Albumentations otherwise reports its use and checks for updates over the network.
os.environ.update(ALBUMENTATIONS_NO_TELEMETRY="1", ALBUMENTATIONS_OFFLINE="1", NO_ALBUMENTATIONS_UPDATE="1")
