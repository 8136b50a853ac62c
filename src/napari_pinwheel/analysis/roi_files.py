"""ROIs, with their names and the references that they are paired with, as JSON."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..core import Cube, PinwheelError, Spectrum
from ..io.files import PathLike, atomic_path, reading, require_loadable
from .layer_rois import capture_grid
from .regions import ROI

FORMAT = "pinwheel-rois"
VERSION = 1
_TEXTS = ("name", "colour", "reference")


def write_rois(
    path: PathLike, rois: Iterable[ROI], references: Iterable[Spectrum] = (), *, cube: Cube | None = None
) -> None:
    """Save ROIs, and a copy of each of `references` that one of them is paired with.

    With the `cube` whose pixels they are in, `read_rois` can move them to another cube of its capture.
    """
    rois = list(rois)
    paired = {roi.reference for roi in rois}
    document = {
        "format": FORMAT,
        "version": VERSION,
        "rois": [_roi_record(roi) for roi in rois],
        "references": [_reference_record(each) for each in references if each.name in paired],
    }
    if cube is not None:
        document["to_capture"] = capture_grid(cube)[:2].tolist()
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(document, ensure_ascii=False) + "\n", encoding="utf-8")


def read_rois(path: PathLike, *, cube: Cube | None = None) -> tuple[list[ROI], list[Spectrum]]:
    """Return the ROIs and the references that `write_rois` saved.

    ROIs that were saved with their cube are moved to the pixels of `cube`, which may be binned otherwise
    or cover another region of the capture.
    """
    with reading(path) as source:
        require_loadable(source.stat().st_size)
        document = json.loads(source.read_bytes())
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise PinwheelError("It is not a file of Pinwheel's ROIs. Choose one that was saved as such.")
        if document["version"] > VERSION:
            raise PinwheelError("A later release of Pinwheel wrote it. Upgrade napari-pinwheel.")
        records = document["rois"]
        require_loadable(sum(sum(record["mask"]["runs"]) for record in records if "mask" in record))
        references = [
            Spectrum(each["values"], each["wavelengths"], name=str(each["name"]), unit=str(each["unit"]))
            for each in document["references"]
        ]
        rois = [_roi(record) for record in records]
        if cube is not None and "to_capture" in document:
            matrix = np.linalg.solve(capture_grid(cube), [*document["to_capture"], (0, 0, 1)])
            rois = [roi.transformed(matrix) for roi in rois]
        return rois, references


def _roi_record(roi: ROI) -> dict[str, Any]:
    record = {"kind": roi.kind, "vertices": roi.vertices.tolist()} | {k: getattr(roi, k) for k in _TEXTS}
    if roi.mask is not None:
        # The lengths of alternate runs of false and true, row after row.
        changes = np.flatnonzero(np.diff(roi.mask.ravel(), prepend=False))
        runs = np.diff(changes, prepend=0, append=roi.mask.size)
        record["mask"] = {"shape": roi.mask.shape, "runs": runs.tolist()}
    return record


def _roi(record: dict[str, Any]) -> ROI:
    mask = None
    if "mask" in record:
        runs = record["mask"]["runs"]
        mask = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(record["mask"]["shape"])
    return ROI(record["kind"], record["vertices"], mask=mask, **{key: str(record[key]) for key in _TEXTS})


def _reference_record(reference: Spectrum) -> dict[str, Any]:
    return {
        "name": reference.name,
        "unit": reference.unit,
        "wavelengths": reference.wavelengths.tolist(),
        "values": [value if np.isfinite(value) else None for value in reference.values.tolist()],
    }
