"""The sample beside the steps, as it is after the selected one."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QStackedWidget, QWidget

from dispatcher_gui.app.window.connector_info import title_of
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.samples.results import ARRIVAL, Sample
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.ui.steps.forms.layouts import in_form_words, titles_in
from dispatcher_gui.ui.steps.step_list import StepList
from dispatcher_gui.ui.steps.views.base import SampleView
from dispatcher_gui.ui.steps.views.parts import PartsTable
from dispatcher_gui.ui.steps.views.registry import VIEWS
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import (
    MessageLabel,
    button,
    clipped,
    label,
    progress_bar,
    tool_tip,
)
from dispatcher_gui.ui.widgets.layouts import column, framed, row, split
from dispatcher_gui.ui.widgets.picker import pick

_PROGRESS_INTERVAL = 400
"""Milliseconds. Work that takes less shows no progress."""
_NO_SAMPLE = "No file has come from the source yet. With a sample, you see what each step makes of it."
_MOST_FIELDS, _LONGEST_PROBLEM = 12, 400


class SamplePane(QWidget):
    """The pane with the sample's name, its parts or fields, a view of it, and the progress of the steps."""

    def __init__(self, steps: StepList) -> None:
        super().__init__()
        self._steps, self._session = steps, steps.context.sample
        self._shown: Sample | None = None
        self._views: dict[str, SampleView] = {}
        self._title, self._caption = label("", "strong", wrap=True), label("", "muted", wrap=True)
        self._problem, self._fields = MessageLabel("alarm"), MessageLabel("note")
        self._parts, self._stack = PartsTable(), QStackedWidget()
        self._parts.chosen.connect(self._show_file)
        self._stack.addWidget(self._make_empty_page())
        self._choose = button("Another sample…", self._pick)
        heading = column(self._title, self._caption, gap=1)
        head = row(heading, self._make_progress(), self._choose, grow=heading)
        body = split("", (self._parts, 170), (self._stack, 300), down=True, gap=8)
        self.setLayout(column(head, self._fields, body, self._problem, margin=12, grow=body))
        self._session.changed.connect(self._update)
        # After the selected card's form has been painted, since making both at once is a noticeable pause.
        steps.changed.connect(background.debounced(self, 20, self._update))
        self._session.watch(self)
        self._update()

    def _make_empty_page(self) -> QWidget:
        self._hint = label("", "muted", wrap=True)
        self._hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        choose = button("Choose a sample…", self._pick, "file")
        fetch = button("Take one from the source", lambda: self._session.choose(None))
        self._offers = framed(row(None, choose, fetch, None))
        return framed(column(None, self._hint, self._offers, None, gap=14))

    def _make_progress(self) -> QWidget:
        self._bar = progress_bar(width=90)
        self._progress = framed(row(self._bar, button("Cancel", self._session.cancel)))
        self._progress.hide()
        self._resume = button("Go on", self._session.resume)
        self._timer = QTimer(self, interval=_PROGRESS_INTERVAL)
        self._timer.timeout.connect(self._show_progress)
        return framed(row(self._progress, self._resume))

    def _pick(self) -> None:
        pick(self, "Choose a sample", self._session.choose)

    def _show_progress(self) -> None:
        if not self._session.is_busy:
            return self._update()
        (done, total), trial = self._session.progress, self._session.running
        self._bar.setRange(0, total)
        self._bar.setValue(done)
        self._progress.show()
        self._choose.hide()
        doing = "Reading the file"
        if trial and trial.position != ARRIVAL:
            doing = f"Step {trial.position + 1}: {title_of('steps', self._steps.type_at(trial.position))}"
        return self._caption.setText(
            f"{doing}, {done:,} of {counted(total, 'part')}…" if total else f"{doing}…"
        )

    def _update(self) -> None:
        session = self._session
        if not session.is_busy:
            self._timer.stop()
            self._progress.hide()
        elif not self._timer.isActive():
            self._timer.start()
        sample = session.latest(self._steps.selected)
        if session.is_busy and session.packet and self._shown and not session.after(self._steps.selected):
            sample = self._shown  # It stays until the new result comes, so that the view doesn't flicker.
        self._resume.setVisible(session.is_cancelled)
        self._choose.setVisible(bool(session.packet) and self._progress.isHidden())
        self._title.setText(session.packet.name if session.packet else "Sample")
        self._problem.show_text(self._problem_with(sample))
        if self._progress.isHidden():
            self._caption.setText(self._caption_for(sample))
        # Once they show, the buttons stay while the source is looked at again, or a click on them would be lost.
        may_offer = not (session.is_busy and self._offers.isHidden()) and self.isVisible()
        self._offers.setVisible(may_offer and not session.packet)
        self._hint.setText("" if self._offers.isHidden() else _NO_SAMPLE)
        if sample is not self._shown or sample is None:
            self._show(sample)

    def _problem_with(self, sample: Sample | None) -> str:
        """A step's is repeated here, since the end of its open card may be out of sight."""
        is_shown = sample and sample.position != ARRIVAL and sample.kind != "pages"
        problem = self._session.problem or (sample.problem if sample and is_shown else "")
        return problem and clipped(in_form_words(problem, self._steps.tables), _LONGEST_PROBLEM)

    def _caption_for(self, sample: Sample | None) -> str:
        if self._session.is_cancelled:
            return "Cancelled."
        if sample is None:
            return ""
        where = "As it arrives" if sample.position == ARRIVAL else f"After step {sample.position + 1}"
        if sample.problem and sample.position != ARRIVAL:
            where = f"As it reaches step {sample.position + 1}"
        if sample.position < self._steps.selected and not (sample.problem or self._session.is_busy):
            return f"{where}, since step {sample.position + 2} isn't ready"
        if sample.is_split:
            failing = f", of which {sample.failed_parts:,} would fail" if sample.failed_parts else ""
            return f"{where}: {counted(sample.part_count, 'part')}{failing}"
        is_counted = sample.table and not sample.table.problem
        return f"{where}: {counted(sample.table.row_count, 'row')}" if sample.table and is_counted else where

    def _show(self, sample: Sample | None) -> None:
        self._shown = sample
        self._parts.setVisible(bool(sample and sample.is_split and not self._has_parts_on_pages(sample)))
        fields = []
        if sample and not sample.is_split:  # The page picker lists what was read from pages.
            on_pages = sample.page_fields if sample.kind == "pages" else {}
            fields = [field for field in sample.fields.fields if field.path[0] not in on_pages]
        found = [f"{field.name}: {', '.join(field.values[:3]) or 'blank'}" for field in fields]
        self._fields.show_text("   ·   ".join(found[:_MOST_FIELDS]))
        self._caption.setToolTip(tool_tip(reworded("\n".join(sample.notes)) if sample else ""))
        if sample and sample.is_split:
            self._parts.show_sample(sample, titles_in(self._steps.tables))
        self._show_file()

    def _has_parts_on_pages(self, sample: Sample) -> bool:
        """Whether the page picker shows all that the list of parts would."""
        is_split_step = self._steps.type_at(sample.position) == "split"
        return is_split_step and sample.kind == "pages" and not sample.failed_parts

    def _show_file(self) -> None:
        sample = self._shown
        part = self._parts.part if sample and sample.is_split else None
        file = part.file if part else sample and sample.file
        if not (sample and file):
            return self._stack.setCurrentIndex(0)
        kind: str = part.kind if part else sample.kind
        kind = "report" if self._steps.type_at(sample.position) == "table" else kind
        if kind not in self._views:
            self._views[kind] = VIEWS[kind](self._steps)
            self._stack.addWidget(self._views[kind])
        self._stack.setCurrentWidget(self._views[kind])
        return self._views[kind].show_sample(sample, file)
