"""`pinwheel design`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..core import PinwheelError
from .output import ForceOption, load_response, progress_bar, refuse_overwrite

AUTOMATIC = "auto"


def _value(panel: str, text: str) -> Any:
    return typer.Option(help=text, rich_help_panel=panel, metavar="VALUE", show_default=False)


def _file(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Files to write", show_default=False)


def design(
    context: typer.Context,
    source: Annotated[
        str, typer.Argument(help="A preset (jeon, xu or fresnel), a saved design, or a height map.")
    ] = "jeon",
    diameter_mm: Annotated[str | None, _value("DOE", "The aperture.")] = None,
    focal_length_mm: Annotated[str | None, _value("DOE", "Needed with a height map.")] = None,
    wings: Annotated[str | None, _value("DOE", "How many times the range repeats.")] = None,
    range_start_nm: Annotated[str | None, _value("DOE", "The shortest design wavelength.")] = None,
    range_end_nm: Annotated[str | None, _value("DOE", "The longest design wavelength.")] = None,
    height_unit: Annotated[
        str | None, _value("DOE", "A height map's: nm, um, mm, m, or nm per unit.")
    ] = None,
    material: Annotated[str | None, _value("Etching", "A substrate, or a refractive index.")] = None,
    levels: Annotated[str | None, _value("Etching", "How many depths, counting the top.")] = None,
    step_nm: Annotated[str | None, _value("Etching", "One step's depth, or auto.")] = None,
    feature_um: Annotated[str | None, _value("Etching", "The side of the smallest square.")] = None,
    etch_error_percent: Annotated[str | None, _value("Etching", "How much too deep each step is.")] = None,
    pixel_um: Annotated[str | None, _value("Camera", "The sensor's pitch. Needed with a height map.")] = None,
    sensor_distance_mm: Annotated[str | None, _value("Camera", "auto is the focal length.")] = None,
    object_depth_m: Annotated[str | None, _value("Camera", "auto is infinity.")] = None,
    field_angle_deg: Annotated[str | None, _value("Camera", "From the axis.")] = None,
    size: Annotated[str | None, _value("Camera", "The PSF's window, in pixels.")] = None,
    first_band_nm: Annotated[str | None, _value("Camera", "auto follows the range.")] = None,
    last_band_nm: Annotated[str | None, _value("Camera", "auto follows the range.")] = None,
    band_step_nm: Annotated[str | None, _value("Camera", "From band to band.")] = None,
    response: Annotated[
        str | None, _value("Score", "Score on this sensor: a file or a built-in name.")
    ] = None,
    noise: Annotated[float, typer.Option(help="Where 1 is full scale.", rich_help_panel="Score")] = 0.01,
    sweep: Annotated[
        list[str] | None,
        _value("Score", "wings=2,3,4 or diameter_mm=FIRST:LAST:COUNT, once or twice. The best is kept."),
    ] = None,
    mode: Annotated[
        str, typer.Option(help="What a sweep scores: fusion or blur-only.", rich_help_panel="Score")
    ] = "fusion",
    save: Annotated[Path | None, _file("The design, as TOML.")] = None,
    psf: Annotated[Path | None, _file("The PSF stack.")] = None,
    table: Annotated[Path | None, _file("The measures and the score of each band, as CSV.")] = None,
    masks: Annotated[Path | None, _file("A folder for the height map and the etch masks.")] = None,
    force: ForceOption = False,
) -> None:
    """Simulate a DOE, say how good it is, and write its PSFs and fabrication files."""
    from .. import io, optics
    from ..io.spectra import require_csv_name
    from ..optics.design_files import starting_parameters
    from ..optics.fabrication import existing_fabrication_files
    from ..optics.parameters import PARAMETERS

    if table:
        require_csv_name(table)
    files = [*filter(None, (save, table)), *(io.written_paths(psf) if psf else [])]
    if len({path.resolve() for path in files}) < len(files):
        raise PinwheelError("Give --save, --psf and --table different files.")
    typed = {name: context.params[name] for name in (*PARAMETERS, "material", "height_unit")}
    changes = {name: _parse(text) for name, text in typed.items() if text is not None}
    start = starting_parameters(source)
    files += existing_fabrication_files(masks) if masks else []
    refuse_overwrite(files, force, [start.get("heights"), response])
    # Saving over the design file is how it is edited, but nothing else may replace it.
    if Path(source).expanduser().is_file():
        refuse_overwrite([path for path in files if path != save], force, [source])
    if start.get("heights") == Path(source).absolute() and not {"focal_length_mm", "pixel_um"} <= set(
        changes
    ):
        raise PinwheelError("A height map needs --focal-length-mm and --pixel-um.")
    chosen = optics.Design.from_parameters(start | changes)
    sensor = None if response is None else load_response(response)
    if sweep:
        if sensor is None:
            raise PinwheelError("A sweep needs a sensor to score on. Give --response.")
        chosen = _best_of_sweep(chosen, sweep, sensor, noise, mode)

    stack = chosen.psf()
    measures = optics.measure_psf(stack)
    curves, notes = measures.curves, [repr(stack).partition("\n")[0], *measures.notes, *stack.notes]
    if sensor is not None:
        from ..reconstruction import score_design

        score = score_design(stack, sensor, noise)
        curves, notes = [*curves, *score], [*notes, *score.notes]
    typer.echo("\n".join(notes))
    for path, write in (
        (masks, lambda path: optics.write_fabrication(path, chosen.doe, overwrite=force)),
        (psf, lambda path: io.write_psf(path, stack)),
        (table, lambda path: io.write_spectra(path, curves)),
        (save, lambda path: optics.write_design(path, chosen)),
    ):
        if path is not None:
            write(path)
            typer.echo(f"Wrote {path}")


def _parse(text: str) -> Any:
    from ..optics.parameters import name_or_number

    value = name_or_number(text)
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    return None if value.lower() == AUTOMATIC else value


def _best_of_sweep(start: Any, specifications: list[str], sensor: Any, noise: float, mode: str) -> Any:
    import numpy as np

    from ..reconstruction.design_score import sweep_design, sweep_values

    values = {}
    for specification in specifications:
        name, _, text = specification.partition("=")
        name, ends = name.strip().replace("-", "_"), [_parse(part) for part in text.split(":")]
        is_range = len(ends) == 3 and all(isinstance(end, int | float) for end in ends)
        if name in values or not text or not (is_range or len(ends) == 1):
            raise PinwheelError(
                f"Cannot sweep {specification!r}. Name each parameter once, as in wings=2,3,4 "
                "or diameter_mm=0.5:2:4 for four values."
            )
        values[name] = sweep_values(name, *ends) if is_range else [_parse(part) for part in text.split(",")]
    with progress_bar("Sweeping") as progress:
        result = sweep_design(start, values, sensor, noise=noise, mode=mode, progress=progress)
    typer.echo("".join(f"{name:>20}" for name in (*values, "error")))
    for index, error in np.ndenumerate(result.errors):
        cells = [axis[place] for axis, place in zip(values.values(), index, strict=True)]
        typer.echo("".join(f"{cell!s:>20}" for cell in (*cells, f"{error:.5f}")))
    typer.echo("\n".join(result.notes))
    return result.best
