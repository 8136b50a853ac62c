"""The `pinwheel` command."""

import atexit
import gc
import re
import sys
from io import TextIOWrapper
from typing import Annotated

import typer

from . import __version__
from .commands.batch import batch
from .commands.calibrate import calibrate, refine
from .commands.demo import demo
from .commands.design import design
from .commands.evaluate import evaluate
from .commands.reconstruct import reconstruct
from .commands.simulate import simulate
from .commands.train import train
from .core.errors import PinwheelError
from .core.native import prefer_huge_pages

COMMANDS = (reconstruct, batch, simulate, design, calibrate, refine, train, evaluate, demo)
ROUNDS_BETWEEN_FULL_COLLECTIONS = 200
READER_ARGUMENT = re.compile(
    r" (variable|(band|channel)_axis|index|wavelength_unit|layout|decimal|channels)="
)
CONVERT_FIRST = (
    "The commands have no such option, so convert the file once in Python, as in "
    'pw.write_psf("new.ome.tif", pw.read_psf(FILE, OPTION)), and give the new file. '
    "For other files, put cube, response or spectra in place of psf, and save curves as .csv."
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in COMMANDS:
    app.command()(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Diffractive snapshot hyperspectral imaging."""


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        _spare_full_collections()
        prefer_huge_pages()
    if isinstance(sys.stdout, TextIOWrapper):
        # A log's encoding may lack a letter of a file's name, and that must not end the work.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="pinwheel")
    except (PinwheelError, OSError) as error:
        typer.echo(f"Error: {_with_option_names(str(error))}", err=True)
        if READER_ARGUMENT.search(str(error)):
            typer.echo(CONVERT_FIRST, err=True)
        raise SystemExit(1) from None


def _spare_full_collections() -> None:
    """Searching torch's objects for garbage takes about a second: while it loads, and again at exit."""
    gc.set_threshold(*gc.get_threshold()[:2], ROUNDS_BETWEEN_FULL_COLLECTIONS)
    atexit.register(_spare_last_collection)


def _spare_last_collection() -> None:
    # Triton would report its objects as leaks.
    if "triton" not in sys.modules:
        gc.freeze()


def _with_option_names(message: str) -> str:
    """Turn a script's `response=` into the command's `--response`, where some command has that option."""
    names = {name for command in COMMANDS for name in command.__annotations__}

    def option(match: re.Match[str]) -> str:
        if match[1] not in names:
            return match[0]
        return (
            "the blurred image"
            if match[1] == "blurred"
            else f"--{match[1].replace('_', '-')} {match[2] or ''}".strip()
        )

    return re.sub(r'(?<= )([a-z_]+)=(?:"(\w+)"|(?![^\s,.]))', option, message)
