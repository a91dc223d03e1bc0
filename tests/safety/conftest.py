import pytest

from typedtensor._native import engine


@pytest.fixture(params=engine.supported_targets())
def target(request):
    """Runs a test on each instruction set that this processor has."""
    usual = engine.current_target()
    engine.select_target(request.param)
    yield request.param
    engine.select_target(usual)
