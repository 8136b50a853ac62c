"""The tab that scores one cube against another."""

from typing import Any

import numpy as np

from ....analysis.metrics import CubeComparison, compare_cubes
from ....analysis.styles import PALETTE
from ....core import PinwheelError
from ...layers import is_cube
from ..common import LayerPicker, Picker, ThemedPlot
from .session import Session
from .tool_page import CurvesPage
from .traces import line_pen

SCORES = ("PSNR (dB)", "SSIM", "SAM (degrees)")
# A truth that reaches this share of the peak gains under 1 dB from the rest.
NEARLY_FULL = 0.9


class ComparePage(CurvesPage):
    def __init__(self, session: Session) -> None:
        purpose = "Score a cube against the truth, overall and band by band, and map the error."
        super().__init__(session, purpose, "Compare")
        self.cube = self.add_cube_picker()
        self.truth = self.add_picker("Truth", LayerPicker(self.viewer, is_cube, none="Choose a cube"))
        self.score = self.add_picker("Plot", Picker(SCORES), needed=False)
        self.plot = ThemedPlot(self.viewer, y_label=SCORES[0])
        self.plot.setMinimumHeight(220)
        self.form.addRow(self.plot)
        self.add_save_button("band scores.csv", self.cube, self.truth)
        self.score.changed.connect(self.draw)
        self.plot.theme_changed.connect(self.draw)

    def prepare(self) -> tuple[Any, Any]:
        source, truth = map(self.session.cubes.source_of, (self.cube.value, self.truth.value))
        if source.layer is truth.layer:
            raise PinwheelError("The cube and the truth are the same layer. Choose two.")

        def done(result: CubeComparison) -> None:
            scores = result.band_psnr, result.band_ssim, np.degrees(result.band_sam)
            self.show_columns({"wavelength_nm": result.wavelengths, **dict(zip(SCORES, scores, strict=True))})
            self.add_map(result.error_map, source, f"{source.cube.name} RMS error", colormap="inferno")
            self.message.say(repr(result), _peak_note(result))

        return lambda progress: compare_cubes(source.cube, truth.cube, progress=progress), done

    def draw(self) -> None:
        self.plot.clear()
        self.plot.set_labels("Wavelength (nm)", self.score.value)
        if self.columns:
            values = self.columns[self.score.value]
            pen = line_pen(self.plot.readable(PALETTE[1]))
            known = np.where(np.isfinite(values), values, np.nan)
            self.plot.plot(self.columns["wavelength_nm"], known, pen=pen, antialias=True, connect="finite")


def _peak_note(result: CubeComparison) -> str:
    share = result.truth_peak / result.peak
    if share > NEARLY_FULL:
        return ""
    on_own_peak = (
        f" With its own maximum as the peak, the PSNR is {result.psnr_on_truth_peak:.2f} dB." if share else ""
    )
    return f"The truth reaches only {100 * share:.3g}% of the peak, so PSNR and SSIM flatter.{on_own_peak}"
