"""The filters above the packets, and the export of what they let through."""

from datetime import date, timedelta
from functools import partial
from pathlib import Path

from PySide6.QtCore import QDate, Signal
from PySide6.QtWidgets import QDateEdit, QWidget

from dispatcher_gui.app.window import search_backlog
from dispatcher_gui.model.day_ranges import NAMED_RANGES, start_of_day
from dispatcher_gui.model.history import PacketFilter
from dispatcher_gui.model.packets import OWN_PROFILES, UNFINISHED, State
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import ComboBox, button, label, named, search_box
from dispatcher_gui.ui.widgets.layouts import column, framed, row
from dispatcher_gui.ui.widgets.picker import pick

_ERRORS_FIRST = "errors first"
_STATES = [
    ("Errors first", _ERRORS_FIRST),
    ("All states", ()),
    ("Errors only", (State.ERROR,)),
    ("Unfinished", UNFINISHED),
    *((state.capitalize(), (state,)) for state in State if state != State.ERROR),
]
_BETWEEN = "between"
_DATES = [("Any date", None), *NAMED_RANGES.items(), ("Between…", _BETWEEN)]


class PacketFilterBar(QWidget):
    """The controls that filter the packets by state, profile, date and text."""

    changed = Signal()

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context = context
        self._state, self._profile = (
            ComboBox("State", _STATES, 9),
            ComboBox("Profile", [("All profiles", "")], 11),
        )
        self._dates, self.search = (
            ComboBox("Dates", _DATES, 9),
            search_box("Search packets", "Search by name, address, subject or number"),
        )
        self._from, self._to = self._date_edit("From date", -7), self._date_edit("To date", 0)
        self._range = framed(row(self._from, label("and"), self._to))
        self._export_button = button("Export…", self._export)
        self._export_button.setToolTip(
            "Save who got what, and when, as a workbook: all that match these filters."
        )
        first_row = row(self.search, self._export_button, grow=self.search)
        self.setLayout(
            column(first_row, row(self._state, self._profile, self._dates, self._range, None), gap=6)
        )
        self._range.hide()
        self._dates.currentIndexChanged.connect(lambda: self._range.setVisible(self._dates.value == _BETWEEN))
        for combo in self._state, self._profile, self._dates:
            combo.activated.connect(lambda: self.changed.emit())
        self.search.textChanged.connect(background.debounced(self, 150, self._search))
        context.changed.connect(self._update_profiles)

    def _search(self) -> None:
        """The first search after an upgrade or a restore may take a while, so it says why."""

        def explain(is_behind: bool) -> None:
            if is_behind:
                self._context.announced.emit(
                    "Earlier packets are being made searchable. That is done only once…"
                )

        self.changed.emit()
        if self.wanted.search:
            background.run(
                self, partial(search_backlog.is_long, self._context.home_service), explain, str, "backlog"
            )

    def _date_edit(self, name: str, days: int) -> QDateEdit:
        editor = named(QDateEdit(QDate.currentDate().addDays(days)), name)
        editor.setCalendarPopup(True)
        editor.setDisplayFormat("yyyy-MM-dd")
        editor.dateChanged.connect(lambda: self.changed.emit())
        return editor

    def _update_profiles(self) -> None:
        snapshot = self._context.snapshot
        keys = (*snapshot.profiles, *OWN_PROFILES)
        deleted = [(f"{key.removesuffix(' (deleted)')} (deleted)", key) for key in snapshot.deleted]
        self._profile.set_choices(
            [("All profiles", ""), *((snapshot.name_of(key), key) for key in keys), *deleted]
        )

    @property
    def errors_first(self) -> bool:
        return bool(self._state.value == _ERRORS_FIRST)

    @property
    def wanted(self) -> PacketFilter:
        days = self._days()
        since, until = (start_of_day(days[0]), start_of_day(days[1] + timedelta(1))) if days else (None, None)
        states, profile = () if self.errors_first else self._state.value, self._profile.value
        return PacketFilter(states, (profile,) if profile else (), self.search.text().strip(), since, until)

    def _days(self) -> tuple[date, date] | None:
        """The first and the last that are chosen."""
        if self._dates.value == _BETWEEN:
            first, last = (
                date(day.year(), day.month(), day.day()) for day in (self._from.date(), self._to.date())
            )
            return first, last
        return self._dates.value(date.today()) if self._dates.value else None

    def _export(self) -> None:
        context, wanted, days = self._context, self.wanted, self._days()

        def chosen(path: Path) -> None:
            from dispatcher_gui.app import record_export

            # The picker has asked about replacing only the name that was typed.
            is_as_typed = path.suffix.lower() == ".xlsx"
            path = path if is_as_typed else path.with_name(f"{path.name}.xlsx")
            work = partial(record_export.export, context.home_service, wanted, path, keep_old=not is_as_typed)
            context.announced.emit(f"Writing {path.name}…")
            self._export_button.setEnabled(False)
            context.run_action("Nothing was exported", work, lambda: self._export_button.setEnabled(True))

        name = f"Deliveries {days[0]} to {days[1]}.xlsx" if days else "Deliveries.xlsx"
        pick(self, "Export the deliveries that match the filters", chosen, Path.home() / name, "save")

    def clear(self) -> None:
        for combo in self._state, self._profile, self._dates:
            combo.setCurrentIndex(0)
        self.search.clear()
