"""The ROIs that napari's Shapes, Points and Labels layers hold, read without importing napari."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core import Cube, PinwheelError
from .regions import ROI, label_image, label_roi, label_windows

# The key of a Labels layer's metadata that holds {label: {"name": ..., "reference": ...}}.
LABEL_DETAILS = "pinwheel_rois"
# The features of a Shapes or Points layer that hold the same. A feature "name" is read too.
FEATURES = {"name": "roi_name", "reference": "roi_reference"}


def rois_of_layer(layer: Any, image: Any = None) -> list[ROI]:
    """Return a layer's ROIs in the pixels of the layer `image`, or else in world coordinates.

    The band axis of a 3-D layer is dropped, so an ROI drawn on one band holds for all.
    """
    if hasattr(layer, "selected_label"):
        labels = label_image(layer.data[0] if layer.multiscale else layer.data)
        rois = [
            described_label(layer, v, label_roi(labels, v, window)) for v, window in label_windows(labels)
        ]
    else:
        rois = drawn_rois(layer)
    matrix = to_world(layer) if image is None else from_world(image) @ to_world(layer, image.units)
    return [roi.transformed(matrix) for roi in rois]


def drawn_rois(layer: Any) -> list[ROI]:
    """Return the ROIs of a Shapes or Points layer, in the layer's own coordinates."""
    if hasattr(layer, "shape_type"):
        kinds, colours = layer.shape_type, layer.edge_color
    elif hasattr(layer, "symbol"):
        kinds, colours = ["point"] * len(layer.data), layer.face_color
    else:
        raise PinwheelError(f"Layer {layer.name!r} holds no ROIs. Use a Shapes, Points or Labels layer.")
    names = feature_texts(layer, "name") | feature_texts(layer, FEATURES["name"])
    references = feature_texts(layer, FEATURES["reference"])
    # napari keeps a point at NaN, which becomes one that is off the image.
    return [
        ROI(
            kind,
            np.where(np.isfinite(vertices), vertices, -1e9)[..., -2:],
            name=names.get(index, f"{layer.name} {index + 1}"),
            colour=hex_colour(colour),
            reference=references.get(index, ""),
        )
        # While a shape is being added, napari's lists briefly differ in length.
        for index, (kind, vertices, colour) in enumerate(zip(kinds, layer.data, colours, strict=False))
    ]


def described_label(layer: Any, value: int, roi: ROI) -> ROI:
    """Return a label's ROI with the name, pairing and colour that its layer gives it."""
    details = layer.metadata.get(LABEL_DETAILS, {}).get(value, {})
    return replace(
        roi,
        name=details.get("name") or f"{layer.name} {value}",
        reference=details.get("reference", ""),
        colour=hex_colour(np.ravel(layer.colormap.map(value))),
    )


def feature_texts(layer: Any, key: str) -> dict[int, str]:
    """Return the filled entries of a feature, by row. napari reads a CSV's "101" back as a number."""
    column = layer.features[key].tolist() if key in layer.features else []
    texts = (
        f"{each:.15g}" if isinstance(each, int | float) and math.isfinite(each) else each for each in column
    )
    return {index: text for index, text in enumerate(texts) if text and isinstance(text, str)}


def hex_colour(rgba: Iterable[float]) -> str:
    return "#{:02x}{:02x}{:02x}".format(*(round(255 * float(part)) for part in rgba))


def to_world(layer: Any, units: Sequence[Any] | None = None, axes: Sequence[int] = (-2, -1)) -> np.ndarray:
    """Return the 3 x 3 matrix from a layer's rows and columns, which are its `axes`, to the world's.

    The world is measured in `units` where the layer's own convert to them, as napari draws it.
    """
    plane = list(axes)
    points = np.zeros(layer.ndim), *np.eye(layer.ndim)[plane]
    origin, down, across = (np.array(layer.data_to_world(point))[plane] for point in points)
    matrix = np.vstack([np.column_stack([down - origin, across - origin, origin]), (0, 0, 1)])
    for row, axis, unit in zip(matrix, plane, (units or ())[-2:], strict=False):
        if (own := layer.units[axis]) != unit and own.is_compatible_with(unit):
            row *= (1 * own).m_as(unit)
    return matrix


def from_world(layer: Any, units: Sequence[Any] | None = None) -> np.ndarray:
    return np.linalg.inv(to_world(layer, units))


def binned_grid(binning: int, corner: Sequence[int] = (0, 0)) -> np.ndarray:
    """Return the 3 x 3 matrix to a capture's pixels from binned ones, counted from their `corner`."""
    matrix = np.diag([binning, binning, 1.0])
    matrix[:2, 2] = binning * np.asarray(corner) + (binning - 1) / 2
    return matrix


def capture_grid(cube: Cube) -> np.ndarray:
    """Return where a cube lies on its capture, which a binned one or a region's records."""
    made = cube.provenance if "residual_over_noise" in cube.provenance else {}
    return binned_grid(made.get("binning", 1), [start for start, _ in made.get("region", [(0, 0)] * 2)])
