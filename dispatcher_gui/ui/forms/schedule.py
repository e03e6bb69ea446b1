"""The schedule builder: plain choices and a Quartz expression, each following the other."""

import calendar
from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTime
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QSpinBox, QTimeEdit, QWidget

from dispatcher_gui.app.window import connection_tests
from dispatcher_gui.app.window.schedule_choices import ScheduleChoices, choices_of, expression_of
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import FieldEditor
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import ComboBox, MessageLabel, button, label, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, framed, row

_OFTEN = [("Once a day", "once"), ("Every few minutes", "minutes"), ("Every few hours", "hours")]
_DAYS = [
    ("Every day", "daily"),
    ("On chosen weekdays", "weekly"),
    ("On a date of each month", "date"),
    ("On a weekday of each month", "nth"),
    ("On the month's last day", "last"),
    ("On the month's first working day", "first working"),
    ("On the month's last working day", "last working"),
]
_NTH = [("first", 1), ("second", 2), ("third", 3), ("fourth", 4), ("fifth", 5), ("last", -1)]
_TOO_COMPLEX = (
    "This schedule can't be shown with the choices here. If you change one of them, the schedule is replaced."
)


class ScheduleEditor(FieldEditor):
    """An editor of a cron expression, which shows it in words and opens the schedule dialog."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.line, self._sentence = QLineEdit(), MessageLabel("good")
        self.line.textEdited.connect(lambda: self.edited.emit())
        self.line.textChanged.connect(background.debounced(self, 200, self._describe))
        build = named(button("Choose…", self._open_dialog), f"Choose {field.title}")
        self.set_input(self.line, column(row(self.line, build, gap=6), self._sentence, gap=3))

    def set(self, value: Any) -> None:
        self.line.setText(str(value or ""))

    def get(self) -> Any:
        return self.line.text().strip() or None

    def _describe(self) -> None:
        text, show = self.line.text(), self._sentence.show_text
        work = partial(connection_tests.schedule, text)
        background.run(self, work, lambda summary: show(summary.description), lambda _: show(""), "describe")

    def _open_dialog(self) -> None:
        def on_accept(expression: str) -> None:
            self.set(expression)
            self.edited.emit()

        zone = str(self.sibling_value("timezone") or "")
        ScheduleDialog(self, self.line.text(), zone, on_accept).open()


class ScheduleDialog(Dialog):
    """A dialog that keeps plain choices and a cron expression in step, and lists the next times."""

    def __init__(self, parent: QWidget, expression: str, zone: str, on_accept: Callable[[str], None]) -> None:
        super().__init__(parent, "Schedule", 700, 430)
        self._zone, self._on_accept, self._loading = zone, on_accept, False
        self._often, self._days = ComboBox("How often", _OFTEN, 24), ComboBox("Which days", _DAYS, 24)
        self._time = named(QTimeEdit(), "Time")
        self._time.setDisplayFormat("HH:mm")
        self._every, self._unit = _spin("Every", 1, 59), label()
        self._minute, self._date = _spin("Minutes past", 0, 59), _spin("Date", 1, 31)
        self._first = ComboBox("From", [(f"{hour:02}:00", hour) for hour in range(24)], 5)
        self._last = ComboBox("Until", [(f"{hour:02}:59", hour) for hour in range(24)], 5)
        self._nth = ComboBox("Which one", _NTH, 7)
        self._weekday = ComboBox("Weekday", [(name, day) for day, name in enumerate(calendar.day_name)], 10)
        self._weekdays = [named(QCheckBox(name[:3]), name) for name in calendar.day_name]
        self._minute_box = framed(row(label("at minute"), self._minute))
        hours = label("from"), self._first, label("to"), self._last
        repeated = row(label("Every"), self._every, self._unit, self._minute_box, *hours, None)
        self._parts = {
            "once": framed(row(label("At"), self._time, None)),
            "repeated": framed(repeated),
            "weekly": framed(row(*self._weekdays, None, gap=14)),
            "date": framed(row(label("Day"), self._date, None)),
            "nth": framed(row(label("The"), self._nth, self._weekday, None)),
        }
        self._line, self._too_complex = named(QLineEdit(), "Expression"), MessageLabel()
        self._sentence, self._next = named(MessageLabel("strong"), "In words"), named(label(), "Next times")
        self._use = self.add_button("Use this schedule", self._finish, primary=True)
        self.add_button("Cancel", self.reject)
        result = framed(column(self._sentence, self._next, None, margin=12), "card")
        self.lay_out(self._grid(), result, grow=result)
        self._connect_signals()
        self._line.setText(expression or expression_of(ScheduleChoices()))
        self._load(ScheduleChoices())
        self._describe(load=True)

    def _grid(self) -> QGridLayout:
        grid, parts = QGridLayout(), self._parts
        grid.setSpacing(12)
        grid.setColumnMinimumWidth(0, 90)
        grid.setColumnStretch(1, 1)
        lines = {
            "How often": column(row(self._often, None), parts["once"], parts["repeated"]),
            "Which days": column(row(self._days, None), parts["weekly"], parts["date"], parts["nth"]),
            "Expression": column(self._line, self._too_complex, gap=3),
        }
        for number, (title, layout) in enumerate(lines.items()):
            caption = label(title)
            caption.setContentsMargins(0, 6, 0, 0)
            grid.addWidget(caption, number, 0, Qt.AlignmentFlag.AlignTop)
            grid.addLayout(layout, number, 1)
        return grid

    def _connect_signals(self) -> None:
        combos = self._often, self._days, self._first, self._last, self._nth, self._weekday
        signals = [
            *(combo.activated for combo in combos),
            *(spin.valueChanged for spin in (self._every, self._minute, self._date)),
            *(box.clicked for box in self._weekdays),
            self._time.timeChanged,
        ]
        self._often.activated.connect(
            lambda: self._every.setValue(15 if self._often.value == "minutes" else 1)
        )
        for signal in signals:
            signal.connect(lambda *_: self._follow_choices())
        self._line.textEdited.connect(lambda: self._describe(load=True))

    def _load(self, choices: ScheduleChoices) -> None:
        self._loading = True
        self._often.choose(choices.often)
        self._days.choose(choices.days)
        self._first.choose(choices.first_hour)
        self._last.choose(choices.last_hour)
        self._nth.choose(choices.nth)
        self._weekday.choose(choices.weekday)
        self._show_relevant_controls()  # This sets the maximum of `_every`.
        self._every.setValue(choices.every)
        self._minute.setValue(choices.minute)
        self._date.setValue(choices.date)
        self._time.setTime(QTime(choices.hour, choices.minute))
        for day, box in enumerate(self._weekdays):
            box.setChecked(day in choices.weekdays)
        self._show_relevant_controls()
        self._loading = False

    def _show_relevant_controls(self) -> None:
        often = self._often.value
        for name, part in self._parts.items():
            part.setVisible(name in (self._days.value, "once" if often == "once" else "repeated"))
        self._minute_box.setVisible(often == "hours")
        self._unit.setText(often.removesuffix("s") if self._every.value() == 1 else often)
        self._every.setMaximum(23 if often == "hours" else 59)

    def _follow_choices(self) -> None:
        if self._loading:
            return
        self._show_relevant_controls()
        time = self._time.time()
        choices = ScheduleChoices(
            often=self._often.value,
            hour=time.hour(),
            minute=time.minute() if self._often.value == "once" else self._minute.value(),
            every=self._every.value(),
            first_hour=self._first.value,
            last_hour=self._last.value,
            days=self._days.value,
            weekdays=tuple(day for day, box in enumerate(self._weekdays) if box.isChecked()),
            date=self._date.value(),
            nth=self._nth.value,
            weekday=self._weekday.value,
        )
        if choices.days == "weekly" and not choices.weekdays:
            background.ignore_results(self, "times")
            self._show_error("Tick at least one day.")
        else:
            self._line.setText(expression_of(choices))
            self._describe(load=False)

    def _describe(self, load: bool) -> None:
        text, zone = self._line.text(), self._zone

        def show(summary: connection_tests.ScheduleSummary) -> None:
            choices = choices_of(text)
            if load and choices:
                self._load(choices)
            self._too_complex.show_text("" if choices else _TOO_COMPLEX)
            self._sentence.show_text(summary.description)
            self._next.setText("\n".join(summary.next_times) or "It will never run.")
            self._use.setEnabled(True)

        self._use.setEnabled(False)
        background.run(self, lambda: connection_tests.schedule(text, zone), show, self._show_error, "times")

    def _show_error(self, message: str) -> None:
        self._sentence.show_error(capitalised(message))
        self._next.clear()
        self._use.setEnabled(False)

    def _finish(self) -> None:
        self._on_accept(self._line.text().strip())
        self.accept()


def _spin(name: str, minimum: int, maximum: int) -> QSpinBox:
    return named(QSpinBox(minimum=minimum, maximum=maximum), name)
