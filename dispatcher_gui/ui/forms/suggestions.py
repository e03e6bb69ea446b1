"""Fields with a menu of what is usually written in them."""

from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from PySide6.QtWidgets import QMenu

from dispatcher_gui.app.window import connection_tests
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import LineEditor
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import button, named, pop_up_below


class SuggestingEditor(LineEditor):
    """A line editor with a button that opens a menu of suggestions."""

    verb: ClassVar[str]
    suggestions: ClassVar[Mapping[str, str]]

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.menu_button = named(
            button(f"{self.verb}…", self._show_suggestions), f"{self.verb} {field.title}"
        )
        self.add_beside(self.menu_button)

    def _show_suggestions(self) -> None:
        self._show_menu(self.suggestions)

    def _show_menu(self, choices: Mapping[str, str]) -> None:
        menu = QMenu(self)
        menu.aboutToHide.connect(menu.deleteLater)
        for title, text in choices.items():
            menu.addAction(title.replace("&", "&&")).triggered.connect(
                lambda _=False, text=text: self.use(text)
            )
        if not choices:
            menu.addAction("None was found").setEnabled(False)
        pop_up_below(self.menu_button, menu)

    def use(self, text: str) -> None:
        self.enter(text)


class PrinterEditor(SuggestingEditor):
    """An editor of a printer's name, which suggests the known printers."""

    verb = "Choose"

    def _show_suggestions(self) -> None:
        def found(names: list[str]) -> None:
            self._show_menu({name: name for name in names})

        home_service = self.context.home_service
        work = partial(connection_tests.printers, home_service)
        background.run(self, work, found, lambda _: found([]), "printers")


class DatabaseEditor(SuggestingEditor):
    """An editor of a database URL, which offers an example for each kind of server."""

    verb = "Examples"
    suggestions: ClassVar = {
        "SQL Server": "mssql://db.example.com/sales",
        "PostgreSQL": "postgresql://db.example.com/sales",
        "MySQL or MariaDB": "mysql://db.example.com/sales",
        "Oracle": "oracle://db.example.com/?service_name=sales",
        "A SQLite file": "sqlite:///sales.db",
    }
