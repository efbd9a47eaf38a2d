"""Settings and fixtures for every test."""

import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parent.parent

# Kernels do not check bounds in production. Tests compile their own, which do.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("NUMBA_CACHE_DIR", str(ROOT / ".cache" / "numba"))
# The tests' frames are tiny and their processes many, so more threads only wait for each other.
os.environ.setdefault("POLARS_MAX_THREADS", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


_SECOND_BROKER = ("test_clients", "test_crashes", "test_outages", "test_lost_state", "test_group")
_LONGEST_FIRST = ("three brokers", "broker 1", "broker 2", "test_page", "test_seeds")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Share the tests out by file, and keep those that need a broker in three processes.

    Each process starts its own broker. Their tests mostly wait, so they begin first, and the rest
    use the cores meanwhile. That is why `scripts/test` runs more processes than there are cores.
    """

    def group(item):
        if "three_brokers" in item.fixturenames:
            return "three brokers"
        if "broker" in item.fixturenames:
            return f"broker {1 + (item.path.stem in _SECOND_BROKER)}"
        return item.path.stem

    places = {name: place for place, name in enumerate(_LONGEST_FIRST)}
    items.sort(key=lambda item: places.get(group(item), len(places)))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item).replace(" ", "-")))


@pytest.fixture(autouse=True)
def _no_page_unless_marked(request, monkeypatch):
    """A small replay spends most of its time on dashboard.html, which few tests look at."""
    if not request.node.get_closest_marker("page"):
        target = "basketwatch.web.report.ReportFile.write"
        monkeypatch.setattr(target, lambda _, path, history: path.touch())


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets, which are not ours to redistribute."""
    folder = Path(os.environ.get("BASKETWATCH_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("the public data sets are absent: set BASKETWATCH_DATA to their folder")
    return folder
