"""Calibration, on a simulated rig whose PSFs and response are known."""

import shutil
from dataclasses import replace
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile

import napari_pinwheel as pw
from napari_pinwheel.sample import load_sample

WINDOW = np.s_[:, 35:66, 35:66]


def calibrate(folder, lamp=None, **options):
    return pw.calibrate(folder, lamp or folder.parent / "lamp.csv", **{"bayer": "GRBG", "size": 31} | options)


def assert_true(camera, rig, psfs=None, tolerance=0.02):
    psfs = rig.psfs if psfs is None else psfs
    true = (psfs / psfs.sum(axis=(1, 2), keepdims=True))[WINDOW]
    errors = np.linalg.norm(camera.psf.data - true, axis=(1, 2)) / np.linalg.norm(true, axis=(1, 2))
    assert errors.max() < tolerance
    np.testing.assert_allclose(camera.psf.halo, 1 - true.sum(axis=(1, 2)), atol=tolerance / 2)
    np.testing.assert_allclose(camera.response.data, rig.response / rig.response.max(), atol=tolerance / 2)


@pytest.fixture
def copied(pinholes, tmp_path):
    shutil.copytree(pinholes.parent, tmp_path / "bench")
    return tmp_path / "bench" / "pinholes"


def test_shapes_shifts_halo_and_response_are_the_true_ones(calibrated, make_rig):
    assert_true(calibrated, make_rig())
    assert "row 61.0, column 80.0" in " ".join(pw.calibration_report(calibrated))


@pytest.mark.parametrize("channels", [1, 3])
def test_sensors_without_a_mosaic(make_rig, tmp_path, channels):
    rig = make_rig(bayer=None, response=make_rig().response[:channels] + 0.1)
    assert_true(calibrate(rig.write(tmp_path / "p"), bayer=None), rig)


def test_a_sharp_spot_that_clips_at_an_unstated_level(make_rig, lens, tmp_path):
    """Its one bright pixel is no hot pixel, no colour filter, and no plateau."""
    psfs = lens()
    psfs[:, 50, 50] += 0.3
    rig = make_rig(psfs=psfs, bayer=None, response=np.ones((1, 6)))
    folder = rig.write(
        tmp_path / "p", save=lambda path, counts: tifffile.imwrite(path, counts.clip(max=3900))
    )
    assert_true(calibrate(folder, bayer=None), rig, tolerance=0.06)


def test_a_pinhole_between_pixels_is_centred_without_blur(make_rig, lens, tmp_path):
    rig = make_rig(psfs=lens(offset=(0.45, -0.3)))
    assert_true(
        calibrate(rig.write(tmp_path / "p")), rig, lens(), tolerance=0.03
    )  # Left where it was, it would be 20% off.


def test_raw_files_bring_their_own_pattern_exposure_and_black_level(make_rig, write_dng, tmp_path):
    def save(path, counts):
        ms = int(path.stem.split("_")[1])
        # The longest frames get their light from a higher gain.
        exposure, iso = ((ms // 2, 1000), 200) if ms == 60 else ((ms, 1000), 100)
        write_dng(path, counts, "GRBG", (256,) * 4, 4095, exposure, iso)
        path.with_suffix(".JPG").write_bytes(b"a preview")

    rig = make_rig()
    assert_true(
        calibrate(rig.write(tmp_path / "p", "{nm:g}/IMG_{ms}.DNG", "Darks/IMG_{ms}.DNG", save), bayer=None),
        rig,
    )


@pytest.mark.parametrize(
    ("lit", "dark"),
    [
        ("PSF_{nm:g}NM_{ms}MS.TIF", "DARK_{ms}MS.TIF"),
        ("day 1/{nm:g} nm/{ms} ms/frame_0001.tiff", "dark frames/{ms} ms/frame_0001.tiff"),
        ("{nm:.1f}nm/img_1_{ms}000us.tif", "dark/exp{ms}000\u00b5s.tif"),
        ("wl{nm:g}/t={ms},0ms.png", "dark/t={ms}p0ms.png"),
    ],
)
def test_other_names_give_the_same_camera(make_rig, calibrated, tmp_path, lit, dark):
    def save(path, counts):
        path.write_bytes(imagecodecs.png_encode(counts)) if path.suffix == ".png" else tifffile.imwrite(
            path, counts
        )

    folder = make_rig().write(tmp_path / "dark room", lit, dark, save)
    (folder / "notes.txt").write_text("lamp on at nine")
    tifffile.imwrite(folder / "setup.tif", np.zeros((4, 4)))
    camera = calibrate(folder)
    assert camera == calibrated and "setup.tif" in " ".join(pw.calibration_report(camera))


def test_shutter_fractions(copied, calibrated):
    for path in copied.glob("*/*.tif"):
        path.rename(path.with_name(f"1-{12000 // int(path.stem[:-2])}s.tif"))
    np.testing.assert_allclose(calibrate(copied).kernels, calibrated.kernels, atol=1e-5)


def test_dark_frames_may_be_elsewhere_few_or_absent(copied, make_rig, calibrated):
    darks = (copied / "dark").rename(copied.parent / "unlit")
    assert calibrate(copied, dark=darks) == calibrated
    for ms in (4, 15, 250, 1000, 4000):
        (darks / f"{ms}ms.tif").unlink()
    assert_true(calibrate(copied, dark=darks), make_rig())
    assert_true(calibrate(copied), make_rig(), tolerance=0.04)


def test_the_lamp_may_be_measured_before_or_through_the_filter(pinholes, calibrated, bench):
    nm, fine = calibrated.wavelengths, np.arange(380, 781.0)
    power = bench.lamp_power(nm)
    widths = nm / 100
    lines = [
        pw.Spectrum(total / width * np.exp(-0.5 * ((fine - centre - 2) / width) ** 2), fine)
        for centre, total, width in zip(nm, power, widths, strict=True)
    ]
    through = calibrate(pinholes, lines[::-1])
    before = calibrate(pinholes, pw.Spectrum(power / nm, nm), transmission=pw.Spectrum(nm, nm))
    for camera in (through, before):
        np.testing.assert_allclose(camera.response.data, calibrated.response.data, rtol=1e-3)
    with pytest.raises(pw.PinwheelError, match="peaks at 640 nm"):
        calibrate(pinholes, lines[:-1])
    with pytest.raises(pw.PinwheelError, match="does not cover 440 nm"):
        calibrate(pinholes, pw.Spectrum(power[1:], nm[1:]))


def test_a_frame_that_ends_at_the_window_claims_no_halo(make_rig, tmp_path):
    camera = calibrate(make_rig(shape=(40, 44), spot=(20, 22)).write(tmp_path / "p"))
    assert camera.psf.halo is None


@pytest.mark.parametrize("bayer", [None, "RGGB", "GBRG"])
def test_a_missing_or_wrong_pattern_is_refused(pinholes, bayer):
    with pytest.raises(pw.MissingInputError, match='Pass bayer="GRBG"'):
        calibrate(pinholes, bayer=bayer)


def shortest(folder):
    return min((folder / "560nm").iterdir(), key=lambda path: int(path.stem[:-2]))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda f: shortest(f).unlink(), "560 nm is clipped in every frame"),
        (lambda f: shortest(f).rename(f / "560nm" / "0.3ms.tif"), "times as bright as 560nm/0.3ms.tif"),
        (lambda f: shortest(f).rename(f / "560nm" / "first.tif"), "first.tif does not say its exposure"),
        (lambda f: shortest(f).write_bytes(b"II*\0"), "ms.tif"),
        (lambda f: tifffile.imwrite(shortest(f), np.ones((20, 20), np.uint16)), "20 x 20"),
        (lambda f: [shutil.copy(f / "dark" / p.name, p) for p in (f / "440nm").iterdir()], "no spot at 440"),
        (lambda f: [shutil.copy(f / "dark" / p.name, p) for p in (f / "560nm").iterdir()], "no spot at 560"),
        (lambda f: [shutil.rmtree(p) for p in f.glob("*nm")], "images of 0 wavelengths"),
    ],
)
def test_spoilt_frames_are_named(copied, spoil, message):
    spoil(copied)
    with pytest.raises(pw.PinwheelError, match=message):
        calibrate(copied)


def test_progress_runs_to_one(pinholes):
    seen = []
    calibrate(pinholes, progress=seen.append)
    assert seen == sorted(seen) and seen[-1] == 1


def test_captures_are_read_as_the_pinhole_frames_were(calibrated, make_rig):
    rig = make_rig()
    counts = rig.photograph(np.ones((6, *rig.shape)) * np.linspace(0, 1, rig.shape[1]))
    stated = pw.prepare_capture(counts, bayer="GRBG", dark=np.full_like(counts, 256)).data
    np.testing.assert_allclose(pw.prepare_capture(counts, camera=calibrated).data, stated, atol=2 / 65535)
    levelled = pw.prepare_capture(counts.clip(min=256) - 256, camera=calibrated).data
    assert np.abs(levelled - stated).mean() < 2 / 65535
    with pytest.raises(pw.PinwheelError, match="give its Bayer pattern"):
        pw.reconstruct(calibrated, counts[1:], method="linear")


@pytest.mark.parametrize("paired", [False, True])
def test_a_calibrated_camera_scores_within_1_db_of_the_true_one(bench, tmp_path, paired):
    sample = load_sample()
    psf, nm = sample.camera.psf.data[::2], sample.camera.wavelengths[::2]
    response = sample.camera.clear_response[:, ::2].astype(np.float64)
    scene = np.asarray(sample.truth.data, dtype=np.float64)[::2, 160:340, 20:280]
    rig = bench.Rig(psf, response, nm, scene.shape[1:], bayer="RGGB")
    folder = rig.write(tmp_path / "p")
    photos = [
        pw.prepare_capture(rig.photograph(scene, clear=clear), bayer="RGGB", dark=rig.dark(15))
        for clear in (False, True)[: 1 + paired]
    ]

    def score(camera):
        cube = pw.reconstruct(camera, *photos).data
        cube = cube * (np.vdot(cube, scene) / np.vdot(cube, cube))
        return pw.compare_cubes(pw.Cube(cube, nm), pw.Cube(scene, nm)).psnr

    true = score(pw.Camera(pw.PSFStack(psf, nm), pw.Response(response, nm)))
    assert score(calibrate(folder, bayer="RGGB", size=None)) > true - 1
    # The score can tell: with the lamp left in, it fails.
    assert score(calibrate(folder, pw.Spectrum(np.ones(len(nm)), nm), bayer="RGGB", size=None)) < true - 3


@pytest.mark.parametrize("name", ["c.ome.tif", "c.mat", "c.hdr", "c.ome.zarr"])
def test_a_camera_file_gives_back_the_camera(calibrated, tmp_path, name):
    camera = pw.Camera(calibrated.psf, calibrated.response, pw.Response(np.eye(3, 6), calibrated.wavelengths))
    pw.write_camera(tmp_path / name, camera)
    again = pw.read_camera(tmp_path / name)
    assert again == camera and again.psf.provenance["pinhole_storage"]["bayer"] == "GRBG"
    assert pw.calibration_report(again) == pw.calibration_report(calibrated)
    np.testing.assert_array_equal(again.psf.halo, camera.psf.halo)
    with pytest.raises(pw.PinwheelError, match="its own response"):
        pw.read_camera(tmp_path / name, calibrated.response)


def test_a_version_1_camera_file_opens():
    camera = pw.read_camera(Path(__file__).with_name("camera_version_1.ome.tif"))
    assert camera.response.data.tolist() == [[1, 0.5], [0.25, 0.75], [0, 0.125]]
    assert camera.wavelengths.tolist() == [500, 600] and camera.psf.halo.tolist() == [0.25, 0.5]
    photo = pw.prepare_capture(np.full((16, 16), 1279, np.uint16), camera=camera)
    np.testing.assert_allclose(photo.data, np.full((16, 16, 3), 1023 / 4095), rtol=1e-5)


def test_a_later_version_asks_for_an_upgrade(calibrated):
    with pytest.raises(pw.PinwheelError, match="Upgrade"):
        pw.read_camera(replace(calibrated.psf, provenance={"camera": {"format_version": 2}}))


@pytest.mark.parametrize("is_compact", [False, True])
def test_a_sharp_spot_on_a_mosaic_does_not_tint_the_camera(make_rig, lens, tmp_path, is_compact):
    psfs = lens()
    psfs[:, 50, 50] += 0.1
    if is_compact:
        psfs[:] = np.exp(-np.square(np.indices(psfs.shape[1:]) - 50).sum(axis=0) / 3) / 10
    rig = make_rig(psfs=psfs)
    found, true = calibrate(rig.write(tmp_path / "p")).response.data, rig.response
    np.testing.assert_allclose(found / found.sum(axis=0), true / true.sum(axis=0), atol=0.04)
