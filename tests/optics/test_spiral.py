import numpy as np
import pytest

from napari_pinwheel import PinwheelError, SpiralDOE
from napari_pinwheel.optics import refractive_index


@pytest.mark.parametrize(
    ("material", "index"),
    [
        ("fused silica", 1.4585),
        ("N-BK7", 1.5168),
        ("sapphire", 1.7682),
        ("calcium fluoride", 1.4338),
        ("PMMA", 1.4906),
        ("polycarbonate", 1.5848),
        (1.62, 1.62),
    ],
)
def test_indices_at_the_d_line_are_the_published_ones(material, index):
    assert refractive_index(material, 587.56) == pytest.approx(index, abs=2e-4)


@pytest.mark.parametrize(("wings", "diameter_mm"), [(2, 0.4), (3, 0.4), (4, 0.402), (5, 0.402)])
def test_the_height_map_is_the_papers_formula(wings, diameter_mm):
    steps = SpiralDOE(diameter_mm, 10, wings, (420, 660), 12, 100, 2).height_map.steps
    x = (np.arange(len(steps)) - (len(steps) - 1) / 2) * 2000
    radius, azimuth = np.hypot(x[:, None], x), np.arctan2(x[:, None], x)
    nm = 420 + 240 * (azimuth * wings / (2 * np.pi) % 1)
    depth = (np.hypot(radius, 1e7) - 1e7) % nm / (refractive_index("fused silica", nm) - 1)
    truth = np.minimum(np.rint(depth / 100), 11) * (radius < diameter_mm * 5e5)
    # On the axes a feature's centre can lie exactly on the seam between two wings.
    assert (steps != truth)[np.ix_(x != 0, x != 0)].mean() < 2e-4


@pytest.mark.parametrize("levels", [2, 4, 8, 16])
def test_a_stepped_lens_has_the_textbook_efficiency(levels):
    lens, ideal = (SpiralDOE.fresnel_lens(1, 22.7, 550, count) for count in (levels, 256))
    peak, ideal_peak = (doe.psf([550], 0.5, 1).data.item() for doe in (lens, ideal))
    assert lens.efficiency.total == pytest.approx(np.sinc(1 / levels) ** 2, abs=0.01)
    assert peak / ideal_peak == pytest.approx(np.sinc(1 / levels) ** 2, abs=0.01)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"levels": 8, "step_nm": 100}, "reach 700 nm of the 1196 nm"), ({"feature_um": 20}, "Features of 20")],
)
def test_a_shortfall_is_simulated_and_its_stated_loss_is_the_real_one(changes, words):
    lens, ideal = (SpiralDOE.fresnel_lens(1, 15, **options) for options in (changes, {"levels": 256}))
    psf = lens.psf([550], 0.5, 1)
    kept = psf.data.item() / ideal.psf([550], 0.5, 1).data.item()
    assert kept < 0.8
    assert lens.efficiency.total == pytest.approx(kept, abs=0.03)
    assert any(words in note for note in psf.notes)
    assert len(ideal.notes) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"diameter_mm": 50}, "50000 features across"),
        ({"diameter_mm": 0.001}, "1 features across"),
        ({"wings": 2.5}, "wings"),
        ({"levels": 1}, "levels"),
        ({"range_nm": (660, 420)}, "range_nm"),
        ({"range_nm": 550}, "two wavelengths"),
        ({"material": "cheese"}, "fused silica"),
        ({"material": 0.46}, "refractive index"),
    ],
)
def test_a_bad_doe_is_refused(arguments, words):
    with pytest.raises(PinwheelError, match=words):
        SpiralDOE(**arguments)
