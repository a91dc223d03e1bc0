import os
import resource

import numpy as np
import pytest

import typedtensor as tt


@pytest.mark.skipif(not hasattr(os, "posix_fadvise"), reason="cannot empty the page cache")
def test_rows_requested_from_disk_are_the_right_ones(tmp_path):
    count, width = 70_000, 1001  # above the size at which a loader watches for disk reads
    path = tmp_path / "rows.bin"
    with path.open("wb") as file:
        np.arange(count * width, dtype=np.int32).tofile(file)
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    rows = np.memmap(path, np.int32, "r", shape=(count, width))
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_majflt
    for _, batch in zip(range(20), tt.Dataset(rows).batches(64, shuffle=True, seed=0).numpy(), strict=False):
        np.testing.assert_array_equal(batch.inputs, batch.indices[:, None] * width + np.arange(width))
    path.unlink()
    if resource.getrusage(resource.RUSAGE_SELF).ru_majflt == faults:
        pytest.skip("the temporary folder is in memory")
