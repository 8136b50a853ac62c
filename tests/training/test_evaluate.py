import csv

import h5py
import numpy as np
import OpenEXR
import pytest
import scipy.io
from scipy.signal import fftconvolve
from skimage.metrics import structural_similarity

import napari_pinwheel as pw
from napari_pinwheel.cli import main
from napari_pinwheel.training.finding import find_cubes
from napari_pinwheel.training.library import load_scene

NM = np.arange(400.0, 701, 10)


def test_scores_equal_those_of_an_independent_simulation(camera, tmp_path):
    scene = np.random.default_rng(0).random((len(camera.wavelengths), 5, 6)).repeat(9, 1).repeat(9, 2)
    scene /= scene.max()
    pw.write_cube(tmp_path / "a.ome.tif", pw.Cube(7 * scene, camera.wavelengths))
    image = np.dstack([fftconvolve(scene, psfs, "valid", axes=(1, 2)).sum(0) for psfs in camera.kernels])
    image += np.random.default_rng([0, 0]).normal(0, 0.005, image.shape)
    cube, truth = pw.reconstruct(camera, image, method="linear").data, scene[:, 6:-6, 6:-6]
    cosine = (cube * truth).sum(0) / np.linalg.norm(cube, axis=0) / np.linalg.norm(truth, axis=0)
    (score,) = pw.evaluate(tmp_path, camera, "linear").means
    assert score.psnr == pytest.approx(-10 * np.log10(np.square(cube - truth).mean((1, 2))).mean(), abs=0.01)
    assert score.ssim == pytest.approx(structural_similarity(cube, truth, data_range=1, channel_axis=0), 1e-3)
    assert score.sam == pytest.approx(np.arccos(cosine).mean(), 1e-3)


def test_the_command_writes_tables_and_error_maps(scenes, camera, tmp_path, capsys):
    pw.write_psf(tmp_path / "psf.ome.tif", camera.psf)
    command = ["evaluate", str(scenes), "--psf", str(tmp_path / "psf.ome.tif"), "--response", "Nikon 5100"]
    command += ["--methods", "linear,tv", "--inputs", "blurred,fusion", "-o", str(tmp_path / "out")]
    with pytest.raises(SystemExit, match="0"):
        main(command)
    table, by_scene = (
        list(csv.DictReader((tmp_path / "out" / name).read_text("utf-8-sig").splitlines()))
        for name in ("table.csv", "scenes.csv")
    )
    assert [row["method"] for row in table] == ["linear", "linear", "tv", "tv"]
    means = np.reshape([float(row["psnr_db"]) for row in by_scene], (2, 4)).mean(axis=0)
    assert [float(row["psnr_db"]) for row in table] == pytest.approx(means)
    assert f"{means[3]:.2f}" in capsys.readouterr().out
    assert pw.read_image(tmp_path / "out" / "errors scene1.png").std() > 10
    with pytest.raises(SystemExit, match="1"):
        main(command)
    assert "already exists" in capsys.readouterr().err


def test_a_network_without_weights_is_refused_before_any_scene_is_read(camera):
    with pytest.raises(pw.PinwheelError, match="pinwheel train"):
        pw.evaluate("no such folder", camera, ["linear", "jeon"])


def test_data_sets_are_read_as_they_are_laid_out(tmp_path):
    """Imitations of each set's files. Every scene's spectrum is its wavelength."""

    def ramp(wavelengths):
        return np.ones((40, 36, 1), np.float32) * np.float32(wavelengths / 1000)

    cave = tmp_path / "cave" / "beads_ms" / "beads_ms"
    for number, nm in enumerate(NM, 1):
        pw.write_image(cave / f"beads_ms_{number:02}.png", np.full((40, 36), 50 * nm, np.uint16))
    pw.write_image(cave / "beads_RGB.png", np.zeros((40, 36, 3)))
    for name in ("harvard", "icvl", "kaist", "w.safetensors.partial"):
        (tmp_path / name).mkdir()
    np.save(tmp_path / "w.safetensors.partial" / "unpacked.npy", ramp(NM))
    (tmp_path / "harvard" / "calib.txt").write_text("1 " * 31)
    for number in (1, 2):
        scipy.io.savemat(
            tmp_path / f"harvard/img{number}.mat", {"ref": ramp(NM + 20), "lbl": np.ones((40, 36))}
        )
        pw.write_image(tmp_path / f"icvl/park{number}.jpg", np.zeros((40, 36, 3)))
    with h5py.File(tmp_path / "icvl" / "park1.mat", "w") as file:
        file["rad"], file["bands"], file["rgb"] = ramp(NM).T, NM[:, None], np.zeros((3, 36, 40))
    pw.write_cube(tmp_path / "icvl" / "park1.hdr", pw.Cube(ramp(NM).T, NM))
    channels = {f"w{nm:.0f}nm": ramp(nm)[..., 0] for nm in NM + 20} | dict.fromkeys("RGB", ramp(1)[..., 0])
    OpenEXR.File({}, channels).write(str(tmp_path / "kaist" / "scene01_reflectance.exr"))
    pw.write_image(tmp_path / "kaist" / "preview.tif", np.zeros((40, 36, 3)))

    cubes = find_cubes(tmp_path)
    assert [path.stem for path in cubes] == ["beads_ms", "img1", "img2", "park1", "scene01_reflectance"]
    for path in cubes:
        np.testing.assert_allclose(load_scene(path, NM[2:])[:, 3, 3], NM[2:] / 700, rtol=1e-5)


def test_unusable_scenes_are_named(camera, tmp_path):
    with pytest.raises(pw.PinwheelError, match="no cubes in"):
        pw.evaluate(tmp_path, camera)
    np.save(tmp_path / "bare.npy", np.ones((31, 20, 20)))
    with pytest.raises(pw.MissingInputError, match=r"bare\.npy.*scene_wavelengths="):
        pw.evaluate(tmp_path, camera)
    with pytest.raises(pw.PinwheelError, match=r"bare\.npy.*at least 25 x 25"):
        pw.evaluate(tmp_path, camera, scene_wavelengths=NM)
    with pytest.raises(pw.PinwheelError, match=r"bare\.npy covers 600 to 900 nm"):
        pw.evaluate(tmp_path, camera, scene_wavelengths=NM + 200)
    (tmp_path / "a.tif").write_bytes(b"II*\0 cut short")
    with pytest.raises(pw.PinwheelError, match=r"a\.tif"):
        pw.evaluate(tmp_path, camera)
