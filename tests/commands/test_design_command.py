import numpy as np
import pytest
from typer.testing import CliRunner

import napari_pinwheel as pw
from napari_pinwheel.cli import app

QUICK = ["--feature-um", "5", "--size", "21", "--band-step-nm", "40"]
SMALL = pw.Design.preset("Jeon 2019").replace(feature_um=5, size=21, band_step_nm=40)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        result = CliRunner().invoke(app, ["design", *arguments], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return invoke


def test_every_file_holds_the_design_that_was_asked_for(run):
    files = ["--save", "d.toml", "--psf", "p.ome.tif", "--table", "t.csv", "--masks", "m"]
    output = run("Jeon", *QUICK, "--wings", "2", "--step-nm", "auto", "--material", "1.5", *files)
    expected = SMALL.replace(wings=2, step_nm=None, material=1.5)
    assert pw.read_design("d.toml") == expected
    psf = pw.read_psf("p.ome.tif")
    np.testing.assert_array_equal(psf.data, expected.psf().data)
    np.testing.assert_allclose(psf.halo, expected.psf().halo)
    np.testing.assert_allclose(pw.read_spectra("t.csv")[2].values, 1 - psf.halo, rtol=1e-5)
    np.testing.assert_array_equal(pw.read_masks("m").steps, expected.doe.height_map.steps)
    assert "The window holds" in output


def test_a_bad_name_is_refused_before_anything_is_written(run, tmp_path):
    with pytest.raises(pw.PinwheelError, match="CSV"):
        run(*QUICK, "--psf", "p.ome.tif", "--table", "t.xlsx")
    assert not list(tmp_path.iterdir())


def test_a_mistyped_sensor_lists_the_built_in_ones(run):
    with pytest.raises(pw.PinwheelError, match="Nikon 5100"):
        run(*QUICK, "--response", "nikon")


def test_files_are_replaced_only_with_force(run):
    run(*QUICK, "--save", "d.toml")
    with pytest.raises(pw.PinwheelError, match="force"):
        run("d.toml", "--wings", "5", "--save", "d.toml")
    with pytest.raises(pw.PinwheelError, match="made from"):
        run("d.toml", "--table", "d.toml", "--force")
    assert pw.read_design("d.toml") == SMALL
    run("d.toml", "--wings", "5", "--save", "d.toml", "--force")
    assert pw.read_design("d.toml") == SMALL.replace(wings=5)


def test_a_sweep_saves_its_best_design(run):
    sweeps = ["--sweep", "levels=4,16", "--sweep", "diameter-mm=0.5:1:2", "--mode", "blur-only"]
    output = run(*QUICK, "--response", "Nikon 5100", *sweeps, "--save", "best.toml")
    values = {"levels": [4, 16], "diameter_mm": [0.5, 1]}
    sweep = pw.sweep_design(SMALL, values, pw.builtin_response("Nikon 5100"), mode="blur-only")
    assert pw.read_design("best.toml") == sweep.best
    assert all(f"{error:.5f}" in output for error in sweep.errors.flat)


def test_a_height_map_needs_its_camera(run):
    np.save("h.npy", SMALL.doe.height_map.height_nm)
    with pytest.raises(pw.PinwheelError, match="--focal-length-mm"):
        run("h.npy", *QUICK, "--height-unit", "nm")
    camera = ["--focal-length-mm", "50", "--pixel-um", "12.44"]
    run("h.npy", *QUICK, "--height-unit", "nm", *camera, "--psf", "p.tif")
    psf = pw.read_psf("p.tif")
    np.testing.assert_allclose(psf.data, SMALL.psf(psf.wavelengths).data, atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["jean"], "presets are"),
        (["--wings", "many"], "wings must be"),
        (["--diameter-mm", "auto"], "diameter_mm must be"),
        (["--sweep", "wings=2,3"], "--response"),
        (["--sweep", "wings=2:3", "--response", "Nikon 5100"], "Cannot sweep"),
        (["--save", "a.csv", "--table", "a.csv"], "different files"),
    ],
)
def test_mistakes_are_named(run, arguments, words):
    with pytest.raises(pw.PinwheelError, match=words):
        run(*arguments)
