"""Fixtures and hooks for all tests."""

import compileall
import fcntl
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from halfweave.backends.opencl.installation import unlisted_drivers
from tests.support import ROOT, RUNTIMES, Lab, open_device, unavailable

# `make test ARGS=--hypothesis-profile=deep` looks much further, with new seeds.
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", derandomize=True, max_examples=40, **_COMMON)
settings.register_profile("deep", derandomize=False, max_examples=600, **_COMMON)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def own_folders():
    """Nothing of the tests reaches the home folder, and no setting of the user's reaches the tests."""
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith("HALFWEAVE_") and "_TEST_" not in name]:
            patch.delenv(name)
        patch.setenv("XDG_CACHE_HOME", str(Path(folder, "cache")))
        patch.setenv("XDG_DATA_HOME", str(Path(folder, "data")))
        patch.setenv("HALFWEAVE_POWERCAP_DIR", str(Path(folder, "no-meter")))
        yield


def pytest_sessionstart(session):
    """Where Python is told to write no bytecode, each command that a test starts would compile the package again."""
    if not hasattr(session.config, "workerinput"):
        for package in ("halfweave", "app", "workers", "migrations"):
            compileall.compile_dir(ROOT / package, quiet=1)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """What needs a browser is slow, and so is all on a second runtime."""
    items[:] = [item for item in items if not (_param(item, "database") == "postgresql" and _needs_only_sqlite(item))]
    has_intel = any("intel" in path for path in unlisted_drivers())
    second_runtimes = RUNTIMES[1:] if has_intel else []
    for item in items:
        if "new_page" in item.fixturenames or _param(item, "runtime") in second_runtimes:
            item.add_marker(pytest.mark.slow)


def _needs_only_sqlite(item):
    """A page's script is the same on both databases, and the routes that it calls are tested on both."""
    return "new_page" in item.fixturenames or item.get_closest_marker("sqlite_only")


def _param(item, name):
    return item.callspec.params.get(name) if hasattr(item, "callspec") else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """No speedup is proven on busy cores, so a test that needs one runs while the other test processes wait."""
    run = os.environ.get("PYTEST_XDIST_TESTRUNUID")
    if run is None:
        return (yield)
    folder = Path(tempfile.gettempdir())
    with (folder / f"halfweave-{run}.queue").open("w") as queue, (folder / f"halfweave-{run}.cores").open("w") as cores:
        # Without the queue, a quiet test could wait for ever behind one other test after another.
        fcntl.flock(queue, fcntl.LOCK_EX)
        fcntl.flock(cores, fcntl.LOCK_EX if item.get_closest_marker("quiet") else fcntl.LOCK_SH)
        fcntl.flock(queue, fcntl.LOCK_UN)
        return (yield)


@pytest.fixture(scope="session", params=RUNTIMES)
def runtime(request):
    """A value for --device."""
    if open_device(request.param) is None:
        unavailable(f"the OpenCL runtime '{request.param}' is not installed")
    return request.param


@pytest.fixture
def new_page():
    from tests.browsers import chromium, watched_page  # Playwright is slow to load

    trouble = []
    with chromium() as browser:
        yield lambda **options: watched_page(browser, trouble, **options)
    assert trouble == []


@pytest.fixture
def lab(runtime, tmp_path):
    return Lab(tmp_path, open_device(runtime))


@pytest.fixture
def desk(tmp_path):
    """A lab with no device."""
    return Lab(tmp_path, None)
