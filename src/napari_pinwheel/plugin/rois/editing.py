"""Writing ROIs, and their names and pairings, to layers."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
from napari.layers import Labels, Points, Shapes
from napari.utils.colormaps import CyclicLabelColormap
from napari.utils.colormaps.standardize_color import transform_color

from ...analysis.layer_rois import FEATURES, LABEL_DETAILS, drawn_rois, feature_texts
from ...analysis.painting import paint_masks
from ...analysis.regions import ROI
from ...analysis.styles import PALETTE
from ..layers import placement

CHART_PROMPT = "Click the outer corner of each of the chart's four corner patches, in any order."
# What napari gives a new shape's edge and a new point's face.
_SHAPE_DEFAULT, _POINT_DEFAULT = "#777777", "#ffffff"
# An outline in the colour of the patch under it could not be seen without this.
_SHADE = "#00000050"


def set_details(layer: Any, detail: str, texts: Mapping[int, str]) -> None:
    """Set the "name" or the "reference" of some of a layer's ROIs, by row or by label."""
    if isinstance(layer, Labels):
        details = dict(layer.metadata.get(LABEL_DETAILS, {}))
        details |= {value: details.get(value, {}) | {detail: text} for value, text in texts.items()}
        layer.metadata = layer.metadata | {LABEL_DETAILS: details}
        return
    rois = drawn_rois(layer)
    columns = {key: [getattr(roi, key) for roi in rois] for key in FEATURES}
    for row, text in texts.items():
        columns[detail][row] = text
    _write_columns(layer, _distinct(columns["name"], texts if detail == "name" else ()), columns["reference"])


def tell_apart(layer: Any, colours_in_use: Collection[str]) -> None:
    """Give new shapes or points a colour and a name of their own.

    napari gives them all one colour, and copies the features of the last one selected.
    """
    rois = drawn_rois(layer)
    is_shapes = isinstance(layer, Shapes)
    attribute, default = ("edge_color", _SHAPE_DEFAULT) if is_shapes else ("face_color", _POINT_DEFAULT)
    is_ours, written = FEATURES["name"] in layer.features, feature_texts(layer, FEATURES["name"])
    names, references = [roi.name for roi in rois], [roi.reference for roi in rois]
    used = [*colours_in_use]
    colours = np.array(getattr(layer, attribute))
    renamed = recoloured = False
    for row, roi in enumerate(rois):
        is_new = is_ours and (row not in written or roi.name in names[:row])
        if is_new:
            names[row] = next(
                name
                for n in count(row + 1)
                if (name := f"{layer.name} {n}") not in names[:row] + names[row + 1 :]
            )
            references[row], renamed = "", True
        is_plain = roi.colour == default and (is_new or not is_ours)
        if is_plain or (is_new and roi.colour in [each.colour for each in rois[:row]]):
            used.append(min(PALETTE, key=[*used, *(each.colour for each in rois)].count))
            colours[row], recoloured = transform_color(used[-1])[0], True
    if recoloured and getattr(layer, f"{attribute}_mode") == "direct":
        setattr(layer, attribute, colours)
    # Names are fixed from now on, unless the user keeps their own.
    if renamed or (recoloured and "name" not in layer.features):
        _write_columns(layer, _distinct(names), references)


def new_shapes(viewer: Any, image: Any, name: str = "ROI") -> Any:
    """Add an empty Shapes layer, in the pixels of `image` if there is one, whose ROIs hold for every band."""
    side = 400 if image is None else max(image.data.shape[-2:])
    look = {"face_color": "transparent", "edge_width": max(side / 300, 0.5), "opacity": 1}
    return viewer.add_shapes(ndim=2, name=name, **look, **_over(image))


def start_drawing(viewer: Any, layer: Any, mode: str) -> None:
    """Ready a layer for the mouse. napari draws only in 2D, and its grid would put it off the image."""
    viewer.dims.ndisplay = 2
    viewer.canvas.grid.enabled = False
    viewer.layers.move(viewer.layers.index(layer), len(viewer.layers))
    viewer.layers.selection.active = layer
    layer.visible, layer.mode = True, mode


def raise_rois(viewer: Any) -> None:
    """Bring the ROIs that are on show above the images, since a new one hides them."""
    layers = viewer.layers
    shown = [
        at for at, each in enumerate(layers) if each.visible and isinstance(each, Shapes | Points | Labels)
    ]
    layers.move_multiple(shown, len(layers))


def add_rois(viewer: Any, image: Any, rois: Sequence[ROI], name: str) -> None:
    """Add ROIs that are in the pixels of `image`: a layer for the shapes, the points and the masks."""
    paintings = list(paint_masks([roi for roi in rois if roi.kind == "mask"], image.data.shape[-2:]))
    if shapes := [roi for roi in rois if roi.kind not in ("point", "mask")]:
        layer = new_shapes(viewer, image, name)
        layer.add(
            [roi.vertices for roi in shapes],
            shape_type=[roi.kind for roi in shapes],
            edge_color=_colours(shapes),
            face_color=_SHADE,
        )
        _describe(layer, shapes)
    if points := [roi for roi in rois if roi.kind == "point"]:
        places = [roi.vertices[0] for roi in points]
        _describe(viewer.add_points(places, name=name, face_color=_colours(points), **_over(image)), points)
    for labels, grid, placed in paintings:
        details = {n: {"name": roi.name, "reference": roi.reference} for n, roi in enumerate(placed, start=1)}
        colormap = CyclicLabelColormap(colors=transform_color(["transparent", *_colours(placed), *PALETTE]))
        look = {"name": name, "colormap": colormap, "metadata": {LABEL_DETAILS: details}}
        viewer.add_labels(labels, **look, **placement(image, grid=grid))


def _over(image: Any) -> dict[str, Any]:
    return {} if image is None else placement(image)


def _colours(rois: Iterable[ROI]) -> list[str]:
    return [roi.colour or PALETTE[index % len(PALETTE)] for index, roi in enumerate(rois)]


def _describe(layer: Any, rois: Sequence[ROI]) -> None:
    names = [roi.name or f"{layer.name} {row + 1}" for row, roi in enumerate(rois)]
    _write_columns(layer, _distinct(names), [roi.reference for roi in rois])


def _distinct(names: Sequence[str], yielding: Collection[int] = ()) -> list[str]:
    """Number repeated names, since a repeat is how a new shape is known. Rows in `yielding` give way."""
    result: dict[int, str] = {}
    for row in sorted(range(len(names)), key=lambda row: row in yielding):
        options = (names[row] if n == 1 else f"{names[row]} ({n})" for n in count(1))
        result[row] = next(option for option in options if option not in result.values())
    return [result[row] for row in range(len(names))]


def _write_columns(layer: Any, names: Sequence[str], references: Sequence[str]) -> None:
    columns = {FEATURES["name"]: names, FEATURES["reference"]: references}
    defaults = layer.feature_defaults.assign(**dict.fromkeys(columns, ""))
    layer.features = layer.features.assign(**columns)
    layer.feature_defaults = defaults
