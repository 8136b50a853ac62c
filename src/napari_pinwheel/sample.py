"""The simulated sample that ships with Pinwheel."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from . import io
from .camera import Camera
from .core import Cube, Spectrum


@dataclass(frozen=True, eq=False)
class Sample:
    """A scene with a ColorChecker, and its simulated captures.

    Attributes:
        blurred, clear: Linear 16-bit images, with and without the DOE.
        truth: The scene itself.
        rois: A label image, with the chart's patches as 1 to 24 in reading order.
        references: Their reflectances, in the same order.
    """

    camera: Camera
    blurred: np.ndarray
    clear: np.ndarray
    truth: Cube
    rois: np.ndarray
    references: list[Spectrum]


def sample_folder() -> Path:
    """Return the folder of the sample's files."""
    # An editable install holds only a copy, which may be older than the checkout's.
    checkout = Path(__file__).resolve().parents[2]
    installed = find_spec("napari_pinwheel_data")
    if installed is None or (checkout / "src" / "napari_pinwheel").is_dir():
        return checkout / "sample_data"
    return Path(next(iter(installed.submodule_search_locations or ()))) / "sample_data"


def load_sample() -> Sample:
    folder = sample_folder()
    return Sample(
        camera=Camera(io.read_psf(folder / "psf.ome.tif"), io.read_response(folder / "response.csv")),
        blurred=io.read_image(folder / "blurred.tif"),
        clear=io.read_image(folder / "clear.tif"),
        truth=io.read_cube(folder / "truth.ome.tif"),
        rois=io.read_image(folder / "patches.png"),
        references=io.read_spectra(folder / "references.csv"),
    )
