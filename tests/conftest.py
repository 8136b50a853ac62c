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
