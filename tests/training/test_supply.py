"""How examples reach the learned method: their patches, their parcels, and the workers that make them."""

import multiprocessing
import pickle

import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates

import napari_pinwheel as pw
from napari_pinwheel.reconstruction.learned.network import Network
from napari_pinwheel.reconstruction.learned.unrolled import Unrolled
from napari_pinwheel.reconstruction.prior import FITTED_NM
from napari_pinwheel.reconstruction.weight_files import SHIPPED_WEIGHTS, read_weights
from napari_pinwheel.training import supply
from napari_pinwheel.training.curves import Curves
from napari_pinwheel.training.library import Scene
from napari_pinwheel.training.parcels import pack, unpack
from napari_pinwheel.training.photos import photo_patch, shares_like

CPU = torch.device("cpu")


@pytest.fixture
def source(scenes, camera, tmp_path):
    opened = [
        Scene(path, FITTED_NM, tmp_path, needed=camera.wavelengths) for path in sorted(scenes.iterdir())
    ]
    return supply.Source(opened, camera, Curves.built_in())


def test_values_between_pixels_are_scipys(source):
    scene = source.scenes[0]
    places = np.random.default_rng(0).uniform(-60, 160, (2, 500))
    expected = map_coordinates(scene.data[..., 12].astype(float), places, order=1, mode="mirror")
    np.testing.assert_allclose(scene._between_pixels(places)[:, 12], expected, atol=2e-3)


@pytest.mark.parametrize("seed", range(8))
def test_the_shares_of_a_photograph_sum_to_its_brightness(seed):
    rng = np.random.default_rng(seed)
    photo = photo_patch(32, rng)
    shares = shares_like(photo, seed + 1, rng)
    assert shares.min() >= 0
    torch.testing.assert_close(shares.sum(dim=0), photo.mean(dim=0) / photo.max(), rtol=0, atol=1e-3)


def test_a_scene_goes_to_a_worker_without_a_copy_of_its_pixels(source):
    copy = pickle.loads(pickle.dumps(source.scenes[0]))
    assert copy.data.filename == source.scenes[0].data.filename


def test_a_parcel_keeps_every_kind_of_tensor():
    numbers = torch.arange(15.0).view(3, 5)
    tensors = [numbers.half(), numbers.T, (numbers * 1j).conj(), numbers[0].expand(2, -1), numbers.long()]
    name, found = unpack(pack(("a name", tensors)), CPU)
    assert name == "a name"
    for before, after in zip(tensors, found, strict=True):
        assert after.dtype == before.dtype
        assert torch.equal(after, before)


@torch.no_grad()
def test_a_patch_is_solved_alike_alone_and_among_other_frames(source):
    network, rng = Network(), np.random.default_rng(0)
    network.load_state_dict(read_weights(SHIPPED_WEIGHTS)[0])
    first, second = (source.example(source.rig(48, rng), count, rng) for count in (2, 3))
    together = Unrolled(
        network, [first.setting, second.setting], [first.images, second.images], False
    ).solve()
    second.setting.vectors = second.setting.vectors[2:]
    (alone,) = Unrolled(network, [second.setting], [second.images[2:]], False).solve()
    assert (together[1][2:] - alone).norm() < 1e-3 * alone.norm()


def test_training_with_workers_gives_the_same_weights_with_any_number(
    scenes, camera, tmp_path, small, monkeypatch
):
    monkeypatch.setattr(supply, "LARGE_PATCH", 48)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    found, others = [], multiprocessing.active_children()
    for workers in (1, 2):
        output = tmp_path / f"{workers}.safetensors"
        assert pw.train(scenes, camera, steps=3, workers=workers, output=output, device="cpu").step == 3
        assert set(multiprocessing.active_children()) <= set(others)
        found.append(read_weights(output)[0]["stages.2.exit.0.bias"])
    torch.testing.assert_close(*found)
    assert not torch.equal(found[0], read_weights(SHIPPED_WEIGHTS)[0]["stages.2.exit.0.bias"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": -1}, "workers must be a whole number"),
        ({"workers": 1.5}, "workers must be a whole number"),
        ({"workers": 10**6}, "workers must be a whole number"),
        ({"workers": 1, "method": "jeon"}, "Only the learned method"),
    ],
)
def test_unusable_workers_are_refused(scenes, camera, tmp_path, options, message):
    with pytest.raises(pw.PinwheelError, match=message):
        pw.train(scenes, camera, steps=1, output=tmp_path / "w.safetensors", **options)
