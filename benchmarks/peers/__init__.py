"""The peers on the reference workloads. Each takes a workload, and gives None if it cannot do it."""

# The name in reports, and the module and function here.
PEERS = {
    "NumPy, OpenCV by hand": "by_hand.opencv",
    "Numba by hand": "with_numba.fused",
    "torch by hand": "with_torch.batched",
    "Kornia": "with_torch.kornia",
    "DALI (CPU)": "with_dali.pipeline",
    "Albumentations": "with_torch.albumentations",
    "torchvision": "with_torch.torchvision",
}
