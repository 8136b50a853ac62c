"""What every reader and writer shares: readable errors, size checks and atomic replacement."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..core import PinwheelError

PathLike = str | os.PathLike[str]

# The most that is read into memory at once. Lazy files may be larger.
MAX_LOADED_BYTES = 8 * 2**30


@contextmanager
def reading(path: PathLike) -> Iterator[Path]:
    """Yield an existing path, and name it in whatever goes wrong while it is read."""
    path = Path(path).expanduser()
    if not path.exists():
        raise PinwheelError(f"There is no file {path}. Check its name and folder.")
    if path.is_file() and path.stat().st_size == 0:
        raise PinwheelError(f"{path.name} is empty. Copy or export it again.")
    try:
        yield path
    except PinwheelError as error:
        if not str(error).startswith(path.name):
            error.args = (f"{path.name}: {error}",)
        raise
    except Exception as error:  # Each format's library has its own errors for a damaged file.
        raise PinwheelError(
            f"{path.name} cannot be read ({str(error) or type(error).__name__}). "
            "Check that it is whole and of the kind that its name says."
        ) from error


def require_whole(path: Path, expected_bytes: int) -> None:
    actual_bytes = path.stat().st_size
    if actual_bytes < expected_bytes:
        raise PinwheelError(
            f"{path.name} is truncated or its header is wrong: expected {expected_bytes} bytes, "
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
    target = Path(path).expanduser().resolve()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".pinwheel-", dir=target.parent) as folder:
            draft = Path(folder) / Path(path).name
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.is_file():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise PinwheelError(
            f"Cannot write {path}: {error.strerror or error}. Free some space or choose another place."
        ) from error
