import numpy as np
import pytest

import typedtensor as tt
from tests.image.reference import FLOAT_TOLERANCE, assert_within, random_matrices, white_noise

torch = pytest.importorskip("torch")
functional = torch.nn.functional


@pytest.mark.filterwarnings("ignore:Since version 1.3.0")
@pytest.mark.parametrize(
    ("padding", "mode", "align_corners"),
    [
        ("constant", "zeros", False),
        ("constant", "zeros", True),
        ("edge", "border", False),
        ("edge", "border", True),
        # Without aligned corners, torch mirrors about the outer edge, which is another padding.
        ("reflect", "reflection", True),
    ],
)
@pytest.mark.parametrize(
    ("source", "size"), [((28, 28), (28, 28)), ((13, 40), (13, 40)), ((31, 9), (12, 50)), ((1, 5), (1, 5))]
)
def test_from_normalized_matches_grid_sample(source, size, padding, mode, align_corners):
    images = white_noise((5, 2, *source), np.float32)
    theta = random_matrices(5, (1, 1))
    grid = functional.affine_grid(torch.from_numpy(theta), (5, 2, *size), align_corners)
    expected = functional.grid_sample(
        torch.from_numpy(images).double(), grid, "bilinear", mode, align_corners
    )
    affine = tt.Affine.from_normalized(torch.from_numpy(theta), align_corners=align_corners)
    assert_within(tt.warp_affine(images, affine, size, padding=padding), expected.numpy(), FLOAT_TOLERANCE)


@pytest.mark.parametrize("antialias", [True, False])
@pytest.mark.parametrize("size", [(1, 1), (7, 90), (37, 53), (100, 20)])
def test_resize_matches_interpolate(size, antialias):
    images = white_noise((2, 3, 37, 53), np.float32)
    expected = functional.interpolate(
        torch.from_numpy(images).double(), size, mode="bilinear", antialias=antialias
    )
    assert_within(tt.resize(images, size, antialias), expected.numpy(), FLOAT_TOLERANCE)


def test_a_matrix_means_what_it_does_to_opencv():
    cv2 = pytest.importorskip("cv2")
    rows, columns = np.indices((30, 50), np.float32)
    ramp = 2 * rows + columns
    matrix = cv2.getRotationMatrix2D((24.5, 14.5), 25, 1.3)
    assert_within(tt.Affine.rotation(25).then(tt.Affine.scale(1.3)).matrix((30, 50)), matrix, 1e-9)
    expected = cv2.warpAffine(ramp, matrix, (50, 30), borderMode=cv2.BORDER_REFLECT_101)
    # OpenCV may round coordinates to 1/32 of a pixel.
    assert_within(tt.warp_affine(ramp[None, None], matrix, padding="reflect").numpy()[0, 0], expected, 0.1)
