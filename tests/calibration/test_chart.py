"""Refining a response, from a simulated capture of the sample's chart."""

import numpy as np
import pytest

import napari_pinwheel as pw


def colour_error(camera, true):
    """The error in the colours of smooth spectra that are not on the chart, allowing one gain."""
    random = np.random.default_rng(0)
    waves = np.cos(np.outer(np.arange(1, 5), np.linspace(0, np.pi, len(true.wavelengths))))
    spectra = np.exp(random.normal(0, 0.4, (200, 4)) @ waves)
    found, right = (spectra @ each.kernels.sum(axis=(2, 3)).T for each in (camera, true))
    return np.std(found * (right.sum() / found.sum()) - right) / right.mean()


def test_refining_removes_most_of_the_error(chart):
    refined = pw.refine_response(chart.camera, chart.capture, chart.light, corners=chart.corners)
    assert colour_error(refined, chart.true) < colour_error(chart.camera, chart.true) / 5
    assert "24 of 24 patches" in pw.calibration_report(refined)[-1]


def test_a_true_camera_stays_true(chart):
    refined = pw.refine_response(chart.true, chart.capture, chart.light, rois=chart.labels)
    assert colour_error(refined, chart.true) < 0.01


def test_a_stack_that_includes_its_response_and_a_clipped_binned_capture(chart):
    camera = pw.Camera(pw.PSFStack(chart.camera.kernels, chart.camera.wavelengths))
    photo = pw.prepare_capture(chart.capture.clip(max=0.55), binning=2)
    refined = pw.refine_response(camera, photo, chart.light, corners=np.divide(chart.corners, 2))
    assert refined.psf_shape == camera.psf_shape and "23 of 24" in pw.calibration_report(refined)[-1]
    assert colour_error(refined, chart.true) < colour_error(camera, chart.true) / 4


def test_what_cannot_be_the_chart_is_refused(chart):
    def refine(**options):
        return pw.refine_response(chart.camera, chart.capture, chart.light, **options)

    with pytest.raises(pw.PinwheelError, match="miss their spectra"):
        refine(rois=chart.labels, references=pw.colorchecker()[::-1])
    with pytest.raises(pw.PinwheelError, match="24 patches but 3 references"):
        refine(corners=chart.corners, references=pw.colorchecker()[:3])
    with pytest.raises(pw.PinwheelError, match=r"\(row, column\)"):
        refine(corners=np.fliplr(chart.corners))
    with pytest.raises(pw.MissingInputError, match="corners="):
        refine()
