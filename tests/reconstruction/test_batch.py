import shutil

import dask.array as da
import numpy as np
import pytest
import tifffile

import napari_pinwheel as pw
from napari_pinwheel.reconstruction import scheduling
from napari_pinwheel.sample import load_sample


@pytest.fixture(scope="module")
def camera():
    sample = load_sample()
    psf = sample.camera.psf
    return pw.Camera(pw.PSFStack(psf.data[::3, 28:37, 28:37], psf.wavelengths[::3]), sample.camera.response)


@pytest.fixture(scope="module")
def series(camera):
    """The blurred and the clear frames of a scene that drifts."""
    truth = load_sample().truth
    scenes = (pw.Cube(truth.data[:, 170:218, left : left + 64], truth.wavelengths) for left in (30, 50, 70))
    frames = np.array([pw.simulate(camera, scene) for scene in scenes])
    return (60000 * frames.clip(0, 1)).astype(np.uint16).swapaxes(0, 1)


@pytest.fixture
def folder(tmp_path, series):
    for name, image in zip(("t1.tif", "t2.PNG", "t10.tif"), series[0], strict=True):
        pw.write_image(tmp_path / "in" / name, image)
    (tmp_path / "in" / "notes.txt").write_text("not a frame")
    (tmp_path / "in" / "._t1.tif").write_text("not a frame")
    return tmp_path / "in"


@pytest.fixture
def run(camera, tmp_path):
    def run(*frames, **options):
        return pw.reconstruct_batch(
            camera, *frames, **{"output": tmp_path / "out", "method": "linear", **options}
        )

    return run


@pytest.fixture(scope="module")
def cluster():
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=True, **options) as cluster:
        yield cluster


def statuses(report):
    return [outcome.status for outcome in report.outcomes]


def assert_cubes(paths, camera, *views):
    for path, *images in zip(paths, *views, strict=True):
        expected = pw.reconstruct(camera, *images, method="linear")
        # A worker with other threads rounds otherwise, which the padding's solver magnifies.
        assert np.sqrt(np.mean((pw.read_cube(path).data - expected.data) ** 2)) < 3e-4


def test_goes_on_past_bad_files_and_reports_them(run, folder, camera, series):
    (folder / "t3.tif").write_bytes((folder / "t1.tif").read_bytes()[:900])
    pw.write_image(folder / "t4.tif", series[0, 0, :, :, 0])
    seen, done = [], []
    report = run(folder, on_frame=seen.append, progress=done.append)
    assert [outcome.name for outcome in seen] == ["t1", "t2", "t3", "t4", "t10"]
    assert list(report.failed) == ["t3", "t4"]
    assert "truncated" in report.failed["t3"]
    assert "1 channel" in str(report)
    assert sorted(report.written) == sorted(report.written[0].parent.iterdir())
    assert_cubes(report.written, camera, series[0])
    assert done == sorted(done)
    assert done[-1] == 1


@pytest.mark.parametrize("stop", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("suffix", [".ome.tif", ".hdr", ".ome.zarr", "mat"])
def test_goes_on_after_an_interruption(run, folder, camera, series, stop, suffix):
    def progress(fraction):
        if fraction > 0.5:
            raise stop

    with pytest.raises(stop):
        run(folder, suffix=suffix, progress=progress)
    report = run(folder, suffix=suffix)
    assert statuses(report) == ["skipped", "written", "written"]
    assert_cubes(report.skipped + report.written, camera, series[0])


def test_a_cube_made_otherwise_is_neither_kept_as_finished_nor_lost(run, folder, series, camera):
    first, second, third = run(folder).written
    assert statuses(run(folder, encoding="auto", device="cpu", force=True)) == ["skipped"] * 3
    assert statuses(run(folder, noise=0.02)) == ["failed"] * 3
    pw.write_image(folder / "t1.tif", series[0, 2])
    second.write_bytes(second.read_bytes()[:5000])
    before = first.read_bytes()
    report = run(folder)
    assert "other images" in report.failed["t1"]
    assert "cannot be read" in report.failed["t2"]
    assert first.read_bytes() == before
    assert statuses(run(folder, force=True)) == ["written", "written", "skipped"]
    assert_cubes([first, second, third], camera, series[0, [2, 1, 2]])


@pytest.mark.parametrize("kind", ["array", "dask", "npy", "tiff", "imagej", "appended"])
def test_time_series(run, camera, series, tmp_path, kind):
    source, frames = tmp_path / "movie.tif", series[0]
    if kind == "npy":
        np.save(source := tmp_path / "movie.npy", frames)
    elif kind == "tiff":
        tifffile.imwrite(source, frames, compression="zlib", byteorder=">")
    elif kind == "imagej":
        tifffile.imwrite(source, np.moveaxis(frames, 3, 1), imagej=True, metadata={"axes": "TCYX"})
    elif kind == "appended":
        for frame in frames:
            tifffile.imwrite(source, frame, append=True)
    else:
        source = frames if kind == "array" else da.from_array(frames)
    assert_cubes(run(source, series[1]).written, camera, *series)


def test_three_mosaics_are_a_series_and_three_planes_are_an_image(run, series, tmp_path):
    tifffile.imwrite(tmp_path / "planes.tif", np.moveaxis(series[0, 0], 2, 0), photometric="minisblack")
    assert [path.name for path in run(tmp_path / "planes.tif").written] == ["planes.ome.tif"]
    assert len(run(tmp_path / "planes.tif", bayer="RGGB").written) == 3


@pytest.mark.parametrize("clear_folder", ["in", "clear"])
def test_clear_images_are_paired_by_name(run, camera, series, tmp_path, clear_folder):
    for scene, blurred, clear in zip("abc", *series, strict=True):
        pw.write_image(tmp_path / "in" / f"{scene}_blurred_1.tif", blurred)
        if scene != "a":
            pw.write_image(tmp_path / clear_folder / f"{scene.upper()}_Clear_1.png", clear)
    report = run(tmp_path / "in", None if clear_folder == "in" else tmp_path / "clear")
    assert "no clear image" in report.failed["a_blurred_1"]
    assert_cubes(report.written, camera, *series[:, 1:])


def test_a_dark_frame_is_no_frame_and_equal_stems_stay_apart(run, folder, series):
    pw.write_image(folder / "dark.tif", np.zeros_like(series[0, 0]))
    pw.write_image(folder / "t1.png", series[0, 1])
    report = run(folder, dark=str(folder / "dark.tif"))
    assert [outcome.name for outcome in report.outcomes] == ["t1_png", "t1_tif", "t2", "t10"]


def test_files_that_are_deleted_while_it_runs(run, folder, camera, series, tmp_path):
    for level in (200, 600):
        pw.write_image(tmp_path / "dark" / f"{level}.tif", np.full_like(series[0, 0], level))

    def delete(outcome):
        shutil.rmtree(tmp_path / "dark", ignore_errors=True)  # Averaged once, so no longer needed.
        (folder / "t2.PNG").unlink(missing_ok=True)

    report = run(folder, dark=tmp_path / "dark", on_frame=delete)
    assert statuses(report) == ["written", "failed", "written"]
    assert "no file" in report.failed["t2"]
    expected = pw.reconstruct(camera, series[0, 2], dark=np.full_like(series[0, 0], 400), method="linear")
    np.testing.assert_allclose(pw.read_cube(report.written[1]).data, expected.data, atol=1e-4)


def test_what_would_fail_every_frame_is_refused_at_once(run, folder, series, tmp_path):
    for frames, options, match in [
        ([folder], {"output": folder}, "holds the frames"),
        ([folder], {"method": "best"}, "Unknown method"),
        ([folder], {"nose": 1}, "Unknown option"),
        ([folder], {"suffix": ".png"}, "End the name"),
        ([folder], {"dark": tmp_path / "absent.tif"}, "no file"),
        ([folder, series[1, :2]], {}, "3 blurred frames but 2"),
        ([tmp_path / "absent"], {}, "no file"),
        ([tmp_path], {}, "there are 0"),
        ([series[0, 0]], {}, "time series"),
        ([[folder / "t1.tif", tmp_path / "T1.tif"]], {}, "share one cube"),
        ([], {}, "no frames"),
    ]:
        with pytest.raises(pw.PinwheelError, match=match):
            run(*frames, **options)
    assert not (tmp_path / "out").exists()


def test_on_a_cluster(run, folder, camera, series, cluster, tmp_path, monkeypatch):
    monkeypatch.setattr("napari_pinwheel.reconstruction.batch.reconstruct", None)  # Only workers may work.
    monkeypatch.chdir(tmp_path)
    (folder / "t3.tif").write_text("no image")
    report = run("in", output="out", scheduler=cluster.scheduler_address)
    assert statuses(report) == ["written", "written", "failed", "written"]
    assert "not a TIFF" in report.failed["t3"]
    assert_cubes(report.written, camera, series[0])
    assert run(folder).skipped == report.written

    tifffile.imwrite("movie.tif", series[0])
    with cluster.get_client() as client:
        report = run("movie.tif", da.from_array(series[1]), scheduler=client)
        assert client.status == "running"
    assert_cubes(report.written, camera, *series)


def test_a_scheduler_that_goes_away_or_is_gone_gives_a_message(run, folder, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(scheduling, "CONNECT_SECONDS", 1)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **options) as idle:
        address, calls = idle.scheduler_address, []

        def close_soon(fraction):
            calls.append(fraction)
            if len(calls) == 2:
                idle.close()

        with pytest.raises(pw.PinwheelError, match="went away"):
            run(folder, scheduler=address, progress=close_soon)
    with pytest.raises(pw.PinwheelError, match="Cannot reach"):
        run(folder, scheduler=address)


def test_an_image_of_six_channels_is_one_frame(camera, tmp_path):
    peaks = np.linspace(430, 650, 6)[:, None]
    response = pw.Response(np.exp(-(((camera.wavelengths - peaks) / 30) ** 2)), camera.wavelengths)
    six = pw.Camera(camera.psf, response)
    image = np.random.default_rng(0).random((48, 64, 6), np.float32)
    pw.write_image(tmp_path / "six.tif", image)
    (path,) = pw.reconstruct_batch(
        six, tmp_path / "six.tif", output=tmp_path / "out", method="linear"
    ).written
    expected = pw.reconstruct(six, image, method="linear")
    np.testing.assert_allclose(pw.read_cube(path).data, expected.data, atol=1e-5)
