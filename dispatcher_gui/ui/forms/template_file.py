"""The editor of a target's template, whose Edit… opens one or starts a new one."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window import config_files, template_files
from dispatcher_gui.app.window.config_files import ConfigFile
from dispatcher_gui.app.window.template_files import FROM_WORD_OR_HTML, OFFICE_TYPES
from dispatcher_gui.model.field_shapes import FieldShape, FormField
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import LineEditor
from dispatcher_gui.ui.forms.insert_button import InsertButton, sample_fields_at
from dispatcher_gui.ui.forms.templates import TemplateLinesEditor
from dispatcher_gui.ui.history_dialog import HistoryDialog
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label, named
from dispatcher_gui.ui.widgets.dialogs import Dialog, TextDialog

_WORDING = FormField("template", "Text", FieldShape("text", "multiline"))


class TemplateFileEditor(LineEditor):
    """An editor of a template's name. A new template starts in the type of the target's output."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self._failed = dialogs.on_error(self, "It can't be edited here")
        self.add_beside(named(button("Edit…", self._edit), f"Edit {field.title}"))
        context.sample.watch(self)

    def _edit(self) -> None:
        name, sample = str(self.get() or ""), sample_fields_at(self, self.context)
        is_mail_text = self.sibling_value("makeup") == "body"
        # A task packet's output calls it `data_type`.
        convert = self.sibling_value("convert") or self.sibling_value("data_type")
        output = template_files.output_type(convert, is_mail_text, sample.file_name)
        columns = [column.path[-1] for column in sample.columns]
        if Path(name).suffix.lower().removeprefix(".") in OFFICE_TYPES:
            work = partial(template_files.path_of, self.context.home, name)
            background.run(self, work, self._open_in_its_program, self._failed, "template")
        elif not name and output in OFFICE_TYPES:
            self._create(output, columns)
        elif not name and output in FROM_WORD_OR_HTML:
            answers = {
                "In Word": partial(self._create, "docx", columns),
                "As a web page (HTML)": partial(self._edit_text, name, output),
            }
            details = "A Word document needs LibreOffice on this computer, to turn it into pages."
            dialogs.ask(self, "How would you like to write the layout?", details, answers)
        else:
            self._edit_text(name, output)

    def _create(self, data_type: str, columns: list[str]) -> None:
        def created(path: Path) -> None:
            self.enter(path.name)
            self._open_in_its_program(path)

        work = partial(template_files.create_office_template, self.context.home, data_type, columns)
        background.run(self, work, created, self._failed, "template")

    def _open_in_its_program(self, path: Path) -> None:
        if not QDesktopServices.openUrl(QUrl.fromLocalFile(path)):
            dialogs.inform(self, "No program can open it", f"The template is {path}.")

    def _edit_text(self, name: str, output: str) -> None:
        context = self.context

        def show(document: ConfigFile, text: str) -> None:
            def save(text: str, dialog: "TextDialog | _WordingDialog") -> None:
                def saved(_: object) -> None:
                    dialog.accept()
                    if not name:
                        self.enter(document.path.name)

                work = partial(config_files.save, context.home, document, text)
                background.run(dialog, work, saved, dialog.message_label.show_text)

            def restored() -> None:
                dialog.accept()
                self._edit_text(name, output)

            def show_history() -> None:
                HistoryDialog(dialog, context, document.path.name, lambda: [document.path], restored).open()

            title = document.path.name
            if title.lower().endswith(".txt.tml") and "{%" not in text:
                dialog: Dialog = _WordingDialog(self, context, title, text, save)
            else:
                dialog = TextDialog(self, title, text, "Save", save)
            if name:
                dialog.add_button("History…", show_history)
            dialog.open()

        work = partial(template_files.read_text_template, context.home, name, output)
        background.run(self, work, lambda found: show(*found), self._failed, "template")


class _WordingDialog(Dialog):
    """A dialog that edits a template of plain words and fields, such as a mail's text."""

    def __init__(
        self,
        parent: QWidget,
        context: WindowContext,
        title: str,
        text: str,
        on_save: Callable[[str, "_WordingDialog"], object],
    ) -> None:
        super().__init__(parent, title, 760, 480)
        self._editor, self.message_label = _TallLinesEditor(parent, context), MessageLabel("alarm")
        self._editor.set(text)
        self._first_text = self._editor.get()
        self.add_button("Save", lambda: on_save(self._editor.get() or "", self), primary=True)
        self.add_button("Cancel", self.reject)
        about = label("The field “text” stands for the whole file, as plain text.", "muted", wrap=True)
        self.lay_out(about, self._editor, self.message_label, grow=self._editor)

    def is_edited(self) -> bool:
        return bool(self._editor.get() != self._first_text)


class _TallLinesEditor(TemplateLinesEditor):
    """An editor of a message that takes all the room that it is given. Insert… offers the fields of `place`."""

    def __init__(self, place: QWidget, context: WindowContext) -> None:
        self._place = place
        super().__init__(_WORDING, context)

    def _add_button(self) -> None:
        self.add_beside(named(InsertButton(self._place, self.context, self._insert_field), "Insert Text"))

    def _fit(self) -> None:
        return
