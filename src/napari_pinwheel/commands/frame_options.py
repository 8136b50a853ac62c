"""The options that `pinwheel reconstruct` and `pinwheel batch` share."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.encodings import ENCODINGS
from ..core.errors import PinwheelError
from ..reconstruction.correction.options import HAZE_MODES
from ..reconstruction.methods import METHODS
from .output import load_camera, load_response

if TYPE_CHECKING:
    from ..camera import Camera

PASSED_ON = (
    *("method", "weights", "noise", "device", "encoding", "bayer", "bits", "binning"),
    *("dark", "flat", "clear_dark", "clear_flat", "align", "haze"),
)


def _option(panel: str, text: str) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, show_default=False)


Method = Annotated[
    str | None, _option("Method", f"{', '.join(METHODS)}. The first, or that of the weights, unless given.")
]
Weights = Annotated[Path | None, _option("Method", "A file from pinwheel train.")]
Noise = Annotated[float | None, _option("Method", "Where 1 is full scale. Measured unless given.")]
Device = Annotated[str | None, _option("Method", "cpu, cuda or mps. A GPU if there is one.")]
Region = Annotated[
    str | None, _option("Method", "Only these rows and columns of the cube, as TOP:BOTTOM,LEFT:RIGHT.")
]
Encoding = Annotated[
    str,
    typer.Option(
        help=f"{', '.join(ENCODINGS)}. auto takes 8 bits as sRGB.",
        rich_help_panel="Captures",
        callback=lambda text: text.lower(),
    ),
]
Bayer = Annotated[str | None, _option("Captures", "A mosaic's pattern: RGGB, BGGR, GRBG or GBRG.")]
Bits = Annotated[int | None, _option("Captures", "The sensor's bit depth, where the file is deeper.")]
Binning = Annotated[int, _option("Captures", "Bin the images and the PSFs by this factor.")]
Dark = Annotated[Path | None, _option("Captures", "A dark frame, or a folder of them.")]
Flat = Annotated[Path | None, _option("Captures", "A flat field, or a folder of them.")]
Haze = Annotated[
    str, _option("Captures", f"{', '.join(HAZE_MODES)}. auto estimates it; stack takes the PSF stack's halo.")
]
ClearDark = Annotated[Path | None, _option("Clear camera", "Its dark frame.")]
ClearFlat = Annotated[Path | None, _option("Clear camera", "Its flat field.")]
ClearResponse = Annotated[str | None, _option("Clear camera", "Its response, if it has another sensor.")]
Align = Annotated[bool, _option("Clear camera", "Register it and match its exposure. On unless turned off.")]


def chosen_camera(given: dict[str, Any]) -> Camera:
    """Return the camera that a command's parameters describe."""
    camera = load_camera(Path(given["psf"]), given["response"], given["wavelengths"])
    if given["clear_response"] is None:
        return camera
    return camera.with_clear_response(load_response(given["clear_response"]))


def chosen_options(given: dict[str, Any]) -> dict[str, Any]:
    """Return the keywords of `reconstruct` among a command's parameters."""
    return {name: given[name] for name in PASSED_ON} | {"region": _parse_region(given["region"])}


def _parse_region(text: str | None) -> tuple[slice, slice] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"(\d*):(\d*),(\d*):(\d*)", text.replace(" ", ""))):
        raise PinwheelError(
            f"Cannot read the region {text!r}. Give rows and then columns, as in 0:200,50:350."
        )
    top, bottom, left, right = (int(end) if end else None for end in match.groups())
    return slice(top, bottom), slice(left, right)
