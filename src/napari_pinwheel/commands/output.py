"""What the commands share: options, the camera they describe, progress, stopping and overwriting."""

import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..core.errors import PinwheelError

if TYPE_CHECKING:
    import numpy as np

    from ..camera import Camera
    from ..core import Response

PSFOption = Annotated[Path, typer.Option(help="The PSF stack, or a camera file.", show_default=False)]
ResponseOption = Annotated[
    str | None,
    typer.Option(
        help="The sensor's response: a file, 'Canon 5D Mark II', 'Nikon 5100' or 'CIE to sRGB'. "
        "Leave it out for a camera file, or PSFs measured through the colour filters.",
        show_default=False,
    ),
]
WavelengthsOption = Annotated[
    str | None,
    typer.Option(
        help="The PSF stack's, in nm, if its file has none: FIRST:LAST:STEP or a list.", show_default=False
    ),
]
ForceOption = Annotated[bool, typer.Option("--force", help="Replace existing files.")]


def refuse_overwrite(paths: list[Path], force: bool, inputs: Iterable[object]) -> None:
    """Existing files are replaced only with `force`, and the command's own `inputs` never."""
    from ..io.stacks import protect_inputs

    protect_inputs(paths, without_builtins(inputs))
    existing = [str(path) for path in paths if path.expanduser().exists()]
    if existing and not force:
        raise PinwheelError(f"{', '.join(existing)} already exists. Choose another name, or pass --force.")


def without_builtins(inputs: Iterable[Any]) -> list[Any]:
    """A built-in sensor's name stands for no file, even if a folder of results bears it too."""
    return [name for name in inputs if not (isinstance(name, str) and _builtin_name(name))]


def _builtin_name(text: str) -> str | None:
    from ..camera import BUILTIN_RESPONSES

    return {name.lower(): name for name in BUILTIN_RESPONSES}.get(text.lower())


def typed_wavelengths(text: str | None) -> np.ndarray | None:
    from ..core.wavelength_text import parse_wavelengths

    return None if text is None else parse_wavelengths(text)


def load_response(name_or_path: str) -> Response:
    from ..camera import BUILTIN_RESPONSES, builtin_response
    from ..io import read_response

    builtin = _builtin_name(name_or_path)
    if not builtin and not Path(name_or_path).expanduser().exists():
        names = ", ".join(map(repr, BUILTIN_RESPONSES))
        raise PinwheelError(f"There is no file {name_or_path}. Check its name, or give one of {names}.")
    return builtin_response(builtin) if builtin else read_response(name_or_path)


def load_camera(psf: Path, response: str | None, wavelengths: str | None) -> Camera:
    from ..camera import read_camera
    from ..io import read_psf

    stack = read_psf(psf, typed_wavelengths(wavelengths))
    return read_camera(stack, None if response is None else load_response(response))


@contextmanager
def interruptible(advice: str = "Repeat the command to resume.") -> Iterator[None]:
    """Job schedulers end a run with SIGTERM. As an interrupt, it saves checkpoints and removes drafts."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"Stopped. {advice}", err=True)
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the fraction done. The bar shows only on a terminal."""
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(escape(label), total=1)
        yield lambda fraction: bar.update(task, completed=fraction)
