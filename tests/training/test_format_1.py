"""Files that version 1 wrote. The learned method's hold repeating numbers, so that they pack small."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import napari_pinwheel as pw

FOLDER = Path(__file__).parent / "format_1"
SAVED = dict(np.load(FOLDER / "case.npz"))
NM = [450, 550, 650]


@pytest.fixture
def camera():
    return pw.Camera(pw.PSFStack(SAVED["psf"], NM), pw.Response(np.eye(3), NM))


def unpacked(name, folder):
    path = folder / f"{name}.safetensors"
    path.write_bytes(gzip.decompress((FOLDER / f"{path.name}.gz").read_bytes()))
    return path


@pytest.mark.parametrize("method", ["jeon", "xu", "learned"])
def test_weights_give_the_same_cube(method, camera, tmp_path):
    path = unpacked(method, tmp_path) if method == "learned" else FOLDER / f"{method}.safetensors"
    cube = pw.reconstruct(camera, SAVED["image"], weights=path)
    np.testing.assert_allclose(cube.data, SAVED[method], atol=0.02 * SAVED[method].std() + 0.003)


def test_an_unfinished_run_goes_on_with_its_weights_and_momentum(camera, tmp_path, small):
    checkpoint, scene = unpacked("checkpoint", tmp_path), tmp_path / "scene.ome.tif"
    before = {name: value.clone() for name, value in load_file(checkpoint).items()}
    pw.write_cube(scene, pw.Cube(np.random.default_rng(0).random((3, 64, 64)), NM))
    status = pw.train([scene], camera, steps=2, checkpoint=checkpoint, output=tmp_path / "w.safetensors")
    assert [row["step"] for row in status.curve] == [1, 2]
    after = load_file(checkpoint)
    for name, value in before.items():
        if name.startswith("model/"):
            torch.testing.assert_close(after[name], value, rtol=0, atol=1e-3)
        elif name.endswith("/step"):
            assert after[name] == 2
    assert after["model/filters.2.exit.weight"].any()
