"""What the tabs of tools share."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from napari.layers import Labels
from qtpy.QtWidgets import QLabel, QPushButton

from ....analysis.tables import write_rows
from ....core import PinwheelError, Spectrum
from ...layers import is_cube, placement
from ...rois.editing import raise_rois
from ...rois.tracking import Tracked
from ..common import LayerPicker, Panel, Picker, ask_where_to_save
from .cubes import Source
from .saving import CSV
from .session import Session


class TargetPicker(Picker):
    """A choice among the session's "ROI", "Reference" and "Cube" things, as `kinds` allows."""

    def __init__(self, session: Session, *kinds: str, none: str) -> None:
        super().__init__(none=none)
        self._session, self._kinds = session, kinds
        self._targets: dict[str, Any] = {}
        session.tracker.changed.connect(self._relist)
        session.settled.connect(self._relist)
        self._relist()

    @property
    def target(self) -> Any:
        """The chosen Tracked, Spectrum or Source as it is now, or None."""
        return self._targets.get(self.value)

    def target_in(self, source: Source) -> Any:
        """Return what is chosen as an ROI in a cube's pixels, a Spectrum or a Cube."""
        target: Tracked | Spectrum | Source | None = self.target
        if isinstance(target, Tracked):
            return target.within(source.from_world)
        return target.cube if isinstance(target, Source) else target

    def _find_targets(self) -> dict[str, Any]:
        session = self._session
        named: dict[str, Iterable[tuple[str, Any]]] = {
            "ROI": ((tracked.roi.name, tracked) for tracked in session.tracker.rois),
            "Reference": session.references.items(),
            "Cube": ((source.cube.name, source) for source in session.cubes.sources),
        }
        targets: dict[str, Any] = {}
        for kind in self._kinds:
            for name, target in named[kind]:
                text = f"{kind}: {name}"
                targets[f"{text} ({len(targets) + 1})" if text in targets else text] = target
        return targets

    def _relist(self) -> None:
        before, self._targets = self._targets, self._find_targets()
        text = None if self._value is None else _text_now(self._value, before, self._targets)
        if (list(self._targets), text) == (self._listed, self._value):
            return
        if text is not None:
            self._picked, self._value = text if self.is_by_hand else None, text
        self._listed = list(self._targets)
        self._fill(text)


def _text_now(chosen: str, before: dict[str, Any], now: dict[str, Any]) -> str | None:
    """Return the text that a target has come to be listed under, or None if it is gone.

    napari's shapes have no identity, and their rows and names pass to others. So the unchanged ones are
    matched first, then the renamed, then the moved.
    """
    old, new = ({text: _marks(each) for text, each in targets.items()} for targets in (before, now))
    for key in (itemgetter(0, 1, 2), itemgetter(0, 1), itemgetter(0, 2)):
        for text, marks in list(old.items()):
            if match := next((each for each in new if key(new[each]) == key(marks)), None):
                if text == chosen:
                    return match
                del old[text], new[match]
    return None


def _marks(target: Tracked | Spectrum | Source) -> tuple[Any, Any, str]:
    """Return what a target is known by: its layer, its place in that, and its name."""
    if isinstance(target, Tracked):
        place = target.place if isinstance(target.layer, Labels) else target.roi.vertices.tobytes()
        return target.layer, place, target.roi.name
    return (target.layer, None, "") if isinstance(target, Source) else (None, target.name, target.name)


class ToolPage(Panel):
    """A sentence on what the tool does, its inputs, and a button that runs it as a job."""

    def __init__(self, session: Session, purpose: str, verb: str) -> None:
        super().__init__(session.viewer)
        self.session = session
        intro = QLabel(purpose)
        intro.setWordWrap(True)
        self.form.addRow(intro)
        self.run_button = QPushButton(verb)
        self.run_button.clicked.connect(self._run)
        self.footer.insertWidget(0, self.run_button)
        self._needed: list[Picker] = []
        self._following: set[Picker] = set()
        self.job.running_changed.connect(self._enable)
        session.cubes.changed.connect(self._follow_main)

    @abstractmethod
    def prepare(self) -> tuple[Callable[[Any], Any], Callable[[Any], object]]:
        """Return the work for the job, and what to do with its result."""

    def add_picker(self, label: str, picker: Any, *, needed: bool = True) -> Any:
        self.form.addRow(label, picker)
        if needed:
            self._needed.append(picker)
            picker.changed.connect(self._enable)
            self._enable()
        return picker

    def add_cube_picker(self) -> Any:
        return self.follow_main(self.add_picker("Cube", LayerPicker(self.viewer, is_cube)))

    def follow_main(self, picker: Picker) -> Picker:
        """Keep a picker on the plot's main cube, while it is out of sight and until the user chooses."""
        self._following.add(picker)
        picker.activated.connect(lambda: self._following.discard(picker))
        self._follow_main()
        return picker

    def add_map(self, image: Any, source: Source, name: str, **look: Any) -> None:
        self.viewer.add_image(image, name=name, rgb=False, **look, **placement(source.layer))
        raise_rois(self.viewer)

    def _follow_main(self) -> None:
        main = self.session.cubes.main
        for picker in self._following:
            if main is not None and main.layer in picker.choices and not self.isVisible():
                picker.choose(main.layer)

    def _enable(self) -> None:
        is_ready = all(picker.value is not None for picker in self._needed)
        self.run_button.setEnabled(is_ready and not self.job.running)

    def _run(self) -> None:
        self.session.flush()
        try:
            self.job.start(*self.prepare())
        except PinwheelError as error:
            self.message.fail(error)


class CurvesPage(ToolPage):
    """A tool whose result is `columns` of numbers, plotted for as long as its inputs stay chosen."""

    def add_save_button(self, name: str, *inputs: Picker) -> None:
        self.columns: dict[str, Any] = {}
        self._is_outdated = False
        self.save_button = QPushButton("Save the curves...")
        self.save_button.setEnabled(False)
        self.save_button.clicked.connect(lambda: self._save(name))
        self.form.addRow(self.save_button)
        for picker in inputs:
            picker.changed.connect(self._outdate)
        # An input may change while the job runs.
        self.job.succeeded.connect(self._clear_if_outdated)

    @abstractmethod
    def draw(self) -> None:
        """Plot `columns`, which may be empty."""

    def show_columns(self, columns: dict[str, Any]) -> None:
        self.columns = columns
        self.save_button.setEnabled(bool(columns))
        self.draw()

    def _run(self) -> None:
        self.session.flush()
        self.show_columns({})
        self._is_outdated = False
        super()._run()

    def _outdate(self) -> None:
        self._is_outdated = True
        self._clear_if_outdated()

    def _clear_if_outdated(self) -> None:
        if self._is_outdated and self.columns:
            self.show_columns({})
            self.message.say("The inputs have changed, so the curves were cleared.")

    def _save(self, name: str) -> None:
        if (path := ask_where_to_save(self, name, CSV)) is not None:
            header, rows = list(self.columns), list(zip(*self.columns.values(), strict=True))
            self.job.save(path, lambda _: write_rows(path, header, rows))
