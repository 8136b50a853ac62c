"""The tab that converts a cube to reflectance."""

from typing import Any

from qtpy.QtWidgets import QDoubleSpinBox

from ....analysis.reflectance import to_reflectance
from ....core import Cube
from ...layers import placement, show
from ...rois.editing import raise_rois
from ...rois.tracking import Tracked
from .session import Session
from .tool_page import TargetPicker, ToolPage


class ReflectancePage(ToolPage):
    def __init__(self, session: Session) -> None:
        purpose = "Divide out the light, using a white ROI in the scene or a cube of a white target."
        super().__init__(session, purpose, "Convert to reflectance")
        self.cube = self.add_cube_picker()
        self.white = self.add_picker(
            "White", TargetPicker(session, "ROI", "Cube", none="Choose an ROI or a cube")
        )
        self.known = self.add_picker(
            "Its reflectance", TargetPicker(session, "Reference", none="The same in every band"), needed=False
        )
        self.level = QDoubleSpinBox()
        self.level.setDecimals(3)
        self.level.setRange(0.001, 1)
        self.level.setSingleStep(0.01)
        self.level.setValue(1)
        self.form.addRow("", self.level)
        self.dark = self.add_picker("Dark", TargetPicker(session, "Cube", "ROI", none="None"), needed=False)
        self._is_level_by_hand = False
        self.known.activated.connect(self._note_level_choice)
        self.level.valueChanged.connect(self._note_level_choice)
        self.white.changed.connect(self._follow_white)
        session.settled.connect(self._follow_white)
        self.known.changed.connect(lambda: self.level.setVisible(self.known.value is None))

    def prepare(self) -> tuple[Any, Any]:
        source = self.session.cubes.source_of(self.cube.value)
        white, dark = self.white.target_in(source), self.dark.target_in(source)
        known = self.known.target or self.level.value()

        def done(cube: Cube) -> None:
            layer = show(cube, self.viewer, **placement(source.layer, 3))
            raise_rois(self.viewer)
            self.message.say(f"Added {layer.name}.", *cube.notes[len(source.cube.notes) :])

        return lambda progress: to_reflectance(
            source.cube, white, dark, white_reflectance=known, progress=progress
        ), done

    def _note_level_choice(self) -> None:
        self._is_level_by_hand = self.known.value is None

    def _follow_white(self) -> None:
        """An ROI that is paired brings its reference, unless the user has set the reflectance."""
        white = self.white.target
        paired = f"Reference: {white.roi.reference}" if isinstance(white, Tracked) else None
        wanted = paired if paired in self.known.choices else None
        if wanted != self.known.value and not (self.known.is_by_hand or self._is_level_by_hand):
            self.known.choose(wanted, by_hand=False)
