from pathlib import Path

import numpy as np
import pytest

import typedtensor as tt
from tests.formats.builders import assert_holds, noise, svhn, write
from typedtensor.formats import matlab

scipy_io = pytest.importorskip("scipy.io")
IMAGES = noise(3, 3, 32, 32)


@pytest.mark.parametrize("compress", [True, False])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize("count", [1, 3])
def test_ten_means_zero(tmp_path, compress, dtype, count):
    write(tmp_path / "test_32x32.mat", svhn(IMAGES[:count], np.array([10, 1, 9][:count], dtype), compress))
    assert_holds(tt.load(tmp_path), IMAGES[:count], [0, 1, 9][:count])


def test_images_larger_than_one_piece_of_the_inflater(tmp_path):
    images = np.concatenate([noise(400, 3, 32, 32), np.zeros((800, 3, 32, 32), np.uint8)])
    assert_holds(tt.load(write(tmp_path / "a.mat", svhn(images, [1] * 1200))), images, [1] * 1200)


@pytest.mark.parametrize("compress", [True, False])
def test_a_file_cut_short_is_refused(tmp_path, compress):
    content = svhn(IMAGES, [1, 2, 3], compress)
    for length in (100, 128, 132, 5000, len(content) - 1):
        with pytest.raises(tt.DataError, match="cut short"):
            tt.load(write(tmp_path / "a.mat", content[:length]))


def test_a_damaged_type_code_is_an_error_and_not_a_crash(tmp_path):
    content = bytearray(svhn(IMAGES, [1, 2, 3], compress=False))
    content[184] = 0x77
    with pytest.raises(tt.DataError, match="damaged"):
        tt.load(write(tmp_path / "a.mat", content))


@pytest.mark.parametrize("version", ["6.1_SOL2", "6.5.1_GLNX86", "7.4_GLNX86"])
def test_files_that_matlab_itself_wrote_read_as_in_scipy(version):
    """Big-endian, plain and compressed."""
    path = Path(scipy_io.__file__).parent / "matlab" / "tests" / "data" / f"test3dmatrix_{version}.mat"
    if not path.exists():
        pytest.skip("this SciPy has no test files")
    ours = matlab.read_arrays(path, {"test3dmatrix"})["test3dmatrix"]
    np.testing.assert_array_equal(ours, scipy_io.loadmat(path)["test3dmatrix"])
