import threading
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

from napari_pinwheel.sample import load_sample

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data beside the checkout, which cannot be redistributed."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("third-party data is absent")
    return folder


@pytest.fixture(scope="session")
def sample():
    return load_sample()


@pytest.fixture
def held():
    """Keeps a job's thread busy, so that what starts meanwhile is still running when the block ends."""

    @contextmanager
    def hold(job):
        entered, gate = threading.Event(), threading.Event()
        job.start(lambda _: (entered.set(), gate.wait(30)), print, quiet=True)
        assert entered.wait(30)
        job.cancel()
        try:
            yield
        finally:
            gate.set()

    return hold
