"""`pinwheel simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..core.errors import PinwheelError
from .output import (
    ForceOption,
    PSFOption,
    ResponseOption,
    WavelengthsOption,
    load_camera,
    refuse_overwrite,
    typed_wavelengths,
)


def simulate(
    cube: Annotated[Path, typer.Argument(help="The scene.")],
    psf: PSFOption,
    output: Annotated[Path, typer.Option("--output", "-o", help="The blurred image: .tif or .png.")],
    clear: Annotated[Path | None, typer.Option(help="Also write the clear image here.")] = None,
    response: ResponseOption = None,
    wavelengths: WavelengthsOption = None,
    cube_wavelengths: Annotated[
        str | None, typer.Option(help="The same for the scene.", show_default=False)
    ] = None,
    read_noise: Annotated[float, typer.Option(help="Its standard deviation, where 1 is full scale.")] = 0.002,
    full_well: Annotated[float | None, typer.Option(help="Electrons at full scale, for shot noise.")] = None,
    encoding: Annotated[
        str, typer.Option(help="linear, or srgb for 8-bit images.", callback=lambda text: text.lower())
    ] = "linear",
    seed: Annotated[int, typer.Option(help="The same seed gives the same noise.")] = 0,
    force: ForceOption = False,
) -> None:
    """Photograph a cube with and without the DOE."""
    import numpy as np

    from .. import camera, io

    paths = [output] if clear is None else [output, clear]
    if len({path.resolve() for path in paths}) < len(paths):
        raise PinwheelError("The blurred and the clear image need different names.")
    if encoding != "srgb" and any(path.suffix.lower() in (".jpg", ".jpeg") for path in paths):
        raise PinwheelError("A JPEG is read as sRGB. Pass --encoding srgb, or save as .tif or .png.")
    refuse_overwrite(paths, force, [cube, psf, response])
    try:
        scene = io.read_cube(cube, typed_wavelengths(cube_wavelengths))
    except PinwheelError as error:
        raise PinwheelError(str(error).replace(" wavelengths=", " cube_wavelengths=")) from error
    capture = camera.simulate(
        load_camera(psf, response, wavelengths),
        scene,
        read_noise=read_noise,
        full_well=full_well,
        encoding=encoding,
        seed=seed,
    )
    for path, image in zip(paths, capture, strict=False):
        as_integers = encoding == "srgb" or path.suffix.lower() not in (".tif", ".tiff")
        if as_integers and (clipped := float((image > 1).mean())):
            typer.echo(f"{clipped:.2%} of {path.name} is past full scale, and was clipped as by a camera.")
        pixels = image.clip(0, 1) if as_integers else image
        # As 8 bits, an sRGB image is recognised when it is read back.
        io.write_image(path, (255 * pixels).round().astype(np.uint8) if encoding == "srgb" else pixels)
        typer.echo(f"Wrote {path} (simulated)")
