"""`pinwheel demo`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from .output import ForceOption, progress_bar, refuse_overwrite

DEFAULT_FOLDER = Path("out")


def demo(
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Write the cube and a picture to this folder, and open no window."
        ),
    ] = None,
    force: ForceOption = False,
) -> None:
    """Reconstruct the simulated sample, and open it in napari."""
    if output is None:
        if (obstacle := _why_no_window()) is None:
            from ..plugin.samples import run_demo

            run_demo()
            return
        output = DEFAULT_FOLDER
        typer.echo(f"{obstacle}, so the results go to the folder {output}.")
    _write_demo(output, force)


def _why_no_window() -> str | None:
    has_display = sys.platform in ("win32", "darwin") or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY")
    if not has_display or os.getenv("QT_QPA_PLATFORM") == "offscreen":
        return "There is no display"
    if not any(map(find_spec, ("PyQt6", "PySide6"))):
        return "Qt is not installed (it comes with the app extra)"
    return None


def _write_demo(folder: Path, force: bool) -> None:
    import numpy as np

    from .. import analysis, io, reconstruction
    from ..core import as_fraction, encode_srgb
    from ..sample import load_sample

    cube_path, picture_path = folder / "cube.ome.tif", folder / "picture.png"
    refuse_overwrite([cube_path, picture_path], force, inputs=[])
    sample = load_sample()
    with progress_bar("Reconstructing") as progress:
        cube = reconstruction.reconstruct(sample.camera, sample.blurred, sample.clear, progress=progress)
    cube.name = "sample cube (from simulated captures)"
    captured = (255 * encode_srgb(as_fraction(sample.blurred))).round().astype(np.uint8)
    io.write_cube(cube_path, cube)
    io.write_image(picture_path, np.hstack([captured, analysis.picture(cube)]))
    typer.echo(f"{cube}\nAgainst the simulated truth: {analysis.compare_cubes(cube, sample.truth)}")
    typer.echo(f"Wrote {cube_path}, and {picture_path} with the capture beside the cube in true colour")
