"""`pinwheel reconstruct`."""

from pathlib import Path
from typing import Annotated

import typer

from ..reconstruction.methods import ENCODINGS, METHODS
from .output import (
    ForceOption,
    PSFOption,
    ResponseOption,
    WavelengthsOption,
    load_camera,
    progress_bar,
    refuse_overwrite,
)


def reconstruct(
    psf: PSFOption,
    output: Annotated[Path, typer.Option("--output", "-o", help="The cube: .ome.tif, .hdr, .zarr or .mat.")],
    blurred: Annotated[Path | None, typer.Argument(help="The capture through the DOE.")] = None,
    clear: Annotated[Path | None, typer.Option(help="The same view without the DOE.")] = None,
    response: ResponseOption = None,
    wavelengths: WavelengthsOption = None,
    encoding: Annotated[
        str, typer.Option(help=f"{', '.join(ENCODINGS)}. auto takes 8 bits as sRGB.")
    ] = "auto",
    method: Annotated[str, typer.Option(help=", ".join(METHODS))] = METHODS[0],
    noise: Annotated[float | None, typer.Option(help="Where 1 is full scale. Measured unless given.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or mps. A GPU if there is one.")] = None,
    force: ForceOption = False,
) -> None:
    """Recover a spectral cube from a blurred image, a clear one, or both."""
    from .. import io, reconstruction

    refuse_overwrite(io.written_paths(output), force)
    camera = load_camera(psf, response, wavelengths)
    with progress_bar("Reconstructing") as progress:
        cube = reconstruction.reconstruct(
            camera,
            blurred,
            clear,
            method=method,
            encoding=encoding,
            noise=noise,
            device=device,
            progress=progress,
        )
    io.write_cube(output, cube)
    typer.echo(f"{cube}\nWrote {output}")
