"""One step as a card: its summary, its problem, and while it is selected its form."""

from collections.abc import Mapping, Sequence

from PySide6.QtCore import QPoint, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QResizeEvent
from PySide6.QtWidgets import QApplication, QFrame

from dispatcher_gui.app.window.connector_info import about, kind_of, title_of
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.samples.results import ARRIVAL, Sample
from dispatcher_gui.app.window.step_summaries import is_step_unfinished, step_summary
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.sample_session import STEP_POSITION
from dispatcher_gui.ui.steps.forms.card_form import CardForm
from dispatcher_gui.ui.steps.forms.layouts import in_form_words, layout_of, titles_in
from dispatcher_gui.ui.steps.step_list import StepList, StepTable
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, icon_button, label, named, styled, tool_tip
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, fix_tab_order, framed, row
from dispatcher_gui.ui.widgets.manual import set_subject


class SelectableCard(QFrame):
    """A card that is selected by a click, or by Space or Enter."""

    def __init__(self, steps: StepList, position: int, name: str) -> None:
        super().__init__()
        self.steps, self.position = steps, position
        self.title, self.summary = label(name, "strong"), label("", "muted", wrap=True)
        self.problem = MessageLabel("alarm")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        named(styled(self, "step"), name)

    @property
    def is_selected(self) -> bool:
        return self.steps.selected == self.position

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if not self.is_selected:
            self.steps.select(self.position)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self.hasFocus() and event.key() in (Qt.Key.Key_Space, Qt.Key.Key_Return):
            self.steps.select(self.position)
        else:
            super().keyPressEvent(event)


class ArrivalCard(SelectableCard):
    """The card above the first step, which shows the sample before any."""

    def __init__(self, steps: StepList) -> None:
        super().__init__(steps, ARRIVAL, "The file as it arrives")
        self.setLayout(column(self.title, self.problem, margin=10))

    def refresh(self) -> None:
        styled(self, self.is_selected or None, "chosen")
        self.problem.show_text(reworded(failure_in(self.steps.context.sample.after(ARRIVAL), None)))


class StepCard(SelectableCard):
    """The card for the step at one position, whichever step that is."""

    dragged = Signal(QPoint)
    """Carries the pointer's place on the screen."""
    dropped = Signal(QPoint)

    def __init__(self, steps: StepList, position: int) -> None:
        super().__init__(steps, position, f"Step {position + 1}")
        self.setProperty(STEP_POSITION, position)
        self.form: CardForm | None = None
        self._table: StepTable = {}
        self._summary = ""
        self._pressed_at: QPoint | None = None
        self._is_dragged = False
        number = position + 1
        self._up = icon_button(f"Move step {number} up", lambda: steps.move(position, position - 1), "up")
        self._down = icon_button(f"Move step {number} down", lambda: steps.move(position, number), "down")
        remove = icon_button(f"Remove step {number}", lambda: steps.remove(position), "delete")
        read_list = button("Ask the database", lambda: steps.context.sample.allow_queries(steps.data))
        self._query = framed(row(read_list, None))
        head = row(self.title, None, self._up, self._down, remove, gap=0)
        self._column = column(column(head, self.summary, gap=0), self._query, self.problem, gap=8)
        self._column.setContentsMargins(10, 4, 8, 10)
        self.setLayout(self._column)

    def refresh(self) -> None:
        table, step_type = self.steps.tables[self.position], self.steps.type_at(self.position)
        self.title.setText(f"{self.position + 1}. {title_of('steps', step_type)}")
        self._summary = step_summary(table)
        self._up.setEnabled(self.position > 0)
        self._down.setEnabled(self.position < len(self.steps.tables) - 1)
        styled(self, self.is_selected or None, "chosen")
        if self.form and not (self.is_selected and table.get("type") == self._table.get("type")):
            delete_widget(self.form)
            self.form = None
        kind = kind_of("steps", table)
        set_subject(self, kind)
        self.title.setToolTip(tool_tip(about(kind)) if kind else "")
        if self.is_selected and kind and not self.form:
            self.form = CardForm(kind.settings_model, layout_of(table), self.steps.context)
            self.form.edited.connect(self._on_edit)
            self._column.insertWidget(1, self.form)
            self.form.load(table)
            fix_tab_order(self)
        elif self.form and table != self._table:
            self.form.load(table)
        self._table = table
        self._show_summary()
        self.show_problems()

    def _on_edit(self) -> None:
        assert self.form
        self._table = self.form.data
        self.steps.change(self.position, self._table)

    def show_problems(self) -> None:
        draft, session = self.steps.drafts.current, self.steps.context.sample
        problems: Sequence[Problem] = draft.problems_at("steps", self.position) if draft else []
        is_unfinished = is_step_unfinished(self._table)
        if draft and is_unfinished and not draft.checked:
            problems = [problem for problem in problems if problem.where]
        if self.form:
            problems = self.form.show_problems(problems)
        failure = failure_in(session.after(self.position), session.after(self.position - 1))
        titles = titles_in([self._table]) if problems else {}
        texts = [_with_title(problem, titles) for problem in problems]
        if is_unfinished and problems:
            texts = ["Fill in this step, or remove it."]
        texts = [in_form_words(text, [self._table]) for text in (*texts, failure) if text]
        self.problem.show_text("\n".join(texts))
        self._query.setVisible(bool(self.form and not session.may_query(self._table)))

    def _show_summary(self) -> None:
        """Above a form it keeps to one line, so that the form never moves."""
        metrics, width = self.summary.fontMetrics(), self.width() - 24
        elided = metrics.elidedText(self._summary, Qt.TextElideMode.ElideRight, width)
        self.summary.setText(elided if self.form else self._summary)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_summary()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, self._is_dragged = event.position().toPoint(), False

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._pressed_at is not None:
            distance = (event.position().toPoint() - self._pressed_at).manhattanLength()
            self._is_dragged |= distance >= QApplication.startDragDistance()
            if self._is_dragged:
                self.setCursor(Qt.CursorShape.ClosedHandCursor)
                self.dragged.emit(event.globalPosition().toPoint())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = None
        self.unsetCursor()
        if self._is_dragged:
            self.dropped.emit(event.globalPosition().toPoint())
        elif not self.is_selected:
            self.steps.select(self.position)


def _with_title(problem: Problem, titles: Mapping[str, str]) -> str:
    title = titles.get(str(problem.where[0])) if problem.where else None
    return f"{title}: {problem.message}" if title else capitalised(problem.message)


def failure_in(sample: Sample | None, before: Sample | None) -> str:
    """What a step does wrong to the sample. Parts that had failed before it don't count."""
    if sample is None or sample.problem:
        return sample.problem if sample else ""
    earlier = {part.name for part in before.parts[: before.failed_parts]} if before else set()
    failed = [part for part in sample.parts[: sample.failed_parts] if part.name not in earlier]
    if not failed:
        return ""
    count = sample.failed_parts - (before.failed_parts if before else 0)
    return f"{count:,} of {counted(sample.part_count, 'part')} would fail. {failed[0].problem}"
