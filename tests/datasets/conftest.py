import pytest

from typedtensor.datasets.catalog import CATALOG


@pytest.fixture(autouse=True)
def no_real_mirrors(monkeypatch):
    """No test may reach the datasets' own hosts."""
    for name, entry in CATALOG.items():
        monkeypatch.setitem(CATALOG, name, entry._replace(mirrors=()))
