"""What every reader and writer shares: readable errors, size checks and atomic replacement."""

import os
import re
import shutil
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..core import PinwheelError

PathLike = str | os.PathLike[str]

# The most that is read into memory at once. Lazy files may be larger.
MAX_LOADED_BYTES = 8 * 2**30
MAX_TEXT_BYTES = 64 * 2**20
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Yield an existing path, and name it in whatever goes wrong while it is read."""
    path = Path(path).expanduser()
    if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises for a name that is too long.
        raise PinwheelError(f"There is no file {path}. Check its name and folder.")
    with explained(path):
        if path.is_file() and path.stat().st_size == 0:
            raise PinwheelError(f"{path.name} is empty. Copy or export it again.")
        yield path


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Name `path` in whatever goes wrong, as an error that the user can act on."""
    try:
        yield
    except PinwheelError as error:
        if not str(error).startswith(path.name):
            error.args = (f"{path.name}: {error}",)
        raise
    except MemoryError as error:
        raise PinwheelError(
            f"{path.name} needs more memory than is free. If it is not damaged, crop it or save it as ENVI."
        ) from error
    except (PermissionError, FileNotFoundError, IsADirectoryError) as error:
        raise PinwheelError(
            f"{path.name} cannot be opened ({error}). Check that it is a file, and that you may read it."
        ) from error
    except Exception as error:  # Each format's library has its own errors for a damaged file.
        raise PinwheelError(
            f"{path.name} cannot be read ({_cause(error)}). "
            "Check that it is whole and of the kind that its name says."
        ) from error


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError) and len(str(error).split()) == 1:
        return f"it has no entry {error}"
    if isinstance(error, TypeError | AttributeError):
        return f"an entry is of the wrong kind: {error}"
    if isinstance(error, IndexError | struct.error):
        return "a part of it is too short"
    return str(error) or type(error).__name__


def first_bytes(path: Path) -> bytes:
    """Return enough of a file to recognise its format."""
    with path.open("rb") as file:
        return file.read(512)


def short_name(path: Path) -> str:
    """Return the name without its suffix, which may be a double one such as .ome.tif."""
    return re.sub(r"(?i)(?<=.)(\.ome)?\.[a-z]\w*$", "", path.resolve().name)


def read_text(path: Path) -> str:
    from charset_normalizer import from_bytes

    if path.stat().st_size > MAX_TEXT_BYTES:
        raise PinwheelError(f"It is over the {MAX_TEXT_BYTES // 2**20} MiB limit for text. Split it.")
    # A table does not score as prose. With next to nothing scored, the first encoding that fits wins.
    matches = from_bytes(path.read_bytes(), steps=1, chunk_size=1, threshold=100, cp_isolation=ENCODINGS)
    return str(matches.best() or "")


def require_whole(path: Path, expected_bytes: int) -> None:
    actual_bytes = path.stat().st_size
    if actual_bytes < expected_bytes:
        raise PinwheelError(
            f"{path.name} is truncated or its header is wrong: expected at least {expected_bytes} bytes, "
            f"but it has {actual_bytes}. Copy or export it again."
        )


def require_loadable(size_bytes: int) -> None:
    if size_bytes > MAX_LOADED_BYTES:
        raise PinwheelError(
            f"It claims {size_bytes / 2**30:,.0f} GiB to be read at once, and the limit is "
            f"{MAX_LOADED_BYTES // 2**30} GiB. If it is not damaged, crop it or save it as ENVI."
        )


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path of the same name, which replaces `path` if the block ends without error."""
    with atomic_paths([path]) as (draft,):
        yield draft


@contextmanager
def atomic_paths(paths: Sequence[PathLike]) -> Iterator[list[Path]]:
    """As `atomic_path`, for files or folders that belong together: all are replaced, or none."""
    targets = [Path(path).expanduser().resolve() for path in paths]
    try:
        targets[0].parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pinwheel-", dir=targets[0].parent) as folder:
            drafts = [Path(folder) / Path(path).name for path in paths]
            yield drafts
            for draft, target in zip(drafts, targets, strict=True):
                if target.exists() and target.is_dir() != draft.is_dir():
                    kind = "folder" if target.is_dir() else "file"
                    raise PinwheelError(f"Cannot write {target}: a {kind} has that name. Choose another.")
                for written in filter(Path.is_file, [draft, *draft.rglob("*")]):
                    with written.open("rb+") as file:
                        os.fsync(file.fileno())
                if target.exists():
                    shutil.copymode(target, draft)
            _swap(drafts, targets)
    except OSError as error:
        raise PinwheelError(
            f"Cannot write {paths[0]}: {error.strerror or error}. Free some space or choose another place."
        ) from error


def _swap(drafts: list[Path], targets: list[Path]) -> None:
    moves = list(zip(drafts, targets, strict=True))
    if len(drafts) > 1 or drafts[0].is_dir():
        # No single rename can do it, so the old ones step aside and come back on failure.
        moves = [(old, new.with_name(f"{new.name}.old")) for new, old in moves if old.exists()] + moves
    done = []
    try:
        for source, destination in moves:
            source.replace(destination)
            done.append((source, destination))
    except BaseException:
        for source, destination in reversed(done):
            destination.replace(source)
        raise
