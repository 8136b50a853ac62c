"""The tab that maps the spectral angle."""

from typing import Any

import numpy as np

from ....analysis.angles import angle_map
from .session import Session
from .tool_page import TargetPicker, ToolPage

SHOWN_DEGREES = 30


class AnglePage(ToolPage):
    def __init__(self, session: Session) -> None:
        purpose = "Find a material: map each pixel's spectral angle to an ROI or a reference."
        super().__init__(session, purpose, "Map the angle")
        self.cube = self.add_cube_picker()
        self.target = self.add_picker(
            "To", TargetPicker(session, "ROI", "Reference", none="Choose an ROI or a reference")
        )

    def prepare(self) -> tuple[Any, Any]:
        source = self.session.cubes.source_of(self.cube.value)
        target = self.target.target_in(source)

        def done(degrees: np.ndarray) -> None:
            look = {"colormap": "gray_r", "contrast_limits": (0, SHOWN_DEGREES)}
            self.add_map(degrees, source, f"angle to {target.name} (degrees)", **look)
            self.message.say(f"Bright pixels match. Black ones are {SHOWN_DEGREES}° away or more.")

        return lambda progress: np.degrees(angle_map(source.cube, target, progress=progress)), done
