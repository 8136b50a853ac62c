"""Refining a camera's response from one capture of a chart."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..analysis import chart_rois, colorchecker, roi_spectra
from ..camera import Camera, Photo, prepare_capture
from ..camera.calibration.chart_fit import fit_chart
from ..camera.calibration.files import with_responses
from ..camera.calibration.light import covering, load_spectra
from ..camera.calibration.pinholes import calibration_report
from ..core import Cube, MissingInputError, PinwheelError, Response, require_type
from ..core.progress import Progress
from .api import reconstruct

MAX_CLIPPED_PATCH = 0.02


def refine_response(
    camera: Camera,
    capture: Any,
    light: Any,
    *,
    corners: ArrayLike | None = None,
    rois: Any = None,
    references: Any = None,
    progress: Progress | None = None,
) -> Camera:
    """Return the camera with its response corrected, so that a chart's patches have their true colours.

    `calibration_report` gives the patches' error before and after.

    Args:
        capture: The chart through the DOE: a Photo, or whatever `prepare_capture` takes.
        light: The spectrum of the light on the chart, as a Spectrum or its file.
        corners: The `(row, column)` of a ColorChecker's four outer corners, in any order.
        rois: Instead, the patches of any chart, as `roi_spectra` takes them.
        references: The patches' reflectances in the same order, as a list or a file. By default, a
            ColorChecker's in reading order.
    """
    require_type("camera", camera, Camera, "It comes before the capture.")
    if (corners is None) == (rois is None):
        raise MissingInputError("Say where the patches are. Pass corners= or rois=, and not both.", "corners")
    bands = camera.wavelengths
    if len(bands) < 2:
        raise PinwheelError("A camera with one band has no response curve to refine.")
    known = colorchecker() if references is None else load_spectra(references, "references")
    spectra = np.array([covering(each, bands, f"reference {each.name!r}") for each in known])
    spectra *= covering(load_spectra(light, "light")[0], bands, "light's spectrum")
    photo = capture if isinstance(capture, Photo) else prepare_capture(capture, camera=camera)

    # Neighbours and haze spill into each blurred patch. The cube has its colour without them.
    cube, region, patches = _patches(camera, photo, corners, rois, progress)
    weights = camera.kernels.sum(axis=(2, 3), dtype=np.float64)
    colours = np.array([spectrum.values for spectrum in roi_spectra(cube, patches)]) @ weights.T
    if len(colours) != len(spectra):
        raise PinwheelError(
            f"There are {len(colours)} patches but {len(spectra)} references. Give one for each, in order."
        )
    clipped = np.zeros(cube.shape[1:]) if photo.clipped is None else photo.clipped[region].any(axis=2)
    maps = Cube(np.stack([*np.indices(cube.shape[1:]), clipped], dtype=np.float32), np.arange(1, 4))
    found = np.array([spectrum.values for spectrum in roi_spectra(maps, patches)])
    usable = found[:, 2] <= MAX_CLIPPED_PATCH
    fit = fit_chart(weights, bands, spectra[usable], colours[usable], found[usable, :2])

    sentence = (
        f"Refined on {usable.sum()} of {len(usable)} patches of {photo.name or 'a chart'}. Their error went "
        f"from {fit.error_before:.1%} to {fit.error_after:.1%}, each predicted from the others."
    )
    provenance = {**camera.psf.provenance, "calibration": [*calibration_report(camera), sentence]}
    psf, response = replace(camera.psf, provenance=provenance), None
    if camera.response is None:
        psf = replace(psf, data=psf.data * fit.gains[:, :, None, None])
    else:
        curves = Camera(psf, camera.response).clear_response * fit.gains
        name = f"{camera.response.name.removesuffix(' (refined)')} (refined)".strip()
        response = Response(curves / curves.max(), bands, name=name)
    return with_responses(Camera(psf, response, camera.clear_sensor))


def _patches(
    camera: Camera, photo: Photo, corners: Any, rois: Any, progress: Progress | None
) -> tuple[Cube, tuple[slice, slice], Any]:
    """Return a cube that holds the chart, the part of the capture that it is, and the patches on it."""
    if corners is None:
        return reconstruct(camera, photo, method="linear", progress=progress), np.s_[:, :], rois
    chart_rois(corners)  # Refuses what are not corners, before the slow part.
    points, shape = np.array(corners, dtype=np.float64), photo.data.shape[:2]
    if (points < -1).any() or (points > shape).any():
        raise PinwheelError(
            f"A corner lies outside the {shape[0]} x {shape[1]} capture. Give each as (row, column)."
        )
    start, stop = points.min(axis=0).clip(min=0).astype(int), np.ceil(points.max(axis=0)).astype(int)
    region = np.s_[start[0] : stop[0], start[1] : stop[1]]
    cube = reconstruct(camera, photo, method="linear", region=region, progress=progress)
    return cube, region, chart_rois(points - start, cube)
