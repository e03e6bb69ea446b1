"""Preview: a file goes through the real plan, and each output is shown with who would get it."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialogButtonBox, QWidget

from dispatcher_gui.app.dry_run import DryRunContext, open_dry_run
from dispatcher_gui.app.preview import Preview, on_progress
from dispatcher_gui.app.window import file_view
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.run_totals import part_key
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.outputs.messages import MessageOutputs
from dispatcher_gui.ui.outputs.parts import exception_row, named_few, parts_list, sending_row
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label, progress_bar
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.layouts import column, framed, row, split
from dispatcher_gui.ui.widgets.picker import pick
from dispatcher_gui.ui.widgets.tree import TreeRow

MakePreview = Callable[[DryRunContext, Path | None], Preview]
"""A function that makes the preview. It is given the file that the user has chosen, if any."""
_MAX_LINES = 6
_UNWANTED = "No target applies to it, so it would be skipped."


class _Display(NamedTuple):
    """A preview as the dialog shows it. That is worked out off the window's thread, since a run may be large."""

    preview: Preview
    title: str
    problems: str
    notes: str
    parts: list[Preview]
    rows: list[TreeRow]
    """The keys are positions in `parts`."""


class PreviewDialog(Dialog):
    """A dialog that lists the parts and outputs that a file would give, and shows the selected one."""

    def __init__(
        self, parent: QWidget, context: WindowContext, title: str, make_preview: MakePreview, choosing: bool
    ) -> None:
        super().__init__(parent, f"Preview: {title}", 1140, 660)
        self._context, self._make_preview = context, make_preview
        self._run: _PreviewRun | None = None
        self._shown: _Display | None = None
        self._title = label("", "title", wrap=True)
        self._problems, self._notes = MessageLabel("alarm"), MessageLabel("note")
        self._progress = progress_bar(width=260)
        self._parts, self._outputs = parts_list(), MessageOutputs(self, context)
        self._parts.chosen.connect(self._show_part)
        self._parts.filled.connect(self._select_first)
        self._timer = QTimer(self, interval=40)
        self._timer.timeout.connect(self._show_progress)
        choose = [button("Choose a file…", self._choose)] if choosing else []
        left = framed(column(self._parts, self._outputs.table, grow=self._parts))
        body = split("", (left, 480), (self._outputs.pane, 620), gap=12)
        for file_button in self._outputs.file_buttons:
            self.buttons.addButton(file_button, QDialogButtonBox.ButtonRole.ActionRole)
        self.add_button("Close", self.reject)
        heading = row(self._title, self._progress, *choose, grow=self._title)
        note = label("Nothing is sent, moved or recorded.", "muted")
        self.lay_out(heading, self._notes, self._problems, body, grow=body, beside=(note,))
        self.finished.connect(self._end_run)
        self._start(None)

    def _choose(self) -> None:
        pick(self, "Choose a file to preview", self._start)

    def _end_run(self) -> None:
        background.ignore_results(self, "part")
        if self._run:
            background.run(self._context, self._run.close)

    def _start(self, path: Path | None) -> None:
        self._end_run()
        run = self._run = _PreviewRun(self._context, self._make_preview, path)
        self._shown = None
        self._title.setText("Preparing the outputs…")
        for message in self._problems, self._notes:
            message.show_text("")
        self._parts.fill([])
        self._set_split(False)
        self._outputs.show([])
        self._progress.setRange(0, 0)
        self._progress.show()
        self._timer.start()
        background.run(self, file_view.prepare)
        background.run(self, run.work, self._finish, self._fail, "preview")

    def _set_split(self, is_split: bool) -> None:
        self._parts.setVisible(is_split)
        self._outputs.set_short(is_split)

    def _show_progress(self) -> None:
        if self._run and (display := self._run.so_far) and display is not self._shown:
            done = len(display.preview.children)
            self._progress.setRange(0, done + display.preview.parts_to_come)
            self._progress.setValue(done)
            self._show(display)

    def _stop_progress(self) -> None:
        self._timer.stop()
        self._progress.hide()

    def _fail(self, reason: str) -> None:
        self._stop_progress()
        self._title.setText("No preview yet")
        self._notes.show_text(reworded(reason))

    def _finish(self, display: _Display | None) -> None:
        self._stop_progress()
        if display:
            self._show(display)

    def _show(self, display: _Display) -> None:
        self._shown, preview = display, display.preview
        self._title.setText(display.title)
        self._problems.show_text(display.problems)
        self._notes.show_text(display.notes)
        self._set_split(bool(display.parts))
        self._parts.fill(display.rows)
        if not display.parts:
            self._outputs.show(preview.messages, "Nothing would be sent." if preview.problems else _UNWANTED)

    def _select_first(self) -> None:
        if self._shown and self._shown.parts and not self._parts.selected:
            self._parts.select(0)
            self._parts.scrollToTop()

    def _show_part(self) -> None:
        background.ignore_results(self, "part")
        if self._shown and self._parts.selected:
            part = self._shown.parts[self._parts.selected[0]]
            if part.protect:
                self._outputs.show([])
                background.run(self, part.protect, self._show_outputs, self._outputs.show_problem, "part")
            else:
                self._show_outputs(part)

    def _show_outputs(self, part: Preview) -> None:
        if part.problems:
            self._outputs.show_problem("\n".join([f"{part.name} would fail.", *part.problems]))
        else:
            self._outputs.show(part.messages, _UNWANTED, pages_first=True)


def _display(preview: Preview) -> _Display:
    # A task packet may have messages of its own beside its sub-jobs.
    parts = (
        [each for each in preview.family() if each.messages or not each.children] if preview.children else []
    )
    keys = [part_key(part.name, preview.name) for part in parts]
    rows = [_row(position, key, part) for position, (key, part) in enumerate(zip(keys, parts, strict=True))]
    rows.sort(key=lambda each: not parts[each.key].problems)
    failing = [key for key, part in zip(keys, parts, strict=True) if part.problems]
    problems = f"Would fail: {named_few(failing)}. Select one to see why." if failing else ""
    if preview.parts_to_come:  # The notes have their line already, so that the list doesn't jump at the end.
        done = len(preview.children)
        title = f"Preparing the parts: {done:,} of {done + preview.parts_to_come:,}"
        return _Display(
            preview, title, problems, "The totals follow when all the parts are ready.", parts, rows
        )
    if preview.problems:
        return _Display(
            preview,
            f"{preview.name} would fail",
            reworded("\n".join(preview.problems[:_MAX_LINES])),
            "",
            [],
            [],
        )
    family = [*preview.family()]
    notes = [*dict.fromkeys(sentence for packet in family for sentence in packet.notes)][:_MAX_LINES]
    if discards := [path for packet in family for path in packet.discards]:
        notes.append(f"Afterwards it would delete {', '.join(discards[:_MAX_LINES])}")
    title = f"{preview.name} gives {counted(len(preview.all_messages()), 'output')}"
    lines = filter(None, [" ".join(preview.verdict()), *notes])
    return _Display(preview, title, problems, reworded("\n".join(lines)), parts, rows)


def _row(position: int, key: str, part: Preview) -> TreeRow:
    if part.messages:
        return sending_row(position, key, [message.outline for message in part.messages])
    return exception_row(position, key, part.problems[0] if part.problems else _UNWANTED, bool(part.problems))


class _ClosedError(Exception):
    """Stops the work on a preview that nobody is waiting for."""


class _PreviewRun:
    """The making of one preview. Its dry run holds the large outputs, and so stays open until `close`."""

    def __init__(self, context: WindowContext, make_preview: MakePreview, path: Path | None) -> None:
        self._home_service, self._make_preview, self._path = context.home_service, make_preview, path
        self._lock, self._open = threading.Lock(), ExitStack()
        self._is_open = True
        self.so_far: _Display | None = None

    def work(self) -> _Display | None:
        on_progress.set(self._report)
        with suppress(_ClosedError), ExitStack() as stack:
            dry_run = stack.enter_context(open_dry_run(self._home_service.home, self._home_service.settings))
            preview = self._make_preview(dry_run, self._path)
            with self._lock:
                if self._is_open:
                    self._open.push(stack.pop_all())
            return _display(preview)
        return None

    def _report(self, preview: Preview) -> None:
        if not self._is_open:
            raise _ClosedError
        self.so_far = _display(preview)

    def close(self) -> None:
        with self._lock:
            self._is_open = False
            self._open.close()
