import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import j0, j1

from napari_pinwheel import PinwheelError, SpiralDOE
from napari_pinwheel.optics import CustomDOE, Design, measure_psf, refractive_index


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def pixel_grid(size, pixel_um, points):
    return ((np.arange(size * points) + 0.5) / points - 0.5 - size // 2) * pixel_um


def binned(fine, size):
    return fine.reshape(size, -1, size, len(fine) // size).mean(axis=(1, 3))


@pytest.mark.parametrize("size", [40, 41])
def test_a_fine_lens_gives_the_airy_pattern_and_its_halo(size):
    psf = SpiralDOE.fresnel_lens(1, 50, 550, levels=256).psf([550], 5, size)
    x = pixel_grid(size, 5, 8)
    scale = np.pi * 1000 / (0.55 * 50_000)
    v = scale * np.hypot(x, x[:, None])
    airy = binned((2 * j1(v) / v) ** 2, size) * (5 * scale) ** 2 / (4 * np.pi)
    assert relative_error(psf.data[0], airy) < 2e-3
    inscribed, circumscribed = (j0(v) ** 2 + j1(v) ** 2 for v in scale * np.array([97.5, 145]))
    assert circumscribed < psf.halo[0] < inscribed


def test_the_measures_of_an_airy_pattern_are_the_analytic_ones():
    measures = measure_psf(SpiralDOE.fresnel_lens(1, 10, 550, 256, feature_um=0.5).psf([550], 2, 201))
    for frequency, curve in zip((0.02, 0.05, 0.2), measures.mtf, strict=True):
        share = frequency / 2 * 0.55 * 10
        lens = 2 / np.pi * (np.arccos(share) - share * np.sqrt(1 - share**2))
        assert curve.values[0] == pytest.approx(lens * np.sinc(frequency), abs=0.01)
    # 80% of an Airy pattern's light is within 0.9 wavelengths times the f-number.
    assert measures.size.values[0] * 2 == pytest.approx(2 * 0.9 * 0.55 * 10, rel=0.1)
    assert np.isnan(measures.rotation.values).all()


@pytest.mark.parametrize("nm", [420, 660])
def test_jeons_psf_agrees_with_lightpipes(nm):
    pipes = pytest.importorskip("LightPipes")
    doe, x = Design.preset("Jeon 2019").doe, np.arange(1000) - 499.5
    phase = 2 * np.pi * (refractive_index("fused silica", nm) - 1) * doe.height_map.height_nm / nm
    beam = pipes.Begin(2e-3, nm * 1e-9, 2000)
    beam.field = np.pad((np.hypot(x, x[:, None]) < 500) * np.exp(1j * phase), 500)
    intensity = pipes.Intensity(pipes.Forvard(beam, 0.05))
    cells, pixels = np.arange(2001) - 1000, (np.arange(66)[:, None] - 32.5) * 12.44
    overlap = (np.minimum(pixels[1:], cells[1:]) - np.maximum(pixels[:-1], cells[:-1])).clip(0)
    truth = overlap @ intensity @ overlap.T / intensity.sum()
    assert relative_error(doe.psf([nm], 12.44).data[0], truth) < 0.01


@pytest.mark.parametrize(
    ("angle", "depth_m", "distance_mm", "error", "tolerance"),
    [(0, 1e3, 4, 0, 0.005), (0, 0.05, 4.2, 10, 0.005), (15, 1e3, 4, 0, 0.03), (-25, 0.1, 3.5, -5, 0.04)],
)
def test_a_direct_rayleigh_sommerfeld_sum_agrees(angle, depth_m, distance_mm, error, tolerance):
    doe = SpiralDOE(0.16, 4, 3, (450, 650), 8, feature_um=4, material=1.5)
    setup = {"object_depth_m": depth_m, "sensor_distance_mm": distance_mm, "etch_error_percent": error}
    psf = doe.psf([500], 3, 15, field_angle_deg=angle, **setup)

    tilt, k, z, depth = np.radians(angle), 2 * np.pi / 0.5, distance_mm * 1e3, depth_m * 1e6
    centres = (np.arange(40) - 19.5) * 4
    is_open = np.kron(np.hypot(centres, centres[:, None]) < 80, np.ones((2, 2))) > 0
    gauss_points = np.add.outer(centres, np.array([-2, 2]) / np.sqrt(3)).ravel()
    y, x = gauss_points[np.argwhere(is_open).T]
    height = np.kron(doe.height_map.height_nm, np.ones((2, 2)))[is_open] / 1000 * (1 + error / 100)
    contrast = 1.5 * np.cos(np.arcsin(np.sin(tilt) / 1.5)) - np.cos(tilt)
    arriving = np.sqrt(depth**2 + x**2 + (y + depth * np.tan(tilt)) ** 2) + contrast * height
    offsets = pixel_grid(15, 3, 3)
    field = []
    for v in offsets + z * np.tan(tilt):
        r = np.sqrt(z**2 + (y - v) ** 2 + (x - offsets[:, None]) ** 2)
        field.append((np.exp(1j * k * (arriving + r)) * z / r**2).sum(axis=1) * 4 / 0.5)
    truth = binned(np.abs(field) ** 2, 15) * 9 / (4 * is_open.sum())
    assert relative_error(psf.data[0], truth) < tolerance


def test_an_open_rectangle_gives_sincs_the_right_way_round():
    flat = CustomDOE(np.zeros((20, 50)), 1000, feature_um=2, height_unit="nm", diameter_mm=1)
    x = pixel_grid(31, 1000, 8) / (0.5 * 1e6)
    truth = binned(np.outer(np.sinc(40 * x), np.sinc(100 * x)) ** 2, 31) * 4000 * (1000 / 0.5e6) ** 2
    assert relative_error(flat.psf([500], 1000, 31).data[0], truth) < 2e-3


@given(
    wings=st.integers(1, 6),
    levels=st.integers(2, 32),
    feature_um=st.floats(2, 15),
    pixel_um=st.floats(2, 30),
    angle=st.sampled_from([0, 5]),
)
def test_light_is_never_made_and_a_pixel_does_not_depend_on_the_window(
    wings, levels, feature_um, pixel_um, angle
):
    doe = SpiralDOE(0.3, 12, wings, levels=levels, feature_um=feature_um)
    small, large = (doe.psf([450, 600], pixel_um, size, field_angle_deg=angle) for size in (9, 31))
    assert relative_error(small.data, large.data[:, 11:20, 11:20]) < 1e-3
    assert (large.data.sum(axis=(1, 2)) <= 1).all()
    np.testing.assert_allclose(large.data.sum(axis=(1, 2)) + large.halo, 1, atol=1e-5)


@pytest.mark.parametrize(("preset", "rig"), [("Jeon 2019", "three-wing"), ("Xu 2023", "two-wing")])
def test_the_presets_match_the_benchmark_rigs(shared, preset, rig):
    design = Design.preset(preset)
    data = design.psf(design.wavelengths[::6]).data
    truth = tifffile.imread(shared / "bench" / "rigs" / f"{rig}-psf.tif")[::6]
    assert relative_error(data / data.sum(axis=(1, 2), keepdims=True), truth) < 0.015


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"pixel_um": 0}, "pixel_um"),
        ({"size": 6.5}, "whole number"),
        ({"size": 1025}, "samples across"),
        ({"wavelengths": [0.55]}, "in nm"),
        ({"wavelengths": [5000]}, "index of fused silica"),
        ({"wavelengths": range(400, 1400), "size": 1001}, "fewer bands"),
        ({"sensor_distance_mm": 20}, "f/3"),
        ({"field_angle_deg": 20}, "distort"),
        ({"field_angle_deg": float("nan")}, "field_angle_deg"),
    ],
)
def test_a_bad_request_is_refused_before_the_height_map_is_made(arguments, words):
    doe = SpiralDOE(16, 100)
    with pytest.raises(PinwheelError, match=words):
        doe.psf(**{"wavelengths": [550], "pixel_um": 12, **arguments})
    assert "height_map" not in vars(doe)


def test_progress_rises_and_can_cancel():
    doe, seen = SpiralDOE(0.3, 12), []
    doe.psf([450, 550], 6, progress=seen.append)
    assert seen == sorted(seen) and seen[-1] == 1
    with pytest.raises(ZeroDivisionError):
        doe.psf([450], 6, progress=lambda fraction: 1 / 0)
