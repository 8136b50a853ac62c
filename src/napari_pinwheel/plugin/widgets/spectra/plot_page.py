"""The first tab: the plot, the table and their controls."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QVBoxLayout,
    QWidget,
)

from ....analysis.comparison import SCALINGS
from ....analysis.tables import scaling_advice, summarise
from ...rois.editing import CHART_PROMPT, new_shapes, start_drawing
from ..common import Message, Panel, ask_where_to_save
from .chart import ChartTool
from .legend import Legend
from .plot import SpectraPlot
from .references import References
from .saving import CSV, FIGURES, ROI_FILES, Files
from .session import Session
from .table import ScoreTable

_MAX_NOTES = 2


class PlotPage(Panel):
    """Owns the session that the other tabs share.

    Attributes:
        commands: Every menu entry, by its text.
        summary: The scores over all pairs, and what to do next.
    """

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.session = session = Session(self.viewer, self.message)
        self.references = references = References(session, self.job)
        self.files = files = Files(session, self.job, references)
        self._chart = ChartTool(session, self.job, references)
        self._shapes: Any = None
        self.plot = SpectraPlot(session)
        self.legend = Legend(session, self.plot)
        self.table = ScoreTable(session, self.plot)
        self.summary = Message()
        self.commands: dict[str, Any] = {}

        self.draw_button = _button(
            "Draw ROI", "Drag a rectangle. Any Shapes, Points or Labels layer works too.", self._draw
        )
        self.chart_button = _button(
            "Chart", f"Place a ColorChecker's 24 ROIs. {CHART_PROMPT}", self._chart.start
        )
        self.show_all_button = _button("Show all", "Clear the table's selection", self.table.clearSelection)
        self.references_button = self._menu(
            "References",
            {
                "Load files...": self._ask_for_references,
                "Load files in percent...": lambda: self._ask_for_references(percent=True),
                "Load files with their dark and white columns...": lambda: self._ask_for_references(
                    auxiliary=True
                ),
                "Built-in ColorChecker": references.load_colorchecker,
                "Remove all references": references.clear,
            },
        )
        self.pair_button = self._menu(
            "Pair",
            {
                "By name": lambda: references.pair("name"),
                "In order, from the first ROI's reference": lambda: references.pair("order"),
                "By best match": lambda: references.pair("match"),
                "Unpair all": references.unpair,
            },
        )
        self.file_button = self._menu(
            "File",
            {
                "Save spectra...": self._saver("spectra.csv", CSV, files.save_spectra),
                "Save table...": self._saver("scores.csv", CSV, files.save_scores),
                "Save figure...": self._saver("spectra.pdf", FIGURES, self._save_figure),
                "Save ROIs...": self._saver("rois.json", ROI_FILES, files.save_rois),
                "Load ROIs...": self._ask_for_rois,
            },
        )
        self.scaling = QComboBox()
        self.scaling.addItems(SCALINGS.values())
        self.scaling.setToolTip("How measured curves are brought to their references' level")
        self.scaling.currentIndexChanged.connect(lambda index: session.set_scaling(list(SCALINGS)[index]))
        self.table.picked.connect(self._pick)
        session.settled.connect(self._refresh)
        self._lay_out()
        self.show_all_button.hide()
        session.flush()

    def _lay_out(self) -> None:
        buttons, options, content = QHBoxLayout(), QHBoxLayout(), QWidget()
        for button in (self.draw_button, self.chart_button, self.references_button, self.file_button):
            buttons.addWidget(button)
        for widget in (QLabel("Scaling"), self.scaling, self.pair_button, self.show_all_button):
            options.addWidget(widget, stretch=int(widget is self.scaling))
        layout = QVBoxLayout(content)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addLayout(buttons)
        layout.addWidget(self.legend)
        layout.addWidget(self.plot, stretch=5)
        layout.addWidget(self.plot.residuals)
        layout.addLayout(options)
        layout.addWidget(self.table, stretch=3)
        layout.addWidget(self.summary)
        self.scroll_area.setWidget(content)

    def _refresh(self) -> None:
        session = self.session
        comparisons = [curve.comparison for curve in session.curves]
        has_cube = session.cubes.main is not None
        for control in (self.draw_button, self.chart_button, self.commands["Load ROIs..."]):
            control.setEnabled(has_cube)
        for text, action in self.commands.items():
            if text.startswith("Save"):
                action.setEnabled(bool(comparisons))
        self.pair_button.setEnabled(bool(comparisons and session.references))
        self.commands["Remove all references"].setEnabled(bool(session.references))
        if not has_cube:
            self.summary.say(
                *session.cubes.notes[:_MAX_NOTES] or ["Open a cube, or reconstruct one, to see its spectra."]
            )
        elif not session.cubes.plotted:
            self.summary.say("Tick a cube above the plot.")
        elif not comparisons:
            hints = [f"Show the layer {name} to plot its ROIs." for name in session.tracker.hidden[:1]]
            self.summary.say(
                "Move the mouse over the cube, or press Draw ROI.", *session.tracker.notes, *hints
            )
        elif not all(curve.measurement.exact for curve in session.curves):
            # As many lines as before, so that the plot keeps its size.
            self.summary.say("Measuring..." + "\n" * self.summary.text().count("\n"))
        else:
            notes = dict.fromkeys([*session.tracker.notes, *(note for c in comparisons for note in c.notes)])
            self.summary.say(*summarise(comparisons), scaling_advice(comparisons), *list(notes)[:_MAX_NOTES])

    def _pick(self, slots: set[Any]) -> None:
        self.plot.pick(slots)
        self.show_all_button.setVisible(bool(slots))

    def _draw(self) -> None:
        if self._shapes is None or self._shapes not in self.viewer.layers:
            main = self.session.cubes.main
            self._shapes = new_shapes(self.viewer, main and main.layer)
        start_drawing(self.viewer, self._shapes, "add_rectangle")
        self.message.say("Drag on the image. To move an ROI, use the layer's Select tool (S).")

    def _ask_for_references(self, **options: bool) -> None:
        names, _ = QFileDialog.getOpenFileNames(self, "Load reference spectra")
        if names:
            self.references.load([Path(name) for name in names], **options)

    def _ask_for_rois(self) -> None:
        name, _ = QFileDialog.getOpenFileName(self, "Load ROIs", "", ROI_FILES)
        if name:
            self.files.load_rois(Path(name))

    def _save_figure(self, path: Path) -> None:
        self.files.save_figure(path, self.table.picked_slots, spread=self.legend.spread.isChecked())

    def _saver(self, name: str, filters: str, save: Callable[[Path], None]) -> Callable[[], None]:
        def ask_and_save() -> None:
            if (path := ask_where_to_save(self, name, filters)) is not None:
                save(path)

        return ask_and_save

    def _menu(self, title: str, entries: dict[str, Callable[[], None]]) -> QPushButton:
        button = QPushButton(title)
        menu = QMenu(button)
        for text, action in entries.items():
            self.commands[text] = menu.addAction(text)
            self.commands[text].triggered.connect(lambda _=False, action=action: action())
        button.setMenu(menu)
        return button


def _button(text: str, tip: str, action: Callable[[], None]) -> QPushButton:
    button = QPushButton(text)
    button.setToolTip(tip)
    button.clicked.connect(lambda: action())
    return button
