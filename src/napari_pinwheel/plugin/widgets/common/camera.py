"""Choosing a camera: a PSF stack and a sensor's response."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from .... import io
from ....camera import BUILTIN_RESPONSES, Camera, builtin_response
from ....camera.calibration.files import read_camera, stored_responses
from ....core import MissingInputError, PSFStack
from ...band_axis import is_stack
from ...libraries import load_colour_tables
from ...sources import Sourced
from .panel import Panel, open_widget
from .pickers import ALL_FILES, Picker, choice_key
from .stack_picker import StackPicker


class ResponsePicker(Picker):
    """A built-in response or a file. With `none`, it starts on an entry of that text for no response."""

    def __init__(self, none: str | None = None) -> None:
        super().__init__(BUILTIN_RESPONSES, none=none, files=ALL_FILES)
        self.setToolTip("The spectral sensitivity of the sensor's channels.")

    def loader(self) -> Callable[[], Sourced]:
        """Return a function that loads what is chosen now, and can be called in a job."""
        source = self.value

        def load() -> Sourced:
            if source is None:
                return Sourced(None, "None")
            if isinstance(source, Path):
                return Sourced(io.read_response(source), f"pw.read_response({str(source)!r})")
            load_colour_tables()
            return Sourced(builtin_response(source), f"pw.builtin_response({source!r})")

        return load


class CameraPicker:
    """Adds the rows that describe a camera to a panel's form.

    No response is chosen at first, because the wrong sensor gives plausible but wrong spectra.
    A PSF layer whose metadata has a "response" (a built-in's name, or a Path) brings it along.
    """

    def __init__(self, panel: Panel) -> None:
        self.psf = StackPicker(panel.viewer, PSFStack)
        self.response = ResponsePicker(none="None (included in the PSF stack)")
        self._last: list[Camera] = []
        self._brought: str | Path | None = None
        self._own = self.chosen()
        self._borrowed: dict[str, Any] | None = None
        self.psf.add_to(panel.form, "PSF stack")
        panel.form.addRow("Response", self.response)
        panel.job.failed.connect(self.psf.ask_after)
        self.psf.changed.connect(self._follow_psf)
        self._follow_psf()

    def loader(self) -> Callable[[], Sourced]:
        """Return a function that builds the camera chosen now, and can be called in a job."""
        load_psf, load_response, last = self.psf.loader(), self.response.loader(), self._last

        def load() -> Sourced:
            psf, response = load_psf(), load_response()
            stored = stored_responses(psf.value)
            if response.value is None and not psf.value.includes_response and "response" not in stored:
                raise MissingInputError("Choose the sensor's response: this PSF stack does not include it.")
            camera = read_camera(psf.value, response.value)
            # The same object again lets reconstructions share their set-up.
            if not last or (last[0].record(), last[0].psf.provenance) != (
                camera.record(),
                camera.psf.provenance,
            ):
                last[:] = [camera]
            return Sourced(
                last[0], f"pw.{'read_camera' if stored else 'Camera'}({psf.code}, {response.code})"
            )

        return load

    def chosen(self) -> dict[str, Any]:
        """Return what is chosen now, for another widget's `borrow`."""
        typed = self.psf.wavelengths.text()
        return {"psf": choice_key(self.psf.value), "wavelengths": typed, "response": self.response.value}

    def borrow(self, chosen: dict[str, Any] | None) -> None:
        """Take another widget's camera, but for the parts that the user chose here. None gives it back."""
        if self.chosen() != self._borrowed:
            self._own = self.chosen()
        self._take(chosen or self._own)
        self._borrowed = chosen and self.chosen()

    def _take(self, chosen: dict[str, Any]) -> None:
        if self.psf.is_by_hand or (psf := self.psf.listed(chosen["psf"])) is None:
            return
        self.psf.choose(psf, by_hand=False)
        self.psf.type_wavelengths(chosen["wavelengths"])
        if not self.response.is_by_hand:
            self.response.choose(chosen["response"], by_hand=False)

    def _follow_psf(self) -> None:
        layer = self.psf.value
        is_layer = is_stack(layer)
        named = layer.metadata.get("response") if is_layer else None
        is_usable = isinstance(named, Path) or (isinstance(named, str) and named in BUILTIN_RESPONSES)
        brought = named if is_usable else None
        # A response that came with one PSF stack must not linger with the next.
        provenance = layer.metadata.get("pinwheel", {}).get("provenance", {}) if is_layer else {}
        has_own = is_layer and (layer.ndim == 4 or "camera" in provenance)
        if is_usable or self.response.value == self._brought or has_own:
            self.response.choose(brought, by_hand=False)
        self._brought = brought


def hand_over_psf(
    viewer: Any, layer: Any, widget: str = "Reconstruct", response: str | Path | None = None
) -> Any:
    """Open "Reconstruct" or "Simulate" with a PSF layer chosen, and a response if given. Return it."""
    panel = open_widget(viewer, widget)
    panel.camera.psf.choose(layer, by_hand=False)
    if response is not None:
        panel.camera.response.choose(response, by_hand=False)
    return panel
