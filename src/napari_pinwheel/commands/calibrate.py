"""`pinwheel calibrate` and `pinwheel refine`."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import PinwheelError
from . import frame_options as options
from .output import (
    ForceOption,
    PSFOption,
    ResponseOption,
    WavelengthsOption,
    load_camera,
    progress_bar,
    refuse_overwrite,
)

if TYPE_CHECKING:
    from ..camera import Camera

CameraOutput = Annotated[
    Path, typer.Option("--output", "-o", help="The camera file, such as camera.ome.tif.")
]


def calibrate(
    folder: Annotated[Path, typer.Argument(help="Pinhole captures, as in 550nm/20ms.tif and dark/20ms.tif.")],
    lamp: Annotated[
        Path, typer.Option(help="The light at the pinhole: one curve, or a spectrum for each wavelength.")
    ],
    output: CameraOutput,
    transmission: Annotated[
        Path | None, typer.Option(help="What the filter passes, if the lamp was measured without it.")
    ] = None,
    size: Annotated[int | None, typer.Option(help="The PSFs' side in pixels. It follows the spot.")] = None,
    pixel_um: Annotated[float | None, typer.Option(help="The sensor's pixel pitch, for the record.")] = None,
    dark: options.Dark = None,
    bayer: options.Bayer = None,
    bits: options.Bits = None,
    encoding: options.Encoding = "auto",
    force: ForceOption = False,
) -> None:
    """Build a camera file from captures of a pinhole at each wavelength."""
    from .. import camera, io
    from ..camera.calibration.folder import find_shots

    # Not the whole folder, since the camera file may be kept beside its captures.
    shots = find_shots(folder, dark)
    captures = [shot.path for group in (*shots.lit.values(), *shots.dark.values()) for shot in group]
    refuse_overwrite(io.written_paths(output), force, [*captures, lamp, transmission])
    with progress_bar("Calibrating") as progress:
        measured = camera.calibrate(
            folder,
            lamp,
            transmission=transmission,
            dark=dark,
            bayer=bayer,
            bits=bits,
            encoding=encoding,
            size=size,
            pixel_um=pixel_um,
            progress=progress,
        )
    _save(output, measured)


def refine(
    chart: Annotated[Path, typer.Argument(help="A capture of the chart through the DOE.")],
    psf: PSFOption,
    light: Annotated[Path, typer.Option(help="The spectrum of the light on the chart.")],
    output: CameraOutput,
    corners: Annotated[
        str | None, typer.Option(help="A ColorChecker's outer corners: 'ROW,COLUMN ROW,COLUMN ...'.")
    ] = None,
    rois: Annotated[Path | None, typer.Option(help="Instead, a label image of the patches.")] = None,
    references: Annotated[
        Path | None, typer.Option(help="The patches' reflectances in order. A ColorChecker's unless given.")
    ] = None,
    response: ResponseOption = None,
    wavelengths: WavelengthsOption = None,
    dark: options.Dark = None,
    flat: options.Flat = None,
    bayer: options.Bayer = None,
    bits: options.Bits = None,
    encoding: options.Encoding = "auto",
    force: ForceOption = False,
) -> None:
    """Correct a camera's response from one capture of a chart with known spectra."""
    from .. import io
    from ..camera import prepare_capture

    refuse_overwrite(
        io.written_paths(output), force, [chart, psf, light, rois, references, response, dark, flat]
    )
    points = None if corners is None else _parse_corners(corners)
    labels = None if rois is None else io.read_image(rois)
    camera = load_camera(psf, response, wavelengths)
    photo = prepare_capture(
        chart, bayer=bayer, bits=bits, dark=dark, flat=flat, encoding=encoding, camera=camera
    )

    from ..reconstruction import refine_response

    with progress_bar("Refining") as progress:
        refined = refine_response(
            camera, photo, light, corners=points, rois=labels, references=references, progress=progress
        )
    typer.echo("\n".join(photo.notes))
    _save(output, refined)


def _parse_corners(text: str) -> list[tuple[float, float]]:
    numbers = [float(number) for number in re.findall(r"-?\d+(?:\.\d+)?", text)]
    if len(numbers) != 8:
        raise PinwheelError(
            f"Cannot read four corners in {text!r}. Give them as in '10,10 10,90 60,90 60,10'."
        )
    return list(zip(numbers[::2], numbers[1::2], strict=True))


def _save(output: Path, camera: Camera) -> None:
    from ..camera import calibration_report, write_camera

    write_camera(output, camera)
    typer.echo("\n".join([repr(camera), *calibration_report(camera), f"Wrote {output}"]))
