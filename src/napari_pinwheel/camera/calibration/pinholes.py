"""Building a camera from pinhole captures."""

from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import scipy  # Its modules load when first used, so widgets open sooner.

from ...core import PinwheelError, PSFStack, Response, band_widths
from ...core.progress import Progress
from ...io.files import PathLike
from ..model import Camera
from ..psf_preparation import psf_offsets
from .files import with_responses
from .folder import find_shots
from .frames import PinholeFrames
from .light import pinhole_power
from .merging import merge, shutter_factors
from .spot import Spot, check_pattern, measure_spot, sharp_psf

MIN_SIZE, MAX_SIZE = 9, 513
# The automatic window holds this much of a typical band's light, up to a size that solves quickly.
WINDOW_LIGHT, MAX_AUTOMATIC_SIZE = 0.99, 161
# The pixels kept around the window, for shifting it by a fraction of one.
MARGIN = 4


def calibrate(
    folder: PathLike,
    lamp: Any = None,
    *,
    transmission: Any = None,
    dark: PathLike | None = None,
    bayer: str | None = None,
    bits: int | None = None,
    encoding: str = "auto",
    size: int | None = None,
    pixel_um: float | None = None,
    progress: Progress | None = None,
) -> Camera:
    """Measure a camera's PSFs, halo and response from captures of a pinhole through a tunable filter.

    The camera is at the sensor's own pixels. `calibration_report` says what was found.

    Args:
        folder: Images named as in 550nm/20ms.tif or pinhole_550nm_20ms.tif. Raw files know their own
            exposure. Any with "dark" in its name or folder is a dark frame.
        lamp: A Spectrum or its file: the power that reaches the pinhole at each wavelength. Or a list, file
            or folder with one spectrum for each wavelength, measured through the filter.
        transmission: What the filter passes at each setting, if the lamp was measured without it.
        dark: Dark frames that lie elsewhere, as a folder or one file.
        bayer, bits, encoding: How the images are stored, as for `prepare_capture`.
        size: The side of the PSFs' window, in pixels. By default it follows the spot.
        pixel_um: The sensor's pixel pitch, for the record.
        progress: Called with the fraction done. An exception raised in it cancels.
    """
    if size is not None and size not in range(MIN_SIZE, MAX_SIZE + 1):
        raise PinwheelError(f"The size must be a whole number from {MIN_SIZE} to {MAX_SIZE}, not {size!r}.")
    if pixel_um is not None and not 0 < pixel_um < np.inf:
        raise PinwheelError(f"The pixel pitch must be above zero, not {pixel_um!r}.")
    shots = find_shots(folder, dark)
    wavelengths = np.array(list(shots.lit))
    power, lamp_note = pinhole_power(lamp, transmission, wavelengths)
    lit_count, dark_count = (sum(map(len, group.values())) for group in (shots.lit, shots.dark))
    done = count(1)

    def step() -> None:
        if progress is not None:
            progress(next(done) / (lit_count + dark_count + len(wavelengths)))

    frames = PinholeFrames(shots, bayer, bits, encoding, step)
    spots, times, steps = [], [], []
    for wavelength in shots.lit:
        merged = merge(frames.exposures(wavelength), frames.hot, has_darks=frames.has_darks(wavelength))
        spots.append(measure_spot(merged, frames.hot, frames.first.bayer, wavelength))
        times.append(merged.time)
        steps += merged.steps
    if frames.first.values.shape[2] == 1:
        check_pattern(np.array([spot.sites for spot in spots]), wavelengths, frames.first.bayer)

    centre = _centre(spots, wavelengths)
    room = 2 * int(min(*centre.round(), *(np.subtract(spots[0].rough.shape, 1) - centre.round()))) + 1
    if (size or MIN_SIZE) > room:
        raise PinwheelError(
            f"The spot is {room // 2} pixels from the frame's edge, too near for a window of "
            f"{size or MIN_SIZE}. Put the pinhole in the middle of the frame, or choose a smaller size."
        )
    size = int(size or _automatic_size(spots, centre, room))
    windows, outside = [], []
    for spot in spots:
        window, beyond = _window(spot, centre, size)
        windows.append(window)
        outside.append(beyond)
        step()
    inside = np.sum(windows, axis=(1, 2))
    # A frame that ends at the window does not show the halo.
    shows_halo = room >= 1.5 * size
    totals = inside + np.clip(outside, 0, None)
    # Each band stands for all the wavelengths that are nearer to it than to the next.
    weights = totals / (power * shutter_factors(steps, times)) * band_widths(wavelengths)
    gains = np.transpose([spot.gains for spot in spots]) * weights
    name = Path(folder).expanduser().resolve().name
    response = Response(gains / gains.max(), wavelengths, name=f"{name} (calibrated)")
    psf = PSFStack(
        np.array(windows) / totals[:, None, None],
        wavelengths,
        name=name,
        pixel_um=pixel_um,
        halo=1 - inside / totals if shows_halo else None,
    )
    row, column = centre + [part.start for part in frames.region]
    report = [
        f"Merged {lit_count} frames, each {frames.first.describe()}, less {dark_count} dark frames.",
        *([f"Left out for naming no wavelength: {_some(shots.ignored)}."] if shots.ignored else []),
        f"The spot is at row {row:.1f}, column {column:.1f}.",
        f"The bands keep their shifts, of up to {np.nanmax(np.hypot(*psf_offsets(psf).T)):.1f} pixels.",
        f"Rejected {frames.hot.sum()} hot pixels, and up to {max(s.spikes for s in spots)} spikes in a band.",
        lamp_note,
        "The frames end too near the spot to show its halo."
        if psf.halo is None
        else f"The halo outside the window holds {psf.halo.min():.0%} to {psf.halo.max():.0%} of the light.",
    ]
    psf.provenance["calibration"] = report
    if (storage := frames.first.storage) is not None:
        black = max(frames.black, 0) * storage.full_scale
        psf.provenance["pinhole_storage"] = asdict(replace(storage, black=black))
    return with_responses(Camera(psf, response))


def calibration_report(camera: Camera) -> list[str]:
    """Return what calibration and refinement found and assumed, as sentences. The file keeps them."""
    return list(camera.psf.provenance.get("calibration", ()))


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _centre(spots: list[Spot], wavelengths: np.ndarray) -> np.ndarray:
    """Return the one point that stands for the pinhole in every band, so that their shifts are kept."""
    centroids = psf_offsets(PSFStack(np.array([spot.rough for spot in spots]), wavelengths))
    return np.nanmedian(centroids, axis=0) + np.array(spots[0].rough.shape) // 2


def _automatic_size(spots: list[Spot], centre: np.ndarray, room: int) -> int:
    rows, columns = np.indices(spots[0].rough.shape)
    distance = np.maximum(np.abs(rows - round(centre[0])), np.abs(columns - round(centre[1]))).ravel()
    enclosed = np.array([np.bincount(distance, spot.rough.ravel()).cumsum() for spot in spots])
    half = np.argmax(np.median(enclosed / enclosed[:, -1:], axis=0) >= WINDOW_LIGHT)
    return min(max(2 * int(half) + 1, MIN_SIZE), MAX_AUTOMATIC_SIZE, room)


def _window(spot: Spot, centre: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """Return the PSF with `centre` on pixel `size // 2`, and the light outside it."""
    whole = centre.round().astype(int)
    rows, columns = (np.arange(size + 2 * MARGIN) + at - size // 2 - MARGIN for at in whole)
    taken = np.ix_(rows.clip(0, len(spot.rough) - 1), columns.clip(0, spot.rough.shape[1] - 1))
    sharp = sharp_psf(spot.light[taken], spot.weight[taken], spot.rough[taken])
    # A change of phase moves it without the blur of interpolation.
    moved = scipy.fft.ifft2(scipy.ndimage.fourier_shift(scipy.fft.fft2(sharp), whole - centre)).real
    inner = np.s_[MARGIN:-MARGIN, MARGIN:-MARGIN]
    return moved[inner], spot.rough.sum(dtype=np.float64) - spot.rough[taken][inner].sum(dtype=np.float64)
