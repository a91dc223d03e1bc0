import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def folder_from(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set")
    return Path(os.environ[variable])


@pytest.fixture(scope="session")
def real_files():
    """Public sample files that are not part of the project."""
    return folder_from("TYPEDTENSOR_TEST_DATA")


@pytest.fixture(scope="session")
def fashion_folder():
    """The four files of the whole Fashion-MNIST."""
    return folder_from("TYPEDTENSOR_FASHION_MNIST")
