"""`pinwheel train`."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import PinwheelError
from ..reconstruction.methods import TRAINABLE
from .output import (
    ForceOption,
    ResponseOption,
    WavelengthsOption,
    interruptible,
    load_camera,
    progress_bar,
    refuse_overwrite,
    typed_wavelengths,
)

if TYPE_CHECKING:
    from ..training import Status

ScenesArgument = Annotated[list[Path], typer.Argument(help="Folders of cubes, or cubes.", show_default=False)]
SceneWavelengthsOption = Annotated[
    str | None, typer.Option(help="The cubes', in nm, if their files have none: FIRST:LAST:STEP or a list.")
]


def train(
    scenes: ScenesArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The weights: a .safetensors file.")],
    method: Annotated[str, typer.Option(help=", ".join(TRAINABLE))] = TRAINABLE[0],
    psf: Annotated[Path | None, typer.Option(help="The PSF stack.")] = None,
    response: ResponseOption = None,
    wavelengths: WavelengthsOption = None,
    preset: Annotated[
        str | None, typer.Option(help="For jeon and xu: paper (the default on CUDA) or narrow.")
    ] = None,
    inputs: Annotated[
        str | None, typer.Option(help="blurred (jeon's default), fusion (xu's) or clear. learned takes all.")
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(help="Your captures': linear or srgb. Unless given, linear; both for learned."),
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="The whole run's length. Unless given, 30, or the paper's epochs.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="A length in steps, for a run that repeats.")] = None,
    seed: Annotated[int, typer.Option(help="Sets the first weights and the examples.")] = 0,
    any_camera: Annotated[
        bool, typer.Option("--any-camera", help="Train learned on random cameras, as it was shipped.")
    ] = False,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start learned from random weights, not the shipped ones.")
    ] = False,
    curves: Annotated[
        Path | None, typer.Option(help="For learned: a folder of reflectances.csv, lights.csv, cameras.csv.")
    ] = None,
    scene_wavelengths: SceneWavelengthsOption = None,
    credit: Annotated[
        str | None, typer.Option(help="Where the cubes came from, kept in the weights.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(help="A checkpoint file to resume from and keep.")
    ] = None,
    cache: Annotated[Path | None, typer.Option(help="A folder to keep the unpacked cubes in.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu, cuda or mps. A GPU if there is one.")] = None,
    workers: Annotated[
        int, typer.Option(help="For learned on a GPU: processes that simulate captures for larger steps.")
    ] = 0,
    force: ForceOption = False,
) -> None:
    """Train a network for your camera. Repeat the command to resume it."""
    refuse_overwrite([output], force, [*scene_files(scenes), psf, response])
    if psf is None and (response is not None or not any_camera):
        raise PinwheelError("Training needs the camera's PSF stack. Pass --psf, or --any-camera alone.")
    camera = None if psf is None else load_camera(psf, response, wavelengths)

    import torch

    from .. import training

    # Gradients that fade to denormal numbers slow a CPU down several times.
    torch.set_flush_denormal(True)
    speaks = int(os.environ.get("RANK", 0)) == 0
    printed = 0

    def report(status: Status) -> None:
        nonlocal printed
        if speaks:
            show(status.fraction)
            for row in status.curve[printed:]:
                print(_describe(row), flush=True)  # Unlike typer.echo, it goes above the bar.
            printed = max(printed, len(status.curve))

    try:
        with interruptible(), progress_bar("Training") if speaks else nullcontext(float) as show:
            status = training.train(
                scenes,
                camera,
                output=output,
                method=method,
                preset=preset,
                inputs=inputs,
                encoding=encoding,
                minutes=minutes,
                steps=steps,
                seed=seed,
                any_camera=any_camera,
                from_scratch=from_scratch,
                curves=curves,
                scene_wavelengths=typed_wavelengths(scene_wavelengths),
                credit=credit,
                checkpoint=checkpoint,
                cache=cache,
                device=device,
                workers=workers,
                force=force,
                progress=report,
            )
    finally:
        torch.set_flush_denormal(False)
    if speaks:
        typer.echo(f"Wrote {output} after {status.step} steps in {status.seconds / 60:.1f} minutes.")


def scene_files(scenes: list[Path]) -> list[Path]:
    """Results may be kept in a folder of scenes, since they are never taken for cubes."""
    return [path for path in scenes if not path.expanduser().is_dir()]


def _describe(row: dict[str, float]) -> str:
    gains = "".join(f", {name} {value:+.2f}" for name, value in row.items() if name.startswith("gain"))
    return "{minutes:6.1f} min, step {step}: loss {loss:.4f}, validation {psnr:.2f} dB".format(**row) + gains
