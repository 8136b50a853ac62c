from dataclasses import replace

import numpy as np
import pytest

import napari_pinwheel as pw
from napari_pinwheel.training.recipes import RECIPES


@pytest.fixture(scope="package")
def camera(sample):
    psf = sample.camera.psf
    return pw.Camera(pw.PSFStack(psf.data[::2, 26:39, 26:39], psf.wavelengths[::2]), sample.camera.response)


@pytest.fixture(scope="package")
def scene(sample):
    return pw.Cube(np.asarray(sample.truth.data)[:, 150:230, 30:126], sample.truth.wavelengths)


@pytest.fixture(scope="package")
def scenes(sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("scenes")
    for number, left in enumerate((0, 90)):
        crop = np.asarray(sample.truth.data)[:, 140:236, left : left + 96]
        pw.write_cube(folder / f"scene{number}.ome.tif", pw.Cube(crop, sample.truth.wavelengths))
    return folder


@pytest.fixture
def small(monkeypatch):
    """Makes the narrow presets quick."""
    for method in ("jeon", "xu"):
        recipe = replace(RECIPES[method, "narrow"], width=8, patch=24, rate=0.004)
        monkeypatch.setitem(RECIPES, (method, "narrow"), replace(recipe, stages=recipe.stages and 2))
    monkeypatch.setattr("napari_pinwheel.training.paper_task.VALIDATION_PATCHES", 4)
    monkeypatch.setattr("napari_pinwheel.training.learned_task.VALIDATION_EXAMPLES", 2)
    monkeypatch.setattr("napari_pinwheel.training.loop.VALIDATIONS", 2)
