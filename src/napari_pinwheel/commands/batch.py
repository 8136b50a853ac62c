"""`pinwheel batch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from . import frame_options as options
from .output import (
    PSFOption,
    ResponseOption,
    WavelengthsOption,
    interruptible,
    progress_bar,
    without_builtins,
)

if TYPE_CHECKING:
    from ..reconstruction.batch import Outcome


def batch(
    context: typer.Context,
    psf: PSFOption,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the cubes.")],
    blurred: Annotated[
        list[Path] | None, typer.Argument(help="A folder, image files, or a time series in one TIFF or .npy.")
    ] = None,
    clear: Annotated[Path | None, typer.Option(help="The folder or time series of clear images.")] = None,
    suffix: Annotated[str, typer.Option(help="The cubes': .ome.tif, .hdr, .ome.zarr or .mat.")] = ".ome.tif",
    scheduler: Annotated[
        str | None, typer.Option(help="A dask cluster that sees the same files, as tcp://HOST:PORT.")
    ] = None,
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
    force: Annotated[
        bool, typer.Option("--force", help="Replace cubes that were made from other images or settings.")
    ] = False,
) -> None:
    """Reconstruct many frames. Run it again to go on after an interruption."""
    keywords = options.chosen_options(context.params)

    from ..reconstruction import reconstruct_batch

    camera = options.chosen_camera(context.params)
    with interruptible(), progress_bar("Reconstructing") as progress:
        report = reconstruct_batch(
            camera,
            blurred or None,
            clear,
            output=output,
            suffix=suffix,
            scheduler=scheduler,
            force=force,
            keep=without_builtins([psf, response, clear_response]),
            progress=progress,
            on_frame=_announce,
            **keywords,
        )
    typer.echo(report)
    if report.failed:
        raise typer.Exit(1)


def _announce(outcome: Outcome) -> None:
    lines = {
        "written": f"Wrote {outcome.path.name}",
        "skipped": f"Kept {outcome.path.name}, which is finished",
        "failed": f"Failed {outcome.name}: {' '.join(outcome.notes)}",
    }
    # The progress bar diverts print, and so stays below these lines.
    print(lines[outcome.status], flush=True)
