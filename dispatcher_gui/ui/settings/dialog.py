"""Settings: a page for each table of settings.toml, and one for the service."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QLineEdit, QStackedWidget, QWidget

from dispatcher_gui.app.window import config_files, connection_tests
from dispatcher_gui.app.window.config_files import ConfigFile, FileChangedError
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.toml_edit import revised
from dispatcher_gui.model.field_shapes import FormField, fields_of
from dispatcher_gui.model.settings import Settings
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import LABEL_WIDTH
from dispatcher_gui.ui.forms.form import SettingsForm
from dispatcher_gui.ui.forms.text_files import edit_as_text
from dispatcher_gui.ui.settings.account import AccountPanel
from dispatcher_gui.ui.settings.conversions import ConversionGrid
from dispatcher_gui.ui.settings.service_page import ABOUT, ServicePage
from dispatcher_gui.ui.widgets import background, dialogs, manual
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import LayoutPart, column, framed, row, scrolling
from dispatcher_gui.ui.widgets.table import TableWidget

_GRID_HELP = (
    "Tick a box to allow the row's type to be converted to the column's. Where there is no box, that "
    "conversion isn't possible."
)


def open_settings(parent: QWidget, context: WindowContext, page: str = "General") -> None:
    def read(document: ConfigFile) -> None:
        if document.syntax_error:
            edit_as_text(parent, context.home, document, config_files.settings_problems, context.refresh)
        else:
            SettingsDialog(parent, context, document, page).open()

    work = partial(config_files.read, context.home.settings)
    background.run(parent, work, read, dialogs.on_error(parent, "The settings can't be read"), "settings")


class SettingsDialog(Dialog):
    """The dialog that edits settings.toml."""

    def __init__(
        self, parent: QWidget, context: WindowContext, document: ConfigFile, page: str = "General"
    ) -> None:
        super().__init__(parent, "Settings", 1060, 640)
        self._context, self._document, self._data = context, document, dict(document.data)
        self._forms: list[tuple[tuple[str, ...], SettingsForm, int]] = []
        """Each form, with the path of its table in the file and the index of its page."""
        self._list, self._pages = TableWidget("Pages", [("", 0)]), QStackedWidget()
        self._message_label = MessageLabel("alarm")
        self._list.setFixedWidth(170)
        self._list.horizontalHeader().hide()
        self._list.currentCellChanged.connect(lambda page, *_: self._pages.setCurrentIndex(page))
        self._titles: list[str] = []
        self._check_soon = background.debounced(self, 300, self._check)
        self._account = AccountPanel(context)
        self._account.load(self._data)
        self._account.edited.connect(self._take_account)
        self.finished.connect(lambda: self._account.remove_unused_secrets())
        fields = fields_of(Settings)
        tables = [field for field in fields if field.shape.kind in ("section", "map")]
        self._add_page("General", "", self._top_form([field for field in fields if field not in tables]))
        for field in tables:
            self._add_table_page(field)
        self._add_page("Service", ABOUT, ServicePage(context))
        self._list.fill([[title] for title in self._titles])
        self._list.selectRow(self._titles.index(page))
        body = row(self._list, self._pages, gap=18, grow=self._pages)
        self.add_button("Save", self._save, primary=True)
        self.add_button("Cancel", self.reject)
        self.lay_out(body, self._message_label, grow=body, beside=(button("Edit as text…", self._as_text),))
        self._check()

    def is_edited(self) -> bool:
        return self._data != self._document.data

    def _add_page(self, title: str, help: str, *parts: LayoutPart, fills: bool = False) -> None:
        header = column(label(title, "title"), *([label(help, "muted", wrap=True)] if help else []), gap=3)
        layout = column(header, *parts, *([] if fills else [None]), gap=14)
        layout.setContentsMargins(0, 0, 8, 0)
        self._titles.append(title)
        self._pages.addWidget(framed(layout) if fills else scrolling(layout))

    def _add_table_page(self, field: FormField) -> None:
        key, written = field.key, self._data.get(field.key)
        if key == "conversions":
            grid = ConversionGrid()
            grid.load(self._context.home_service.settings.conversions)
            grid.edited.connect(lambda: self._change({key: grid.data}))
            self._add_page(field.title, _GRID_HELP, grid, fills=True)
        elif field.shape.kind == "map":
            self._add_page(field.title, field.help, self._top_form([replace(field, help="")], label_width=0))
        else:
            assert field.shape.model
            fields = fields_of(field.shape.model)
            is_account = key == "account"  # its usual keys are filled in by signing in
            form = SettingsForm([each for each in fields if each.shape.rare or not is_account], self._context)
            manual.set_subject(form, field.shape.model)
            form.load(written if isinstance(written, dict) else {})
            form.edited.connect(lambda: self._change({key: form.data}))
            self._forms.append(((key,), form, self._pages.count()))
            above = [self._account] if is_account else []
            below = [self._mail_test()] if key in ("account", "mail") else []
            self._add_page(field.title, field.help, *above, form, *below)

    def _take_account(self) -> None:
        """Signing in may change the mail server too."""
        self._change({key: self._account.data.get(key) for key in ("account", "mail")})
        for prefix, form, _ in self._forms:
            if prefix in (("account",), ("mail",)):
                form.load(self._data.get(prefix[0], {}))

    def _top_form(self, fields: Sequence[FormField], label_width: int = LABEL_WIDTH) -> SettingsForm:
        form = SettingsForm(fields, self._context, label_width)
        form.load(self._data)
        form.edited.connect(lambda: self._change({field.key: form.data.get(field.key) for field in fields}))
        self._forms.append(((), form, self._pages.count()))
        return form

    def _change(self, values: dict[str, Any]) -> None:
        merged = {**self._data, **values}
        self._data = {
            key: value for key, value in merged.items() if key not in values or value not in (None, {})
        }
        self._account.load(self._data)
        self._check_soon()

    def _mail_test(self) -> QWidget:
        to, result = named(QLineEdit(placeholderText="Your own address"), "Send a test to"), MessageLabel()

        def send() -> None:
            home_service, data, address = self._context.home_service, self._data, to.text()
            result.show_text("Sending…")
            work = partial(connection_tests.send_test_mail, home_service, data, address)
            background.run(
                result,
                work,
                lambda message: result.show_text(message, "good"),
                lambda reason: result.show_error(reworded(reason)),
                "test",
            )

        title = label("Try it")
        title.setFixedWidth(LABEL_WIDTH - 8)
        return framed(column(row(title, to, button("Send a test", send)), result, margin=12), "card")

    def _check(self, then: Callable[[], object] | None = None) -> None:
        def checked(problems: Sequence[Problem]) -> None:
            unplaced, pages = [*problems], []
            for prefix, form, page in self._forms:
                form.show_problems(())
                for problem in [*unplaced]:
                    table, within = problem.where[: len(prefix)], problem.where[len(prefix) :]
                    if table == prefix and form.show_problem(within, problem.message):
                        unplaced.remove(problem)
                        pages.append(page)
            self._message_label.show_text(
                "\n".join(capitalised(reworded(str(problem))) for problem in unplaced)
            )
            if then and pages and self._list.currentRow() not in pages:
                self._list.selectRow(pages[0])
            if then and not problems:
                then()

        data = self._data
        work = partial(config_files.settings_problems, data)
        background.run(self, work, checked, topic="save" if then else "check")

    def _save(self) -> None:
        self._check(self._write if self.is_edited() else self.accept)

    def _write(self, overwrite: bool = False) -> None:
        document, data = self._document, self._data

        def written(result: ConfigFile | FileChangedError) -> None:
            if isinstance(result, FileChangedError):
                dialogs.ask(
                    self, "The file has changed", str(result), {"Save mine": lambda: self._write(True)}
                )
            else:
                self._context.announced.emit("Saved the settings.")
                self._context.refresh()
                self.accept()

        work = partial(config_files.save_data, self._context.home, document, data, overwrite)
        background.run(self, work, written, self._message_label.show_text)

    def _as_text(self) -> None:
        def saved() -> None:
            self._context.refresh()
            self.accept()

        text = revised(self._document.text, self._data)
        edit_as_text(self, self._context.home, self._document, config_files.settings_problems, saved, text)
