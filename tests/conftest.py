import gc
import inspect
import os

import pytest
from hypothesis import HealthCheck, Phase, settings

# Seeded and quick by default. OCEAN_EXAMPLES=1000 searches harder.
settings.register_profile(
    "ocean",
    max_examples=int(os.environ.get("OCEAN_EXAMPLES", 30)),
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.generate],  # shrinking a failure that steps games takes minutes
)
settings.load_profile("ocean")

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Games in one file compile into a folder of the tests' own, which the workers share."""
    folder = tmp_path_factory.getbasetemp()
    shared = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
    os.environ["OCEAN_CACHE"] = str(shared / "cache")


@pytest.fixture
def surroundings(monkeypatch, tmp_path):
    """For commands: no window, no colour and an empty folder."""
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setenv("NO_COLOR", "1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def untimed(monkeypatch):
    """Columns are kept however slow they are, as under emulation or on a busy machine."""
    monkeypatch.setattr("ocean_envs.runtime.threads.SLOWER", float("inf"))


@pytest.fixture
def own_registry(monkeypatch):
    """What the test registers is forgotten after it, because other tests go through every game."""
    from ocean_envs import registry  # not before OMP_NUM_THREADS is set

    monkeypatch.setattr(registry, "_games", dict(registry._games))


def pytest_collection_modifyitems(items):
    """The slowest first, so that neither worker is left alone with one at the end."""
    items.sort(key=lambda item: not item.get_closest_marker("install"))


def pytest_collection_finish():
    """Spares the garbage collector, and each search for wrappers, all that the tests import."""
    gc.collect()
    gc.freeze()


def pytest_itemcollected(item):
    """Any test that calls `trajectory_hash` is golden, so `-m golden` cannot miss a game."""
    if "trajectory_hash" in inspect.unwrap(item.function).__code__.co_names:
        item.add_marker("golden")
