"""The Reconstruct widget: captures in, a cube out."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .... import reconstruction
from ....analysis.rendering import has_true_colour, picture
from ....core import Cube, PinwheelError
from ....core.capture_names import BLURRED_WORD, CLEAR_WORD, scene_name
from ....core.progress import Progress
from ....io.layer_images import source_path
from ....io.stacks import protect_inputs, written_paths
from ...layers import LINEAR_GAMMA, SIMULATED_WITH, could_be_capture, show, show_picture
from ...libraries import load, load_colour_tables, load_torch, prepare_first_layer
from ...rois.editing import raise_rois
from ...sources import Sourced, layer_code, load_image
from ..common import ALL_FILES, CameraPicker, LayerPicker, Picker, RunPanel, choice_key
from ..common.run_panel import keywords
from .fields import CubePathEdit
from .many_frames import ManyFrames
from .options import MoreOptions
from .quick_look import QuickLook

# Takes the progress function. Returns the result, and the Python that gives it.
Call = Callable[[Progress], tuple[Any, str]]


class ReconstructWidget(RunPanel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Reconstruct")
        self.blurred = LayerPicker(
            self.viewer, could_be_capture, none="None", files=ALL_FILES, prefers=_looks_blurred
        )
        self.blurred.setToolTip("The capture through the DOE.")
        self.clear = LayerPicker(self.viewer, could_be_capture, none="None", files=ALL_FILES)
        self.clear.setToolTip("Optional: the same view without the DOE.")
        self.method = Picker(reconstruction.METHODS)
        self.output = CubePathEdit(
            "Optional: a file", "Stream the cube to this file, and open it from there."
        )

        self.form.addRow("Blurred image", self.blurred)
        self.form.addRow("Clear image", self.clear)
        self.camera = CameraPicker(self)
        self.form.addRow("Method", self.method)
        self.quick_look = QuickLook(self)
        self.form.addRow("Save to", self.output)
        self.options = MoreOptions(self)
        self.many = ManyFrames(self)
        self.add_run_rows(self.run, beside=self.quick_look.button)

        self.quick_look.draw_button.clicked.connect(self._draw)
        for button, run in ((self.quick_look.button, self.run_region), (self.many.button, self.run_batch)):
            button.clicked.connect(run)
            self.job.running_changed.connect(button.setDisabled)
        self._partner: Any = None
        # By key, the clear image that each blurred one was paired with, so that renaming parts no pair.
        self._pairs: dict[Any, Any] = {}
        self.blurred.changed.connect(self._follow_blurred)
        self.clear.changed.connect(self._follow_camera)
        self.clear.relisted.connect(self._pair_clear_image)
        self.viewer.layers.events.inserted.connect(self._follow_simulation, position="last")
        self._follow_blurred()

    def run(self) -> None:
        """Start the reconstruction of the whole frame."""
        self._start_frame(self._checked_output)

    def run_region(self) -> None:
        """Start a quick look at the drawn region."""
        self._start_frame(
            lambda: {"region": self.quick_look.region(self._image(), self.options.binning.value())}
        )

    def run_batch(self) -> None:
        """Start the batch that the Many frames form describes."""
        try:
            sources, chosen = _sources(self.many), self.many.chosen()
            keep = {"keep": self._camera_files()} if "force" in chosen else {}
            call = self._call("reconstruct_batch", sources, chosen | keep)
        except PinwheelError as error:
            self.refuse(error)
        else:
            self.job.start(call, self._show_report)

    def _checked_output(self) -> dict[str, Any]:
        if (path := self.output.checked()) is None:
            return {}
        protect_inputs(written_paths(path), self._camera_files())
        return {"output": str(path)}

    def _camera_files(self) -> list[str]:
        pickers = self.camera.psf, self.camera.response, self.options.clear_response
        return [str(picker.path) for picker in pickers if picker.path]

    def _start_frame(self, extras: Callable[[], dict[str, Any]]) -> None:
        try:
            sources, chosen = _sources(self), extras()
        except PinwheelError as error:
            self.refuse(error)
            return
        call, name = self._call("reconstruct", sources, chosen), _cube_name(sources, "region" in chosen)

        def work(progress: Progress) -> tuple[Cube, np.ndarray, str]:
            cube, code = call(progress)
            cube.name = name
            load(progress, load_colour_tables, prepare_first_layer, done=1)
            return cube, picture(cube), code

        self.job.start(work, partial(self._show_cube, self._image(), chosen))

    def _call(self, function: str, sources: dict[str, Any], extras: dict[str, Any]) -> Call:
        """Return the call that the controls describe now, which can be made in a job."""
        load_camera, load_clear_response = self.camera.loader(), self.options.clear_response.loader()
        options = {"method": self.method.value, **self.options.chosen(), **extras}
        images = {view: load_image(source) for view, source in sources.items()}
        simulated = _made_with(next(iter(sources.values()))).get("record")

        def call(progress: Progress) -> tuple[Any, str]:
            camera, sensor = load_camera(), load_clear_response()
            notes = _other_camera_notes(simulated, camera.value.record())
            if sensor.value is not None:
                code = f"{camera.code}.with_clear_response({sensor.code})"
                camera = Sourced(camera.value.with_clear_response(sensor.value), code)
            load(progress, load_torch)
            inputs = {view: image.value for view, image in images.items()}
            result = getattr(reconstruction, function)(camera.value, **inputs, **options, progress=progress)
            if isinstance(result, Cube):
                result.notes = (*notes, *result.notes)
            arguments = [camera.code, *(f"{view}={image.code}" for view, image in images.items())]
            return result, f"pw.{function}({', '.join([*arguments, *keywords(options)])})"

        return call

    def _show_cube(
        self, image: Any, extras: dict[str, Any], result: tuple[Cube, np.ndarray, str]
    ) -> Iterator[None]:
        (cube, pixels, call), layers = result, self.viewer.layers
        layer = show(cube, self.viewer, over=image, gamma=LINEAR_GAMMA)
        if "output" in extras:
            self.output.forget()
        self.message.say(f"Saved as {extras['output']}." if "output" in extras else "", *cube.notes)
        over = f", over={layer_code(image)}" if image in list(layers) else ""
        self.offer_python(f"cube = {call}", f"pw.show(cube, viewer{over})")
        yield
        if layer in layers:
            kind = "true colour" if has_true_colour(cube.wavelengths) else "false colour"
            colour = show_picture(self.viewer, layer, pixels, kind)
            yield
        if layer in layers and colour in layers:
            # The cube goes on top, or the slider would seem to do nothing.
            layers.move(layers.index(colour), layers.index(layer))
            raise_rois(self.viewer)
            layers.selection.active = layer

    def _show_report(self, result: tuple[Any, str]) -> None:
        report, call = result
        if report.failed:
            self.refuse(str(report))
        else:
            self.message.say(str(report))
        self.offer_python(f"print({call})")

    def _image(self) -> Any:
        """Return the layer whose frame the cube has, or None for a file."""
        source = self.clear.value if self.blurred.value is None else self.blurred.value
        return None if isinstance(source, Path) else source

    def _draw(self) -> None:
        self.quick_look.draw(self._image())

    def _follow_simulation(self, event: Any) -> None:
        layer, is_by_hand = event.value, self.blurred.is_by_hand or self.clear.is_by_hand
        if "clear" in _made_with(layer) and layer in self.blurred.layers and not is_by_hand:
            self.blurred.choose(layer, by_hand=False)

    def _follow_blurred(self) -> None:
        if clear := _made_with(self.blurred.value).get("clear"):
            self._pairs[choice_key(self.blurred.value)] = clear
        self._pair_clear_image()
        self._follow_camera()

    def _follow_camera(self) -> None:
        """A simulated capture brings its camera, since any other gives plausible but wrong spectra."""
        self.camera.borrow(_made_with(self._image()).get("choice"))

    def _pair_clear_image(self) -> None:
        """Keep "x clear" beside "x blurred", since fusing two different scenes gives nonsense."""
        blurred = self.blurred.value
        if self._partner not in self.clear.layers:
            self._partner = None
        if blurred is None:
            return
        paired = self.clear.listed(self._pairs.get(choice_key(blurred)))
        partner = _clear_partner(
            blurred, paired, [layer for layer in self.clear.layers if layer is not blurred]
        )
        self._pairs[choice_key(blurred)] = choice_key(partner)
        if partner is not self._partner:
            if self.clear.value is self._partner:
                self.clear.choose(partner, by_hand=False)
            self._partner = partner


def _sources(form: ReconstructWidget | ManyFrames) -> dict[str, Any]:
    chosen = {"blurred": form.blurred.value, "clear": form.clear.value}
    sources = {view: source for view, source in chosen.items() if source is not None}
    if not sources:
        raise PinwheelError("Choose a blurred image, a clear image or both.")
    if chosen["blurred"] == chosen["clear"]:
        raise PinwheelError("The blurred and the clear image are the same. Set one of them to None.")
    return sources


def _clear_partner(blurred: Any, paired: Any, layers: list[Any]) -> Any:
    """Return the layer already `paired`, or else one named alike. The same folder comes first."""
    matches = [] if paired is None else [paired]
    matches += [layer for layer in layers if _are_pair(blurred.name, layer.name)]
    if path := _file_of(blurred):
        beside = {layer: file for layer in layers if (file := _file_of(layer)) and file.parent == path.parent}
        # napari numbers a name that is taken, so the files' names count too.
        matches += [layer for layer, file in beside.items() if _are_pair(path.stem, file.stem)]
        matches.sort(key=lambda layer: layer not in beside)
    return next(iter(matches), None)


def _are_pair(blurred: str, clear: str) -> bool:
    return blurred != clear and BLURRED_WORD.sub("*", blurred) == CLEAR_WORD.sub("*", clear)


def _file_of(source: Any) -> Path | None:
    path = source if isinstance(source, Path) else source_path(source)
    return Path(path).absolute() if path else None


def _made_with(source: Any) -> dict[str, Any]:
    return getattr(source, "metadata", {}).get(SIMULATED_WITH, {})


def _other_camera_notes(simulated: dict[str, Any] | None, used: dict[str, Any]) -> tuple[str, ...]:
    if simulated is None or simulated["fingerprint"] == used["fingerprint"]:
        return ()
    parts = " and ".join(repr(name) for name in (simulated["psf"], simulated["response"]) if name)
    return (f"This is not the camera that simulated the capture, which had {parts} as they were then.",)


def _looks_blurred(layer: Any) -> bool:
    is_photograph = layer.rgb or layer.source.path is not None
    return bool(BLURRED_WORD.search(layer.name)) or (is_photograph and not CLEAR_WORD.search(layer.name))


def _cube_name(sources: dict[str, Any], is_region: bool) -> str:
    mode = "fusion" if len(sources) == 2 else "blur-only" if "blurred" in sources else "clear-only"
    first = next(iter(sources.values()))
    scene = scene_name(first.stem if isinstance(first, Path) else first.name)
    return f"{mode} {'quick look' if is_region else 'cube'} {scene}".strip()
