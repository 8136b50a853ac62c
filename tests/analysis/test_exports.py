import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import napari_pinwheel as pw
from napari_pinwheel import ROI, Cube, PinwheelError, Spectrum

NM = np.arange(400.0, 701, 20)
CUBE = Cube(np.random.default_rng(0).random((len(NM), 20, 20)), NM, name="scene", unit="reflectance")
REFERENCES = [Spectrum([0.2, np.nan, 0.6, 0.5], [380, 390, 400, 720], name="blätter", unit="reflectance")]
ROIS = [
    ROI("ellipse", [(2, 3), (9, 12)], name="_leaf $1$ <b>", colour="#ffffff", reference="blätter"),
    ROI.from_mask(np.eye(3, 4), (5, 6), name="=1+1"),
]


@pytest.fixture
def comparisons():
    spectra = pw.roi_spectra(CUBE, ROIS)
    return pw.compare_spectra(spectra, pw.pair_references(spectra, REFERENCES), scaling="gain")


def test_rois_come_back_now_and_from_version_1(tmp_path):
    pw.write_rois(tmp_path / "rois.json", ROIS, [*REFERENCES, Spectrum([1], [500], name="unused")])
    for path in (tmp_path / "rois.json", Path(__file__).parent / "data/rois_v1.json"):
        rois, (reference,) = pw.read_rois(path)
        for loaded, saved in zip(rois, ROIS, strict=True):
            np.testing.assert_equal(vars(loaded), vars(saved))
        np.testing.assert_equal(vars(reference), vars(REFERENCES[0]))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1]", "not a file of"),
        ('{"format": "pinwheel-rois", "version": 2}', "Upgrade"),
        ('{"format": "pinwheel-rois", "version": 1, "rois": [{"mask": {"runs": [1e12]}}]}', "limit"),
        ('{"format": "pinw', "cannot be read"),
    ],
)
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "rois.json").write_text(text)
    with pytest.raises(PinwheelError, match=message):
        pw.read_rois(tmp_path / "rois.json")


@pytest.mark.parametrize("count", [1, 2])
def test_the_table_holds_the_scores_and_reads_back_as_spectra(tmp_path, comparisons, count):
    pw.write_scores(tmp_path / "scores.csv", comparisons[:count])
    rows = list(csv.DictReader((tmp_path / "scores.csv").read_text("utf-8-sig").splitlines()))
    assert (rows[0]["reference"], float(rows[0]["rmse"])) == ("blätter", comparisons[0].rmse)
    assert not rows[-1]["name"].startswith("=")
    for loaded, saved in zip(pw.read_spectra(tmp_path / "scores.csv"), comparisons[:count], strict=True):
        assert loaded.name == saved.spectrum.name
        np.testing.assert_allclose(loaded.values, saved.spectrum.values)


def test_figures(tmp_path, comparisons):
    for suffix, start in {"png": b"\x89PNG", "PDF": b"%PDF", "svg": b"<?xml"}.items():
        pw.write_figure(tmp_path / f"figure.{suffix}", comparisons, shaded_nm=[(400, 420)])
        assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(start)
    texts = set(ElementTree.parse(tmp_path / "figure.svg").getroot().itertext())
    assert {ROIS[0].name, "Wavelength (nm)", "Reflectance (fitted gain)", "Residual", "reference"} <= texts
    with pytest.raises(PinwheelError, match="svg"):
        pw.write_figure(tmp_path / "figure.doc", comparisons)


def test_rois_saved_without_their_cube_are_not_moved():
    path = Path(__file__).parent / "data/rois_v1.json"
    binned = pw.Cube(np.ones((1, 4, 4)), [500], provenance={"residual_over_noise": 1, "binning": 2})
    np.testing.assert_array_equal(pw.read_rois(path, cube=binned)[0][0].vertices, ROIS[0].vertices)
