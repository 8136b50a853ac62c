import colour
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_pinwheel as pw
from napari_pinwheel import ROI, Cube, PinwheelError, Spectrum
from napari_pinwheel.analysis.pairing import add_references

NM = np.arange(400.0, 701, 10)
CHART = pw.colorchecker()


def test_scores_equal_their_definitions():
    result = pw.compare(Spectrum([1, 0, 9], [500, 510, 900]), Spectrum([1, 1, 1], [490, 500, 510]))
    assert result.rmse == pytest.approx(np.sqrt(0.5))
    assert result.angle == pytest.approx(np.pi / 4)
    assert result.range_nm == (500, 510)
    assert np.isnan(result.delta_e)


def test_a_reference_is_averaged_over_the_cubes_band_widths():
    fine = np.arange(400.0, 701)
    line = Spectrum(fine == 552, fine)
    for widths, expected in ((None, 1 / 50), ([10] * 3, 1 / 10)):
        cube = Cube(np.ones((3, 2, 2)), [500, 550, 600], band_widths=widths)
        (spectrum,) = pw.roi_spectra(cube, ROI("point", (0, 0)))
        np.testing.assert_allclose(pw.compare(spectrum, line).reference.values, [0, expected, 0])


@pytest.mark.filterwarnings("ignore::colour.utilities.ColourRuntimeWarning")
@pytest.mark.parametrize(("first", "second"), [(0, 1), (12, 7), (20, 21), (14, 8)])
def test_ciede2000_agrees_with_colour_science(first, second):
    curves = colour.SDS_COLOURCHECKERS["BabelColor Average"]
    light = colour.SDS_ILLUMINANTS["D65"]
    xyz = [colour.sd_to_XYZ(curves[CHART[index].name], illuminant=light) / 100 for index in (first, second)]
    expected = colour.delta_E(*colour.XYZ_to_Lab(xyz), method="CIE 2000")
    assert pw.compare(CHART[first], CHART[second]).delta_e == pytest.approx(expected, abs=0.15)


def test_the_colour_difference_of_lights_does_not_depend_on_their_unit():
    def difference(scale):
        lights = [Spectrum(each.values * scale, each.wavelengths, unit="W/(sr m2 nm)") for each in CHART[:2]]
        return pw.compare(*lights).delta_e

    assert difference(1e-4) == pytest.approx(difference(1e3))
    assert difference(1) > 5


@given(st.floats(1e-6, 1e6))
def test_scalings(gain):
    references = [each.resample(NM) for each in CHART[:2]]
    spectra = [Spectrum(each.values * gain * n, NM) for n, each in enumerate(references, start=1)]
    for scaling in ("peak", "gain"):
        assert max(each.rmse for each in pw.compare_spectra(spectra, references, scaling=scaling)) < 1e-12
    assert pw.compare(spectra[1], references[1], scaling="peak").reference.values.max() == pytest.approx(1)
    measured, true = (np.concatenate([each.values for each in group]) for group in (spectra, references))
    (best,), *_ = np.linalg.lstsq(measured[:, None], true)
    results = pw.compare_spectra([*spectra, spectra[0]], [*references, None], scaling="common")
    assert [each.gain for each in results] == pytest.approx([best] * 3)


@pytest.mark.parametrize("scaling", ["none", "peak", "gain", "common"])
def test_nothing_in_common_gives_nan_and_says_so(scaling):
    result = pw.compare(CHART[0], Spectrum([1, 2], [900, 1000], name="infrared"), scaling=scaling)
    assert np.isnan([result.rmse, result.angle, result.delta_e, *result.range_nm]).all()
    assert "'infrared' has no data" in repr(result)
    assert np.isnan(pw.compare(Spectrum(NM * np.nan, NM), CHART[0], scaling=scaling).rmse)


def test_a_list_in_place_of_a_spectrum_is_refused():
    with pytest.raises(PinwheelError, match="a Spectrum, not list"):
        pw.compare(CHART[0], CHART)


def test_pairing_by_name_is_forgiving_but_never_guesses():
    def named(*names):
        return [Spectrum([1], [500], name=name) for name in names]

    references = named("Dark_Skin", "white 9.5 (.05 D)", "Leaf (dry)", "Leaf (wet)", "patch 02", "n 3.5")
    spectra = named("dark skin", "White 9.5", "leaf (wet)", "patch2", "leaf", "leaf (dead)", "n 35", "")
    assert pw.pair_references(spectra, references) == [*references[:2], *references[3:5], *[None] * 4]
    assert pw.pair_references(spectra[:3], references[:2], "order") == [*references[:2], None]


def test_best_match_tells_the_greys_apart_under_any_gain():
    rng = np.random.default_rng(0)
    order = rng.permutation(24)
    spectra = [Spectrum(900 * CHART[n].resample(NM).values * rng.normal(1, 0.02, len(NM)), NM) for n in order]
    decoy = Spectrum([1, 1], [690, 700])
    assert pw.pair_references(spectra, [decoy, *CHART], "match") == [CHART[n] for n in order]
    assert pw.pair_references([Spectrum(NM * np.nan, NM)], CHART, "match") == [None]


def test_added_references_never_replace_others():
    same, other = CHART[0], Spectrum(CHART[1].values, CHART[1].wavelengths, name=CHART[0].name)
    assert [each.name for each in add_references(CHART, [same, other])] == ["dark skin", "dark skin (2)"]


def test_the_real_chart_agrees_with_its_asd_readings(shared):
    folder = shared / "files/cubes/llanos_colorchecker"
    cube = pw.read_cube(folder / "d2_colorChecker30cm_dHyper.mat", wavelengths=range(400, 701, 50))
    labels = pw.read_image(folder / "d2_colorChecker30cm_550nm_labels.png")
    means = [np.asarray(cube.data, float)[:, labels == value].mean(axis=1) for value in range(1, 25)]
    np.testing.assert_allclose([each.values for each in pw.roi_spectra(cube, labels)], means, rtol=1e-12)

    references = pw.read_spectra(shared / "files/spectra/asd/spectra_averaged.csv")[11:35]
    cube.band_widths = np.ones(7)  # The published figures take the readings at the nominal wavelengths.
    converted = pw.to_reflectance(cube, ROI.from_mask(labels == 19), white_reflectance=references[18])
    results = pw.compare_spectra(pw.roi_spectra(converted, labels), references)
    measured, true = np.array([(each.spectrum.values, each.reference.values) for each in results]).swapaxes(
        0, 1
    )
    assert np.corrcoef(measured.ravel(), true.ravel())[0, 1] == pytest.approx(0.945, abs=0.001)
    assert np.sqrt(np.mean([each.rmse**2 for each in results])) == pytest.approx(0.089, abs=0.001)

    rows, columns = np.nonzero(labels)
    ends = [pick(rows + sign * columns) for pick in (np.argmin, np.argmax) for sign in (1, -1)]
    rois = pw.chart_rois(np.column_stack([rows[ends], columns[ends]]), cube)
    assert [labels[tuple(roi.vertices.mean(axis=0).astype(int))] for roi in rois] == list(range(1, 25))


def test_a_sign_is_part_of_a_name_and_a_hyphen_is_not():
    references = [Spectrum([1], [500], name=name) for name in ("20 C", "T-5", "at -80 C", "CD4+")]
    names = "+20 C", "t 5", "at_\u221280 c", "cd4 +", "-20 C", "T+5", "at 80 C", "CD4-"
    spectra = [Spectrum([1], [500], name=name) for name in names]
    assert pw.pair_references(spectra, references) == [*references, *[None] * 4]
