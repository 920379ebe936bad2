import pytest

from tests.cookbook.forks import forget_loaded


@pytest.fixture(scope="module", autouse=True)
def forks_are_forgotten():
    yield
    forget_loaded()
