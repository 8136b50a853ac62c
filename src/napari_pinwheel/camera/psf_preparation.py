"""Making a measured PSF stack fit the camera: background, centring, pixel size and window."""

import math
from dataclasses import replace

import numpy as np

from ..core import MissingInputError, PinwheelError, PSFStack, require_type
from ..core.bands import by_band

MAX_SIZE = 4096
# Fainter pixels do not pull on a centroid: they are mostly noise, and there are many of them.
CENTROID_FLOOR = 0.02
CENTROID_SIGMAS = 4
# Without a background, the rim is below this share of the mean.
FAINT_RIM = 0.25


def prepare_psf(
    psf: PSFStack,
    *,
    remove_background: bool = False,
    centre: bool = False,
    binning: float | None = None,
    pixel_um: float | None = None,
    size: int | None = None,
) -> PSFStack:
    """Return a new stack, with each band's throughput and its shift against the others kept.

    Args:
        remove_background: Subtract the level of each PSF's rim. Noise is not clipped at zero, since
            that would add light.
        centre: Move the light of all bands together to pixel `size // 2`, by one shared shift.
        binning: How many of the stack's pixels span one of the image's. It need not be whole.
        pixel_um: The image's pixel pitch, instead of `binning`. The stack must know its own.
        size: The rows and columns to keep, after binning. By default, the stack's whole extent.
    """
    require_type("psf", psf, PSFStack, "See read_psf.")
    factor = _binning_factor(psf, binning, pixel_um)
    shape = [math.ceil(side / factor - 1e-9) if size is None else size for side in psf.data.shape[-2:]]
    if not all(isinstance(side, int | np.integer) and 1 <= side <= MAX_SIZE for side in shape):
        raise PinwheelError(f"The PSFs would be {shape[0]} pixels high. Choose a size from 1 to {MAX_SIZE}.")
    data, notes = psf.data, []
    if centre and _is_in_corners(by_band(data).sum(axis=0)):
        data = np.fft.fftshift(data, axes=(-2, -1))
        notes.append("The PSFs lay in the corners, as an FFT takes them, and were put together.")
    if remove_background:
        level = background_levels(data)
        data = data - level[..., None, None]
        notes.append(f"A background of {level.min():.3g} to {level.max():.3g} was subtracted.")
    middle = np.array(data.shape[-2:]) // 2
    shift = _centroid(by_band(data).sum(axis=0)) - middle if centre else np.zeros(2)
    if not np.isfinite(shift).all():
        raise PinwheelError("The PSFs have no spot above their background to centre on. Check the stack.")
    shift = shift.round()  # A fraction of a pixel would blur them.
    if centre:
        notes.append(f"Every band was moved by {0 - shift[0]:g} rows and {0 - shift[1]:g} columns.")
    rows, columns = (
        _overlaps(side, kept, origin, factor)
        for side, kept, origin in zip(data.shape[-2:], shape, middle + shift, strict=True)
    )
    result = rows @ data @ columns.T
    if factor != 1:
        notes.append(f"Its pixels were binned by {factor:.4g}.")
    before, after = (by_band(stack).sum(axis=(1, 2), dtype=np.float64) for stack in (data, result))
    kept_share = np.divide(after, before, out=np.ones_like(after), where=before > 0).clip(0, 1)
    if kept_share.min() < 0.999:
        notes.append(f"The window keeps {kept_share.min():.1%} to {kept_share.max():.1%} of their light.")
    step = {"remove_background": remove_background, "shift": (0 - shift).tolist(), "binning": factor}
    return replace(
        psf,
        data=result,
        pixel_um=psf.pixel_um and psf.pixel_um * factor,
        halo=None if psf.halo is None else 1 - (1 - psf.halo) * kept_share,
        provenance={**psf.provenance, "preparation": [*psf.provenance.get("preparation", ()), step]},
        notes=(*psf.notes, *notes),
    )


def psf_energy(psf: PSFStack) -> np.ndarray:
    """Return the `(channels, bands)` sum of each PSF, relative to the largest."""
    energy = np.atleast_2d(psf.data.sum(axis=(-2, -1), dtype=np.float64))
    return energy / (np.abs(energy).max() or 1)


def psf_offsets(psf: PSFStack) -> np.ndarray:
    """Return each band's centroid in `(row, column)` pixels from `size // 2`; NaN for a dark band."""
    return np.array([_centroid(image) for image in by_band(psf.data)]) - np.array(psf.data.shape[-2:]) // 2


def psf_warnings(psf: PSFStack) -> list[str]:
    """Name the faults of a stack that `prepare_psf` can mend."""
    total, warnings = by_band(psf.data).sum(axis=0), []
    if min(total.shape) > 2 and background_levels(total) > FAINT_RIM * total.mean():
        warnings.append("The rim is bright. If that is background and not the PSFs' own light, remove it.")
    return warnings + centring_warnings(psf)


def centring_warnings(psf: PSFStack, allowed_pixels: float = 0) -> list[str]:
    total = by_band(psf.data).sum(axis=0)
    if _is_in_corners(total):
        return ["The PSFs lie in the window's corners, which ruins the cube. Centre the stack."]
    distance = np.hypot(*(_centroid(total) - np.array(total.shape) // 2))
    if not distance > max(allowed_pixels, 0.9):
        return []
    return [f"The PSFs' light is {distance:.1f} pixels off centre, which shifts the cube. Centre the stack."]


def background_levels(data: np.ndarray) -> np.ndarray:
    """Return the level of each image's rim: the mean of the pixels near its median.

    The median alone would be off by up to half a count in integer data, in every pixel.
    """
    rim = _rim(data)
    deviations = rim - np.median(rim, axis=-1, keepdims=True)
    near = np.abs(deviations) <= 3 * np.percentile(np.abs(deviations), 90, axis=-1, keepdims=True)
    return np.mean(rim, axis=-1, where=near)


def _is_in_corners(image: np.ndarray) -> bool:
    """Whether the light is far more compact once the window is wrapped around its first pixel."""
    light = (image - np.median(image) - CENTROID_FLOOR * np.ptp(image)).clip(min=0)
    corners = [part.sum() for half in np.array_split(light, 2) for part in np.array_split(half, 2, axis=1)]
    if min(image.shape) < 8 or not min(corners) > 0.02 * sum(corners):
        return False
    profiles = light.sum(axis=0), light.sum(axis=1)
    return all(_variance(np.fft.fftshift(profile)) < _variance(profile) / 8 for profile in profiles)


def _variance(profile: np.ndarray) -> float:
    return float(np.cov(np.arange(len(profile)), aweights=profile, ddof=0))


def _rim(data: np.ndarray) -> np.ndarray:
    outer = np.ones(data.shape[-2:], dtype=bool)
    width = max(1, min(outer.shape) // 16)
    outer[width:-width, width:-width] = False
    return data[..., outer]


def _centroid(image: np.ndarray) -> np.ndarray:
    rim = _rim(image)
    level = np.median(rim)
    noise = 1.4826 * np.median(np.abs(rim - level))
    weights = np.maximum(
        image - level - max(CENTROID_SIGMAS * noise, CENTROID_FLOOR * (image.max() - level)), 0
    )
    if not weights.any():
        return np.full(2, np.nan)
    profiles = weights.sum(axis=1, dtype=np.float64), weights.sum(axis=0, dtype=np.float64)
    return np.array([np.average(np.arange(len(profile)), weights=profile) for profile in profiles])


def _binning_factor(psf: PSFStack, binning: float | None, pixel_um: float | None) -> float:
    if pixel_um is not None:
        if binning is not None:
            raise PinwheelError("Give binning or pixel_um, not both.")
        if not psf.pixel_um:
            raise MissingInputError("The stack does not know its own pixel size. Pass binning=.", "binning")
        binning = pixel_um / psf.pixel_um
    if binning is not None and not 0.1 <= binning <= MAX_SIZE:
        raise PinwheelError(f"Cannot bin by {binning:g}. Choose a factor from 0.1 to {MAX_SIZE}.")
    return float(binning or 1)


def _overlaps(count: int, kept: int, origin: float, factor: float) -> np.ndarray:
    """Return the `(kept, count)` share of each old pixel in each new one. `origin` lands on `kept // 2`."""
    edges = origin + (np.arange(kept + 1) - kept // 2 - 0.5) * factor
    below = (edges[:, None] - np.arange(count) + 0.5).clip(0, 1)
    return np.diff(below, axis=0).astype(np.float32)
