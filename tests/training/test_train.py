import os
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import napari_pinwheel as pw
from napari_pinwheel.cli import main
from napari_pinwheel.reconstruction import tiling
from napari_pinwheel.reconstruction.weight_files import SHIPPED_WEIGHTS, read_weights

pytestmark = pytest.mark.usefixtures("small")


class Interrupted(Exception):
    pass


def stop_at(step):
    def progress(status):
        if status.step == step:
            raise Interrupted

    return progress


def assert_same_weights(first, second):
    torch.testing.assert_close(read_weights(first)[0], read_weights(second)[0], rtol=0, atol=0)


@pytest.fixture
def weights(scenes, camera, tmp_path, small):
    path = tmp_path / "xu.safetensors"
    pw.train(scenes, camera, method="xu", steps=1, output=path)
    return path


@pytest.mark.parametrize(("method", "encoding"), [("jeon", "linear"), ("xu", "srgb")])
def test_each_network_learns_and_reconstructs(method, encoding, scenes, camera, scene, tmp_path, monkeypatch):
    scores = []
    for steps in (1, 70):
        path = tmp_path / f"{steps}.safetensors"
        pw.train(scenes, camera, method=method, encoding=encoding, steps=steps, output=path)
        scores.append(pw.evaluate(scenes, camera, [], weights=path).means[0].psnr)
    assert scores[1] > max(scores[0] + 2, 18)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["1.safetensors", "70.safetensors"]

    capture = pw.simulate(camera, scene, encoding=encoding)
    images = [np.tile(image, (5, 1, 1))[:, :61] for image in capture[: 1 if method == "jeon" else 2]]
    whole = pw.reconstruct(camera, *images, weights=path, encoding=encoding)
    assert whole.shape == (len(camera.wavelengths), 400, 61)
    assert whole.provenance["method"] == method
    if encoding == "linear":
        doubled = pw.reconstruct(camera, 2 * images[0], weights=path)
        np.testing.assert_allclose(doubled.data, 2 * whole.data, atol=5e-3)
    monkeypatch.setattr(tiling, "MAX_TILE_PIXELS", 270 * 61)
    tiled = pw.reconstruct(camera, *images, weights=path, encoding=encoding)
    assert 0 < np.abs(tiled.data - whole.data).mean() < 0.02 * np.abs(whole.data).mean()


@pytest.mark.parametrize("method", ["jeon", "learned"])
def test_a_resumed_run_equals_an_unbroken_one(method, scenes, camera, tmp_path):
    whole, broken = tmp_path / "whole.safetensors", tmp_path / "broken.safetensors"
    options = {"method": method, "steps": 2, "inputs": "blurred"}
    pw.train(scenes, camera, output=whole, **options)
    with pytest.raises(Interrupted):
        pw.train(scenes, camera, output=broken, progress=stop_at(1), **options)
    assert not broken.exists()
    with pytest.raises(pw.PinwheelError, match="differs in its seed"):
        pw.train(scenes, camera, output=broken, seed=1, **options)
    steps = []
    pw.train(scenes, camera, output=broken, progress=lambda status: steps.append(status.step), **options)
    assert set(steps) == {0, 2}
    assert_same_weights(whole, broken)


def test_fine_tuning_starts_from_the_shipped_weights(scenes, camera, scene, tmp_path):
    path = tmp_path / "tuned.safetensors"
    pw.train(scenes, camera, steps=1, output=path)
    blurred = pw.simulate(camera, scene).blurred
    tuned, shipped = (pw.reconstruct(camera, blurred, weights=file).data for file in (path, SHIPPED_WEIGHTS))
    assert 0 < np.abs(tuned - shipped).mean() < 0.02 * shipped.mean()


def test_the_schedule_fits_the_minutes(scenes, camera, tmp_path):
    status = pw.train(scenes, camera, method="xu", minutes=0.005, output=tmp_path / "w.safetensors")
    assert status.fraction == 1
    assert status.seconds >= 0.3
    assert status.curve[-1]["step"] == status.step


def test_a_batch_too_large_for_memory_gives_the_same_gradients(scenes, camera, weights, monkeypatch):
    monkeypatch.setattr("napari_pinwheel.training.paper_task.CPU_PIXELS", 24**2)
    pieces = weights.with_name("pieces.safetensors")
    pw.train(scenes, camera, method="xu", steps=1, output=pieces)
    first, second = (read_weights(path)[0]["fine.2.bias"] for path in (weights, pieces))
    assert ((first - second).abs() < 1e-5).float().mean() > 0.9


def test_weights_refuse_another_camera_and_say_why(weights, camera, scene):
    psf, response = camera.psf, camera.response
    capture = pw.simulate(camera, scene)
    others = {
        "the PSFs differ by": pw.Camera(replace(psf, data=psf.data[:, ::-1]), response),
        "its PSFs are 13 x 13": pw.Camera(replace(psf, data=psf.data[:, 1:-1, 1:-1]), response),
        "the responses differ by": pw.Camera(psf, pw.builtin_response("Nikon 5100")),
        "its bands": pw.Camera(pw.PSFStack(psf.data[1:], psf.wavelengths[1:]), response),
    }
    for reason, other in others.items():
        with pytest.raises(pw.PinwheelError, match=f"another camera.*{reason}"):
            pw.reconstruct(other, *capture, weights=weights)
    rounded = pw.Camera(replace(psf, data=(3e3 * psf.data).astype(np.float16)), response)
    assert rounded != camera
    assert np.isfinite(pw.reconstruct(rounded, *capture, weights=weights).data).all()


def test_weights_refuse_other_methods_inputs_and_encodings(weights, scenes, camera, scene):
    capture = pw.simulate(camera, scene)
    for method, reason in (("jeon", "for the xu method"), ("learned", "for the xu"), ("tv", "no weights")):
        with pytest.raises(pw.PinwheelError, match=reason):
            pw.reconstruct(camera, *capture, method=method, weights=weights)
    with pytest.raises(pw.PinwheelError, match="take a blurred and a clear image"):
        pw.reconstruct(camera, capture.blurred, weights=weights)
    pw.train(
        scenes, camera, method="xu", inputs="clear", encoding="srgb", steps=1, output=weights, force=True
    )
    with pytest.raises(pw.PinwheelError, match="trained on sRGB"):
        pw.reconstruct(camera, clear=capture.clear, weights=weights)


@pytest.mark.parametrize("method", ["jeon", "xu"])
def test_no_untrained_network_is_run(method, camera, scene):
    with pytest.raises(pw.MissingInputError, match=f"pinwheel train SCENES --method {method}"):
        pw.reconstruct(camera, pw.simulate(camera, scene).blurred, method=method)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"method": "tv"}, "Choose one of: learned, jeon, xu"),
        ({"minutes": 0}, "above zero"),
        ({"minutes": float("nan")}, "above zero"),
        ({"seed": -1}, "seed"),
        ({"encoding": "auto"}, "linear, srgb"),
        ({"preset": "paper"}, "no presets"),
        ({"any_camera": True}, "drawn at random"),
        ({"output": "weights.pt"}, "End the name in"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(options, reason, scenes, camera, tmp_path):
    with pytest.raises(pw.PinwheelError, match=reason):
        pw.train(scenes, camera, **{"output": tmp_path / "w.safetensors", "steps": 1} | options)
    assert not list(tmp_path.iterdir())


def test_existing_weights_are_kept(weights, scenes, camera):
    before = weights.read_bytes()
    with pytest.raises(pw.PinwheelError, match="already exists"):
        pw.train(scenes, camera, method="xu", steps=1, seed=1, output=weights)
    assert weights.read_bytes() == before


def test_two_processes_under_torchrun_learn_what_one_does(scenes, camera, tmp_path, monkeypatch, capsys):
    monkeypatch.undo()
    monkeypatch.setattr("napari_pinwheel.training.paper_task.VALIDATION_PATCHES", 1)
    pw.write_psf(tmp_path / "psf.ome.tif", camera.psf)
    command = ["train", str(scenes), "--method", "jeon", "--device", "cpu"]
    command += ["--psf", str(tmp_path / "psf.ome.tif"), "--response", "Nikon 5100"]
    start, alone, team = (str(tmp_path / f"{name}.safetensors") for name in ("start", "alone", "team"))
    checkpoint = ["--checkpoint", str(tmp_path / "checkpoint")]
    for more in (["--steps", "1", "-o", start, *checkpoint], ["--steps", "2", "-o", alone]):
        with pytest.raises(SystemExit, match="0"):
            main(command + more)
    assert "step 2: loss" in capsys.readouterr().out
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    torchrun += [
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        str(Path(sys.executable).with_name("pinwheel")),
    ]
    run = subprocess.run(
        [*torchrun, *command, "--steps", "2", "-o", team, *checkpoint],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("Wrote") == 1
    assert "leaked" not in run.stderr

    def biases(path):
        return torch.cat([value for name, value in read_weights(path)[0].items() if name.endswith("bias")])

    step = (biases(alone) - biases(start)).norm()
    assert (biases(team) - biases(alone)).norm() < 0.05 * step


def test_weights_that_are_replaced_are_read_again(scenes, camera, scene, tmp_path):
    path, blurred = tmp_path / "w.safetensors", pw.simulate(camera, scene).blurred
    cubes = []
    for seed in (0, 1):
        pw.train(scenes, camera, method="xu", inputs="blurred", steps=1, seed=seed, output=path, force=True)
        cubes.append(pw.reconstruct(camera, blurred, weights=path))
    assert [cube.provenance["weights"]["seed"] for cube in cubes] == [0, 1]
    assert not np.allclose(cubes[0].data, cubes[1].data)
