"""Files that versions 1 and 2 wrote. The learned method's hold repeating numbers, so that they pack small."""

import gzip
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import napari_pinwheel as pw
from napari_pinwheel.training.muon import MOMENTUM

FIRST, SECOND = (Path(__file__).parent / f"format_{version}" for version in (1, 2))
SAVED = dict(np.load(FIRST / "case.npz"))
NM = [450, 550, 650]


@pytest.fixture
def camera():
    return pw.Camera(pw.PSFStack(SAVED["psf"], NM), pw.Response(np.eye(3), NM))


def unpacked(packed, folder):
    path = folder / packed.stem
    path.write_bytes(gzip.decompress(packed.read_bytes()))
    return path


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        (FIRST / "jeon.safetensors", SAVED["jeon"]),
        (FIRST / "xu.safetensors", SAVED["xu"]),
        (FIRST / "learned.safetensors.gz", SAVED["learned"]),
        (SECOND / "learned.safetensors.gz", np.load(SECOND / "learned.npy")),
    ],
)
def test_weights_give_the_same_cube(path, expected, camera, tmp_path, monkeypatch):
    # The saved cubes are from data steps that kept this guess of the padding, which is no part of a file.
    padded = torch.from_numpy(np.load(FIRST / "padded.npy"))
    monkeypatch.setattr("napari_pinwheel.reconstruction.linear.LinearSolver.fill", lambda *_: padded)
    monkeypatch.setattr("napari_pinwheel.reconstruction.unseen.EdgeFiller.refill", lambda _, same: same)
    # And made-up weights give features far larger than trained ones do.
    monkeypatch.setattr("napari_pinwheel.reconstruction.learned.estimate.FAMILIAR_FEATURES", np.inf)
    weights = unpacked(path, tmp_path) if path.suffix == ".gz" else path
    cube = pw.reconstruct(camera, SAVED["image"], weights=weights)
    np.testing.assert_allclose(cube.data, expected, atol=0.02 * expected.std() + 0.003)


@pytest.mark.parametrize("folder", [FIRST, SECOND])
def test_an_unfinished_run_goes_on_with_its_weights_and_momentum(
    folder, camera, tmp_path, small, monkeypatch
):
    # With no gradient, the momentum only fades.
    monkeypatch.setattr("napari_pinwheel.training.loop.MAX_GRADIENT_NORM", 0)
    checkpoint, scene = unpacked(folder / "checkpoint.safetensors.gz", tmp_path), tmp_path / "scene.ome.tif"
    before = {name: value.clone() for name, value in load_file(checkpoint).items()}
    pw.write_cube(scene, pw.Cube(np.random.default_rng(0).random((3, 64, 64)), NM))
    status = pw.train([scene], camera, steps=2, checkpoint=checkpoint, output=tmp_path / "w.safetensors")
    assert [row["step"] for row in status.curve] == [1, 2]
    after = load_file(checkpoint)
    assert any(name.endswith("/momentum") and value.any() for name, value in before.items())
    for name, value in before.items():
        if name.startswith("model/"):
            torch.testing.assert_close(after[name], value, rtol=0, atol=1e-3)
        elif name.endswith("/momentum"):
            torch.testing.assert_close(after[name], MOMENTUM * value, rtol=1e-4, atol=0)
        elif name.endswith("/step"):
            assert after[name] == 2


def test_the_layers_that_an_old_file_lacks_can_be_trained(camera, tmp_path, small):
    checkpoint, scene = unpacked(FIRST / "checkpoint.safetensors.gz", tmp_path), tmp_path / "scene.ome.tif"
    pw.write_cube(scene, pw.Cube(np.random.default_rng(0).random((3, 64, 64)), NM))
    pw.train([scene], camera, steps=2, checkpoint=checkpoint, output=tmp_path / "w.safetensors")
    assert load_file(checkpoint)["model/filters.2.exit.weight"].any()
