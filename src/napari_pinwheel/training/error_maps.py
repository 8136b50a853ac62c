"""A figure of where each method errs in one scene."""

from pathlib import Path

import numpy as np

from ..analysis.rendering import picture
from ..core import Cube
from ..io import atomic_path

PANEL_INCHES = 3.2
MAX_COLUMNS = 4


def write_error_maps(path: Path, truth: Cube, maps: dict[str, np.ndarray]) -> None:
    """Save the scene and the titled maps, which share one colour scale."""
    from matplotlib.figure import Figure

    columns = min(len(maps) + 1, MAX_COLUMNS)
    rows = len(maps) // columns + 1
    aspect = float(np.clip(truth.shape[1] / truth.shape[2], 0.3, 2))
    figure = Figure((PANEL_INCHES * columns + 1, (PANEL_INCHES * aspect + 0.5) * rows), layout="constrained")
    panels = figure.subplots(rows, columns, squeeze=False).ravel().tolist()
    panels[0].imshow(picture(truth))
    panels[0].set_title("Scene", fontsize=10)
    top = max(float(np.percentile(errors, 99)) for errors in maps.values())
    for panel, (title, errors) in zip(panels[1:], maps.items(), strict=False):
        image = panel.imshow(errors, cmap="magma", vmin=0, vmax=top)
        panel.set_title(title, fontsize=10, parse_math=False)
    for panel in panels:
        panel.set_axis_off()
    figure.colorbar(image, ax=panels, extend="max", shrink=0.8, label="RMS error over the bands (peak 1)")
    with atomic_path(path) as draft:
        figure.savefig(draft, dpi=150)
