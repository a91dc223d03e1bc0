import pytest

from tests.typing.project import Project

pytest.importorskip("mypy")


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    """Shared, so that mypy reads the library and NumPy once."""
    return Project(tmp_path_factory.mktemp("project"))
