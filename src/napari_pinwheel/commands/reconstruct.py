"""`pinwheel reconstruct`."""

from pathlib import Path
from typing import Annotated

import typer

from . import frame_options as options
from .output import (
    ForceOption,
    PSFOption,
    ResponseOption,
    WavelengthsOption,
    interruptible,
    progress_bar,
    refuse_overwrite,
)


def reconstruct(
    context: typer.Context,
    psf: PSFOption,
    output: Annotated[Path, typer.Option("--output", "-o", help="The cube: .ome.tif, .hdr, .zarr or .mat.")],
    blurred: Annotated[Path | None, typer.Argument(help="The capture through the DOE.")] = None,
    clear: Annotated[Path | None, typer.Option(help="The same view without the DOE.")] = None,
    response: ResponseOption = None,
    wavelengths: WavelengthsOption = None,
    method: options.Method = None,
    weights: options.Weights = None,
    noise: options.Noise = None,
    region: options.Region = None,
    device: options.Device = None,
    encoding: options.Encoding = "auto",
    bayer: options.Bayer = None,
    bits: options.Bits = None,
    binning: options.Binning = 1,
    dark: options.Dark = None,
    flat: options.Flat = None,
    haze: options.Haze = "auto",
    align: options.Align = True,
    clear_response: options.ClearResponse = None,
    clear_dark: options.ClearDark = None,
    clear_flat: options.ClearFlat = None,
    force: ForceOption = False,
) -> None:
    """Recover a spectral cube from a blurred image, a clear one, or both."""
    from .. import io

    captures = [blurred, clear, dark, flat, clear_dark, clear_flat]
    refuse_overwrite(io.written_paths(output), force, [*captures, psf, response, clear_response, weights])
    keywords = options.chosen_options(context.params)

    from ..reconstruction import reconstruct

    camera = options.chosen_camera(context.params)
    with interruptible(f"{output} was not written."), progress_bar("Reconstructing") as progress:
        cube = reconstruct(camera, blurred, clear, **keywords, output=output, progress=progress)
    typer.echo(f"{cube}\nWrote {output}")
