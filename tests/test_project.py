"""The layout, the manifest and the manual."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path

import npe2
import pytest

import napari_pinwheel as pw

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = ROOT / "src" / "napari_pinwheel"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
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
]
GUI = {"napari", "qtpy", "magicgui", "superqt", "pyqtgraph"}


def imports(path):
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)


def test_imports_point_one_way():
    level = {part: index for index, parts in enumerate(LEVELS) for part in parts}
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for name in imports(path):
            top, other, *_ = [*name.split("."), ""]
            upward = top == "napari_pinwheel" and other != part and level.get(other, -1) >= level.get(part, 0)
            if upward or (top in GUI and part != "plugin"):
                wrong.append(f"{path.relative_to(PACKAGE)} imports {name}")
    assert wrong == []


def test_importing_the_package_and_its_command_loads_nothing_heavy():
    code = (
        "import sys, napari_pinwheel.cli; print(*{'torch', 'napari', 'scipy', 'colour'} & set(sys.modules))"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "\n"
    )


def test_every_public_name_and_menu_entry_exists():
    assert all(getattr(pw, name) is not None for name in pw.__all__)
    manifest = npe2.PluginManifest.from_file(ROOT / "napari.yaml")
    for command in manifest.contributions.commands:
        module, name = command.python_name.split(":")
        assert callable(getattr(import_module(module), name))
    assert npe2.PluginManifest.from_distribution("napari-pinwheel").contributions == manifest.contributions


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text(encoding="utf-8"))],
    ids=lambda page: page.name,
)
def test_the_manuals_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in EXAMPLE.findall(page.read_text(encoding="utf-8")):
        exec(compile(example, page.name, "exec"), names)
    assert names["pw"] is pw
