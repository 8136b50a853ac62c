"""`pinwheel evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from ..reconstruction.methods import METHODS
from .output import (
    ForceOption,
    PSFOption,
    ResponseOption,
    WavelengthsOption,
    load_camera,
    progress_bar,
    refuse_overwrite,
    typed_wavelengths,
)
from .train import ScenesArgument, SceneWavelengthsOption, scene_files


def evaluate(
    scenes: ScenesArgument,
    psf: PSFOption,
    output: Annotated[Path, typer.Option("--output", "-o", help="A folder for the tables and error maps.")],
    response: ResponseOption = None,
    wavelengths: WavelengthsOption = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            "--methods",
            "--method",
            help=f"Any of {','.join(METHODS)}, with commas. Unless given, those that need no training.",
        ),
    ] = None,
    weights: Annotated[
        list[Path] | None, typer.Option(help="A file from `pinwheel train`. Repeat it for more.")
    ] = None,
    inputs: Annotated[str, typer.Option(help="Any of blurred,fusion,clear, with commas.")] = "blurred",
    encoding: Annotated[
        str | None, typer.Option(help="linear or srgb. Unless given, the weights', or linear.")
    ] = None,
    noise: Annotated[
        float | None, typer.Option(help="Unless given, 0.005 if linear and 0.01 if srgb.")
    ] = None,
    seed: Annotated[int, typer.Option(help="The same seed gives the same noise.")] = 0,
    scene_wavelengths: SceneWavelengthsOption = None,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or mps. A GPU if there is one.")] = None,
    force: ForceOption = False,
) -> None:
    """Score methods on simulated captures of cubes: PSNR, SSIM, SAM and time, with error maps."""
    from .. import training

    earlier_maps = sorted(output.expanduser().glob("errors *.png"))
    written = [output / "table.csv", output / "scenes.csv", *earlier_maps[:1]]
    refuse_overwrite(written, force, [*scene_files(scenes), psf, response, *(weights or ())])
    camera = load_camera(psf, response, wavelengths)
    with progress_bar("Evaluating") as progress:
        evaluation = training.evaluate(
            scenes,
            camera,
            _split(",".join(method)) if method else None,
            weights=weights or (),
            inputs=_split(inputs),
            encoding=encoding,
            noise=noise,
            seed=seed,
            output=output,
            scene_wavelengths=typed_wavelengths(scene_wavelengths),
            device=device,
            progress=progress,
        )
    typer.echo(f"{evaluation}\n\nWrote table.csv, scenes.csv and the error maps in {output}")


def _split(text: str) -> list[str]:
    return text.replace(",", " ").split()
