import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Under "none", Inspect still lays out its tables, which takes a tenth of the tests' time.
os.environ["INSPECT_DISPLAY"] = "log"

LONGEST = "test_training_smoke.py"


def pytest_collection_modifyitems(items):
    """Started last, the longest test would leave the other worker idle."""
    items.sort(key=lambda item: item.path.name != LONGEST)


@pytest.fixture(autouse=True)
def isolated_inspect(tmp_path, monkeypatch):
    """Keeps each test's logs and cached replies to itself."""
    monkeypatch.setenv("INSPECT_LOG_DIR", str(tmp_path / "logs"))
    monkeypatch.setenv("INSPECT_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def real_data():
    """The folder of outside data that ROLECALL_DATA names."""
    folder = os.environ.get("ROLECALL_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("needs outside data: set ROLECALL_DATA")
    return Path(folder)


@pytest.fixture
def server(monkeypatch):
    """A loopback server that plays every study."""
    from tests.loopback import Loopback
    from tests.suite_support import play_any_study

    with Loopback(play_any_study) as running:
        for name, value in running.env.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def interruptible():
    """A shell's background job ignores Ctrl-C, and its children would inherit that."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
