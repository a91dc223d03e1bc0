"""What the kernel functions have in common: `out=`, targets and threads."""

import os
import subprocess
import sys

import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import PADDINGS, interleaved, random_matrices, white_noise
from tests.image.targets import assert_same_bytes_everywhere

# Each gives a result of the shape and dtype of a float input.
KERNELS = {
    "gather": lambda x, **more: tt.gather(x, np.arange(len(x))[::-1], **more),
    "standardize": lambda x, **more: tt.standardize(x, (1, 2, 3), 4, **more),
    "warp_affine": lambda x, **more: tt.warp_affine(x, tt.Affine.rotation(30), **more),
    "resize": lambda x, **more: tt.resize(x, x.shape[2:], **more),
}


@pytest.mark.parametrize("name", KERNELS)
def test_out_may_be_plain_strided_or_the_input(name):
    x = white_noise((4, 3, 9, 11), np.float32)
    expected = KERNELS[name](x).numpy()
    for out in np.zeros_like(x), interleaved(np.zeros_like(x)), tt.asarray(np.zeros_like(x)), x:
        result = KERNELS[name](x, out=out)
        assert np.array_equal(out, expected)
        assert np.shares_memory(result.numpy(), np.asarray(out))


@pytest.mark.parametrize("name", KERNELS)
def test_a_wrong_out_is_refused(name):
    x = white_noise((4, 3, 9, 11), np.float32)
    with pytest.raises(tt.ShapeError, match=f"{name}: out"):
        KERNELS[name](x, out=x[1:].copy())
    with pytest.raises(tt.DTypeError, match=f"{name}: out"):
        KERNELS[name](x, out=x.astype(np.float64))
    with pytest.raises(ValueError, match="read-only"):
        KERNELS[name](x, out=np.broadcast_to(np.float32(0), x.shape))


def every_kernel(images, threads):
    count, channels, height, width = images.shape
    matrices = random_matrices(count, (height, width))
    mean = np.linspace(0.1, 0.9, channels)
    return [
        tt.gather(images, np.arange(count)[::-1], threads=threads),
        *(tt.standardize(images, mean, 0.3, dtype, threads=threads) for dtype in (tt.Float, tt.Half)),
        *(
            tt.resize(images, size, threads=threads)
            for size in [(height + 3, width // 2 + 1), (5, 2 * width)]
        ),
        *(
            tt.warp_affine(images, matrices, None, interpolation, padding, 7, threads=threads)
            for interpolation in ("bilinear", "nearest")
            for padding in PADDINGS
        ),
    ]


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize(
    "shape", [(2, 1, 1, 1), (200, 1, 28, 28), (9, 3, 67, 131), (3, 4, 9, 50), (3, 5, 6, 7)]
)
def test_same_bytes_on_every_target_and_thread_count(shape, dtype):
    images = white_noise(shape, dtype)
    assert_same_bytes_everywhere(lambda threads: every_kernel(images, threads), "planar")
    assert_same_bytes_everywhere(lambda threads: every_kernel(interleaved(images), threads), "interleaved")


@pytest.mark.parametrize("width", range(1, 35))
def test_same_bytes_for_every_tail_length(width):
    images = white_noise((2, 3, 3, width))
    assert_same_bytes_everywhere(
        lambda threads: every_kernel(images, threads) + every_kernel(interleaved(images), threads)
    )


def report_with(isa):
    code = "import typedtensor as tt; print(tt.kernel_info().isa)"
    environment = os.environ | {"TYPEDTENSOR_ISA": isa, "PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)


def test_the_environment_forces_a_target():
    assert report_with("").stdout.strip() == tt.kernel_info().supported[0]
    assert report_with("scalar").stdout.strip() == "scalar"
    assert "this processor runs only" in report_with("mmx").stderr
