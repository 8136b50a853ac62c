"""`pinwheel simulate`, `reconstruct`, `batch` and `demo`."""

import shutil
import signal
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pytest

import napari_pinwheel as pw
from napari_pinwheel.cli import main

CAMERA = ["--psf", "psf.ome.tif", "--response", "nikon 5100"]
LINEAR = [*CAMERA, "--method", "linear"]


@pytest.fixture(scope="module")
def camera(sample):
    psf = sample.camera.psf
    return pw.Camera(
        pw.PSFStack(psf.data[::3, 26:39, 26:39], psf.wavelengths[::3]), pw.builtin_response("Nikon 5100")
    )


@pytest.fixture(scope="module")
def scene(sample, camera):
    return pw.Cube(sample.truth.data[::3, 160:240, 20:116], camera.wavelengths)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, camera, scene):
    monkeypatch.chdir(tmp_path)
    pw.write_psf("psf.ome.tif", camera.psf)
    pw.write_cube("scene.hdr", scene)
    for name, image in pw.simulate(camera, scene)._asdict().items():
        pw.write_image(f"{name}.tif", image)

    def run(*arguments, status=0):
        with pytest.raises(SystemExit) as stop:
            main(list(arguments))
        printed = "".join(capsys.readouterr())
        assert stop.value.code == status, printed
        return printed

    return run


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


@pytest.mark.parametrize(("suffix", "encoding"), [(".tif", "linear"), (".png", "linear"), (".png", "srgb")])
def test_a_simulated_pair_gives_the_scene_back_under_defaults(run, scene, suffix, encoding):
    clear = ["--clear", f"c{suffix}"]
    assert "simulated" in run(
        "simulate", "scene.hdr", *CAMERA, "-o", f"b{suffix}", *clear, "--encoding", encoding
    )
    run("reconstruct", f"b{suffix}", *clear, *CAMERA, "-o", "cube.ome.tif")
    cube = pw.read_cube("cube.ome.tif")
    assert cube.provenance["encoding"] == {"blurred": encoding, "clear": encoding}
    assert rms(cube.data - scene.data) < 0.25 * rms(scene.data)


def test_simulate_asks_for_a_bare_cubes_wavelengths(run, camera, scene):
    np.save("bare.npy", scene.data)
    command = ["simulate", "bare.npy", *CAMERA, "-o", "b.tif", "--read-noise", "0"]
    assert "--cube-wavelengths" in run(*command, status=1)
    run(*command, "--cube-wavelengths", "420:660:30")
    np.testing.assert_allclose(
        pw.read_image("b.tif"), pw.simulate(camera, scene, read_noise=0).blurred, atol=1e-6
    )


def test_simulate_takes_its_noise_options(run, camera, scene):
    run(
        "simulate",
        "scene.hdr",
        *CAMERA,
        "-o",
        "b.tif",
        "--read-noise",
        "0.01",
        "--full-well",
        "900",
        "--seed",
        "4",
    )
    expected = pw.simulate(camera, scene, read_noise=0.01, full_well=900, seed=4)
    np.testing.assert_allclose(pw.read_image("b.tif"), expected.blurred, atol=1e-6)


def test_reconstruct_takes_its_options(run, camera):
    pw.write_image("dark.tif", np.full((80, 96, 3), 0.01, np.float32))
    typed = [
        "--binning",
        "2",
        "--dark",
        "dark.tif",
        "--noise",
        "0.02",
        "--region",
        "5:, 10:30",
        "--haze",
        "off",
    ]
    second = ["--clear", "clear.tif", "--no-align", "--clear-response", "Canon 5D Mark II"]
    assert "rows 5 to 39 and columns 10 to 29" in run(
        "reconstruct", "blurred.tif", *LINEAR, *typed, *second, "-o", "c.hdr"
    )
    two = pw.Camera(camera.psf, camera.response, pw.builtin_response("Canon 5D Mark II"))
    options = {"binning": 2, "dark": "dark.tif", "noise": 0.02, "haze": "off", "align": False}
    expected = pw.reconstruct(two, "blurred.tif", "clear.tif", method="linear", **options)
    np.testing.assert_allclose(pw.read_cube("c.hdr").data, expected.data[:, 5:, 10:30], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["reconstruct", "blurred.tif", *LINEAR, "-o", "scene.img"], "--force"),
        (["reconstruct", "blurred.tif", *LINEAR, "-o", "blurred.tif", "--force"], "made from"),
        (["reconstruct", "blurred.tif", *LINEAR, "-o", "psf.ome.tif", "--force"], "made from"),
        (["reconstruct", "blurred.tif", *LINEAR, "-o", "c.png"], ".ome.tif"),
        (["reconstruct", "blurred.tif", *LINEAR, "-o", "c.tif", "--region", "1,2,3,4"], "0:200,50:350"),
        (["reconstruct", "blurred.tif", "--psf", "psf.ome.tif", "-o", "c.tif"], "--response"),
        (["reconstruct", "absent.tif", *LINEAR, "-o", "c.tif"], "no file absent.tif"),
        (["reconstruct", *LINEAR, "-o", "c.tif"], "--clear"),
        (["reconstruct", "scene.hdr", *LINEAR, "-o", "c.tif"], "a cube, not one image"),
        (["reconstruct", "blurred.tif", *LINEAR, "-o", "c" * 300 + ".tif"], "too long"),
        (["batch", ".", *LINEAR, "-o", "."], "holds the frames"),
        (["simulate", "scene.hdr", *CAMERA, "-o", "blurred.tif"], "--force"),
        (["simulate", "scene.hdr", *CAMERA, "-o", "b.tif", "--clear", "./b.tif"], "different names"),
        (["simulate", "scene.hdr", *CAMERA, "-o", "b.jpg"], "--encoding srgb"),
        (["simulate", "clear.tif", *CAMERA, "-o", "clear.tif", "--force"], "made from"),
        (["simulate", "scene.hdr", *CAMERA, "-o", "b.tif", "--clear", "psf.ome.tif", "--force"], "made from"),
        (["simulate", ".", *CAMERA, "-o", "clear.tif", "--force"], "made from"),
        (["refine", "clear.tif", *CAMERA, "--light", "l.csv", "-o", "psf.ome.tif", "--force"], "made from"),
        (["train", "scene.hdr", *CAMERA, "-o", "scene.hdr", "--force"], "made from"),
    ],
)
def test_a_refusal_names_the_mend_and_changes_no_file(run, arguments, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(*arguments, status=1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_inputs_that_bear_a_results_name_are_kept(run):
    Path("in").mkdir()
    for name in ("psf.tif", "500nm.tif", "550nm.tif"):
        shutil.copy("blurred.tif", f"in/{name}")
    pw.write_response("table.csv", pw.builtin_response("Nikon 5100"))
    for command in (
        ["batch", "in", *LINEAR, "-o", "."],
        ["calibrate", "in", "--lamp", "table.csv", "-o", "in/550nm.tif"],
        ["evaluate", "scene.hdr", "--psf", "psf.ome.tif", "--response", "table.csv", "-o", "."],
    ):
        assert "made from" in run(*command, "--force", status=1)


def test_results_may_lie_below_a_folder_of_bands_but_not_among_them(run, camera):
    for nm, psf in zip(camera.wavelengths, camera.psf.data, strict=True):
        pw.write_image(f"psfs/inner/psf_{nm:g}nm.tif", psf)
    command = ["reconstruct", "blurred.tif", *LINEAR, "--force", "--psf"]
    assert "made from" in run(*command, "psfs", "-o", f"psfs/inner/psf_{nm:g}nm.tif", status=1)
    for _ in range(2):
        run(*command, "psfs/inner", "-o", "psfs/inner/results/cube.ome.tif")


def test_a_folder_of_results_may_bear_the_name_of_a_setting(run):
    command = ["batch", "blurred.tif", *LINEAR, "-o", "nikon 5100/linear"]
    run(*command)
    assert "1 finished earlier" in run(*command)


def test_an_argument_that_only_python_has_is_explained(run, camera):
    np.savez("four.npz", psf=np.stack([camera.psf.data] * 4, axis=-1), wavelengths=camera.wavelengths)
    printed = run("reconstruct", "blurred.tif", "--psf", "four.npz", "-o", "c.tif", status=1)
    assert "channel_axis=3" in printed
    assert "pw.write_psf" in printed


def test_a_batch_that_is_killed_goes_on_and_reports_a_bad_file(run, camera):
    Path("in").mkdir()
    for name in "abd":
        shutil.copy("blurred.tif", f"in/{name}.tif")
    Path("in/c.tif").write_text("no image")
    command = ["batch", "in", *LINEAR, "-o", "out"]
    # The process dies, with no cleaning up, when the second cube is written but not yet on the disk.
    dying = (
        "import os, sys; from napari_pinwheel.cli import main; codes = [0, 9]\n"
        "os.fsync = lambda file: (code := codes.pop(0)) and os._exit(code)\n"
        "main(sys.argv[1:])"
    )
    died = subprocess.run(
        [sys.executable, "-c", dying, *command], capture_output=True, text=True, check=False
    )
    assert (died.returncode, died.stdout) == (9, "Wrote a.ome.tif\n"), died.stderr

    printed = run(*command, status=1)
    assert "2 written, 1 finished earlier, 1 failed" in printed
    assert "Failed c: c.tif" in printed
    expected = pw.reconstruct(camera, "blurred.tif", method="linear")
    for name in "abd":
        np.testing.assert_allclose(pw.read_cube(f"out/{name}.ome.tif").data, expected.data, atol=1e-5)
    assert "2 finished earlier, 0 failed" in run("batch", "in/a.tif", "in/d.tif", *LINEAR, "-o", "out")


def test_a_terminated_batch_leaves_no_draft_and_prints_any_name(run, monkeypatch):
    Path("à moi").mkdir()
    for name in ("été", "波"):
        shutil.copy("blurred.tif", f"à moi/{name}.tif")
    command = ["batch", "à moi", *LINEAR, "-o", "cubes é"]
    with monkeypatch.context() as patch:
        patch.setattr("os.fsync", lambda file: signal.raise_signal(signal.SIGTERM))
        assert "Repeat the command" in run(*command, status=130)
    assert not any(Path("cubes é").iterdir())
    with Path("log.txt").open("w", encoding="cp1252") as log, redirect_stdout(log):
        run(*command)
    assert "Wrote été.ome.tif\nWrote \\u6ce2.ome.tif" in Path("log.txt").read_text("cp1252")


def test_demo_writes_a_cube_and_a_picture(run, sample):
    assert "simulated truth" in run("demo", "-o", "shown")
    assert rms(pw.read_cube("shown/cube.ome.tif").data - sample.truth.data) < 0.04
    assert pw.read_image("shown/picture.png").shape == (352, 2 * 480, 3)
    assert "--force" in run("demo", "-o", "shown", status=1)
