"""The layout, the dependencies and the manifest."""

import ast
import re
import subprocess
import sys
import tomllib
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import npe2
import pytest

import napari_pinwheel as pw

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "src" / "napari_pinwheel"
# Each part may import only from the levels before its own.
LEVELS = [
    {"core"},
    {"io"},
    {"analysis"},
    {"optics", "camera"},
    {"reconstruction", "sample"},
    {"training"},
    {"plugin"},
    {"commands"},
    {"cli"},
    {"__init__"},
]
LEVEL = {part: index for index, parts in enumerate(LEVELS) for part in parts}
# The parts that may import each of these libraries. No module names a Qt binding.
RESTRICTED = {
    **{name: {"plugin"} for name in ("napari", "npe2", "vispy", "qtpy", "magicgui", "superqt", "pyqtgraph")},
    **{name: set() for name in ("PyQt5", "PyQt6", "PySide6")},
    "torch": {"camera", "reconstruction", "training", "commands"},
}
DISTRIBUTIONS = {"colour": "colour-science", "skimage": "scikit-image"}


def imported_names(module, source):
    """Yield the full name of all that a module imports, inside its functions too."""
    package = ".".join([PACKAGE.name, *Path(module).parts[:-1]])
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def is_allowed(module, name):
    part = Path(Path(module).parts[0]).stem
    library, other, *_ = [*name.split("."), ""]
    if library == PACKAGE.name:
        # The public names lead to every part, so they count as the top level.
        return other in (part, "__version__") or LEVEL.get(other, LEVEL["__init__"]) < LEVEL[part]
    if part == "core" and library not in sys.stdlib_module_names:
        return library in ("numpy", "lazy_loader") or (module, library) == (
            "core/colour_science.py",
            "colour",
        )
    return part in RESTRICTED.get(library, LEVEL)


@pytest.fixture(scope="module")
def imports():
    """Each module with each name it imports. Stubs count, since lazy loading follows them."""
    paths = [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi")]
    sources = {path.relative_to(PACKAGE).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    return [(module, name) for module, source in sources.items() for name in imported_names(module, source)]


def test_imports_point_one_way(imports):
    assert [(module, name) for module, name in imports if not is_allowed(module, name)] == []


@pytest.mark.parametrize(
    ("module", "source"),
    [
        ("core/cube.py", "from ..io import read_cube"),
        ("core/cube.py", "import scipy.fft"),
        ("io/__init__.pyi", "from ..analysis import compare as compare"),
        ("io/tables/rows.py", "def late():\n    from ... import reconstruct"),
        ("optics/doe.py", "from napari_pinwheel.camera import Camera"),
        ("camera/model.py", "import napari_pinwheel as pw"),
        ("analysis/metrics.py", "import torch"),
        ("reconstruction/api.py", "from .. import training"),
        ("training/api.py", "from napari.utils import progress"),
        ("commands/demo.py", "import qtpy"),
        ("plugin/layers.py", "from PyQt6 import QtCore"),
        ("plugin/layers.py", "from ..cli import main"),
    ],
)
def test_an_import_the_wrong_way_is_noticed(module, source):
    (name,) = imported_names(module, source)
    assert not is_allowed(module, name)


def test_the_declared_dependencies_are_the_imported_ones(imports):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    lowest = [re.fullmatch(r"([\w-]+)(\[.*\])?>=[\d.]+", line) for line in project["dependencies"]]
    assert all(lowest), "Each needs a lowest version, for .ci/check-install to test"
    libraries = {name.partition(".")[0] for _, name in imports} - sys.stdlib_module_names
    needed = {DISTRIBUTIONS.get(name, name).lower().replace("_", "-") for name in libraries}
    # distributed is the cluster extra.
    assert needed - {project["name"], "distributed"} == {match[1] for match in lowest}


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    code = (
        "import sys, napari_pinwheel.cli; print(*{'torch', 'napari', 'numpy', 'colour'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


def test_every_public_name_has_help():
    # A dataclass without a docstring is given its signature as one.
    assert [name for name in pw.__all__ if (getattr(pw, name).__doc__ or name).startswith(name)] == []


def test_every_menu_entry_exists_and_is_installed():
    manifest = npe2.PluginManifest.from_file(ROOT / "napari.yaml")
    for command in manifest.contributions.commands:
        module, name = command.python_name.split(":")
        assert callable(getattr(import_module(module), name))
    assert npe2.PluginManifest.from_distribution("napari-pinwheel").contributions == manifest.contributions


def test_napari_has_what_its_plugin_manager_shows():
    manifest = npe2.PluginManifest.from_distribution("napari-pinwheel")
    assert manifest.display_name == "Pinwheel: diffractive spectral imaging"
    assert manifest.package_version == pw.__version__
    assert "hyperspectral" in manifest.description  # The manager's search reads it.
    assert manifest.author
    assert manifest.is_visible
    assert "Framework :: napari" in manifest.package_metadata.classifier
