"""Pictures of cubes: true colour through CIE 1931, and three-band false colour."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from ..core import Cube, PinwheelError, Spectrum, encode_srgb, require_choice, require_type
from ..core.bands import describe
from ..core.colour_science import load_colour
from ..core.progress import Progress
from .values import as_values, blocks, read_values

ILLUMINANTS = ("D65", "D50", "A", "E", "FL2", "FL11", "LED-B3")
VISIBLE_NM = np.arange(380.0, 781.0)
# A cube that stops short of either end has lost its blue or its red.
NEEDED_RANGE_NM = (470, 620)
MAX_PIXELS = 10**8
WHITE_PERCENTILE = 99.5
# No screen shows a pure wavelength. These stand-ins spare tints and previews the slow CIE tables.
HUES = {
    400: (0.5, 0.0, 1.0),
    440: (0.3, 0.1, 1.0),
    465: (0.0, 0.25, 1.0),
    490: (0.0, 0.9, 1.0),
    520: (0.0, 1.0, 0.1),
    545: (0.3, 1.0, 0.0),
    572: (1.0, 1.0, 0.0),
    595: (1.0, 0.45, 0.0),
    630: (1.0, 0.0, 0.0),
}


def true_colour(
    cube: Cube,
    *,
    illuminant: str | Spectrum | None = "auto",
    exposure: float = 0,
    white: float | None = None,
    progress: Progress | None = None,
) -> np.ndarray:
    """Return the cube as the CIE 1931 observer sees it, as 8-bit sRGB `(rows, columns, 3)`.

    Args:
        illuminant: The light on a reflectance cube: one of `ILLUMINANTS`, or a spectrum. None takes
            the cube as light itself. "auto" is None for a radiometric unit, and otherwise D65,
            under which a flat spectrum is neutral. No white balance is applied.
        exposure: In stops: each one doubles the brightness.
        white: The value of a flat spectrum that is full brightness at exposure 0. By default 1 for
            reflectance, and otherwise that of the brightest half percent of the pixels.
    """
    linear = linear_colour(cube, illuminant, progress)
    return expose(linear, white_level(cube, linear) if white is None else white, exposure)


def false_colour(
    cube: Cube, wavelengths: Sequence[float] | None = None, *, exposure: float = 0
) -> np.ndarray:
    """Return the bands nearest to three wavelengths as 8-bit red, green and blue, each stretched."""
    return expose(stretched_bands(cube, wavelengths), 1, exposure)


def picture(cube: Cube) -> np.ndarray:
    """Return the cube in true colour if it has one, and otherwise in false colour."""
    return true_colour(cube) if has_true_colour(cube.wavelengths) else false_colour(cube)


def has_true_colour(wavelengths: np.ndarray) -> bool:
    """Whether the bands span enough of the visible to have a colour."""
    visible = wavelengths[(wavelengths >= VISIBLE_NM[0]) & (wavelengths <= VISIBLE_NM[-1])]
    return len(visible) >= 3 and visible[0] <= NEEDED_RANGE_NM[0] and visible[-1] >= NEEDED_RANGE_NM[1]


def default_illuminant(unit: str) -> str | None:
    return None if "radiance" in unit.lower() or "W" in unit else "D65"


def default_false_colour(wavelengths: np.ndarray) -> np.ndarray:
    """Return a band from the middle of each third, longest first."""
    return wavelengths[np.array([5, 3, 1]) * len(wavelengths) // 6]


def linear_colour(
    cube: Cube, illuminant: str | Spectrum | None = "auto", progress: Progress | None = None
) -> np.ndarray:
    """Return linear sRGB `(rows, columns, 3)`, in which a flat spectrum of 1 has luminance 1.

    Where a few bands lack data the others stand in. Where most do, the pixel is black.
    """
    _require_renderable(cube)
    if not has_true_colour(cube.wavelengths):
        raise PinwheelError(
            f"True colour needs three or more visible bands that span {NEEDED_RANGE_NM[0]} to "
            f"{NEEDED_RANGE_NM[1]} nm, and this cube has {describe(cube.wavelengths)}. Use false colour."
        )
    weights = _tristimulus_weights(
        cube.wavelengths, default_illuminant(cube.unit) if illuminant == "auto" else illuminant
    )
    xyz = np.zeros((3, *cube.shape[1:]), dtype=np.float32)
    lost = None
    seen = np.flatnonzero(weights.any(axis=1))
    for bands, rows in blocks(cube, bands=slice(seen[0], seen[-1] + 1), progress=progress):
        block = np.asarray(cube.data[bands, rows])
        sums = _weigh(weights[bands], block)
        # Any NaN reaches the sums, which are far quicker to check than the bands.
        if cube.no_data is not None or not np.isfinite(sums).all():
            values = as_values(cube, block, np.float32)
            lost = np.zeros_like(xyz) if lost is None else lost
            lost[:, rows] += _weigh(weights[bands], np.isnan(values))
            sums = _weigh(weights[bands], np.nan_to_num(values, copy=False))
        xyz[:, rows] += sums
    if lost is not None:
        kept = 1 - lost / weights.sum(axis=0).clip(min=1e-30)[:, None, None]
        xyz *= (kept.min(axis=0) > 0.5) / kept.clip(min=0.5)
    return (xyz.reshape(3, -1).T @ _observer()[1].T).reshape(*cube.shape[1:], 3)


def stretched_bands(cube: Cube, wavelengths: Sequence[float] | None = None) -> np.ndarray:
    """Return three bands as `(rows, columns, 3)`, each from 0 at its darkest pixels to 1 at its brightest."""
    _require_renderable(cube)
    wanted = default_false_colour(cube.wavelengths) if wavelengths is None else np.asarray(wavelengths, float)
    reach = np.diff(cube.wavelengths).max(initial=1) / 2
    inside = (wanted >= cube.wavelengths[0] - reach) & (wanted <= cube.wavelengths[-1] + reach)
    if wanted.shape != (3,) or not inside.all():
        raise PinwheelError(f"False colour needs three wavelengths within {describe(cube.wavelengths)}.")
    channels = []
    for wavelength in wanted:
        band = read_values(cube, int(np.abs(cube.wavelengths - wavelength).argmin()), np.float32)
        low, high = _percentiles(band, (100 - WHITE_PERCENTILE, WHITE_PERCENTILE))
        stretched = (band - low) / (high - low) if high > low else (band > low).astype(np.float32)
        channels.append(np.nan_to_num(stretched))
    return np.stack(channels, axis=-1)


def white_level(cube: Cube, linear: np.ndarray) -> float:
    """Return the value in `linear_colour` to show at full brightness."""
    brightest = np.moveaxis(_thinned(linear), 2, 0).copy().max(axis=0)
    (level,) = _percentiles(brightest[brightest > 0], (WHITE_PERCENTILE,))
    # Reflectance is also stored as a percentage, or times ten thousand.
    return 1.0 if level <= 0 or (cube.unit.lower() == "reflectance" and level < 2) else level


def expose(linear: np.ndarray, white: float, exposure: float = 0) -> np.ndarray:
    """Return linear values as 8-bit sRGB, with `white` at 255 when `exposure` is 0 stops."""
    if not (0 < white < np.inf and abs(exposure) <= 30):
        raise PinwheelError(
            f"white must be above 0 and exposure within 30 stops, not {white} and {exposure}."
        )
    levels = linear / np.float32(white)
    levels *= 65535 * 2.0**exposure
    return _srgb_table().take(levels.clip(0, 65535, out=levels).astype(np.uint16))


def wavelength_colour(wavelength: ArrayLike) -> np.ndarray:
    """Return the hue of light of each wavelength as sRGB from 0 to 1. Invisible light is white."""
    nm = np.asarray(wavelength, dtype=np.float64)
    hue = np.stack(
        [np.interp(nm, list(HUES), channel) for channel in zip(*HUES.values(), strict=True)], axis=-1
    )
    return np.where(((nm >= VISIBLE_NM[0]) & (nm <= VISIBLE_NM[-1]))[..., None], hue, 1.0)


@cache
def _observer() -> tuple[np.ndarray, np.ndarray]:
    """Return the colour-matching functions on `VISIBLE_NM`, and the matrix from XYZ to linear sRGB."""
    colour = load_colour()
    observer = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]
    matching = observer.values[np.searchsorted(observer.wavelengths, VISIBLE_NM)]
    return matching, colour.RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB.astype(np.float32)


@cache
def _srgb_table() -> np.ndarray:
    return np.round(255 * encode_srgb(np.linspace(0, 1, 65536))).astype(np.uint8)


def _tristimulus_weights(wavelengths: np.ndarray, illuminant: str | Spectrum | None) -> np.ndarray:
    """Return `(bands, 3)` weights. As in ASTM E308, the end bands stand for the visible beyond them."""
    lit = _observer()[0] * _light(illuminant)[:, None]
    position = np.interp(VISIBLE_NM, wavelengths, np.arange(len(wavelengths)))
    below = position.astype(int)
    share = (position - below)[:, None]
    weights = np.zeros((len(wavelengths) + 1, 3))
    np.add.at(weights, below, lit * (1 - share))
    np.add.at(weights, below + 1, lit * share)
    return (weights[:-1] / lit[:, 1].sum()).astype(np.float32)


def _weigh(weights: np.ndarray, bands: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        sums = weights.T @ bands.astype(np.float32, copy=False).reshape(len(bands), -1)
    return sums.reshape(3, *bands.shape[1:])


def _light(illuminant: str | Spectrum | None) -> np.ndarray:
    if illuminant is None:
        return np.ones(len(VISIBLE_NM))
    if not isinstance(illuminant, Spectrum):
        require_choice("illuminant", illuminant, ILLUMINANTS)
        colour = load_colour()
        table = colour.SDS_ILLUMINANTS[illuminant]
        illuminant = Spectrum(table.values, table.wavelengths)
    power = np.nan_to_num(illuminant.resample(VISIBLE_NM).values).clip(min=0)
    if not power.any():
        raise PinwheelError(
            f"The illuminant has no light from {describe(VISIBLE_NM)}. Check that it is in nm."
        )
    return power


def _thinned(image: np.ndarray) -> np.ndarray:
    return image[:: image.shape[0] // 512 + 1, :: image.shape[1] // 512 + 1]


def _percentiles(values: np.ndarray, percents: Sequence[float]) -> list[float]:
    sample = _thinned(values) if values.ndim == 2 else values
    known = sample[np.isfinite(sample)]
    return np.percentile(known, percents).tolist() if known.size else [0.0] * len(percents)


def _require_renderable(cube: Cube) -> None:
    require_type("cube", cube, Cube, "For a layer, use Cube.from_layer.")
    _, rows, columns = cube.shape
    if not 0 < rows * columns <= MAX_PIXELS:
        raise PinwheelError(
            f"A picture has 1 to {MAX_PIXELS:,} pixels, not {rows} x {columns}. Crop the cube."
        )
