"""The Add/Edit Profile window."""

from collections.abc import Callable, Sequence
from pathlib import PureWindowsPath
from typing import Any

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.config_files import Data
from dispatcher_gui.app.window.connector_info import lists_files
from dispatcher_gui.engine.profiles import TABLE_KEYS
from dispatcher_gui.model.field_shapes import FieldShape, FormField
from dispatcher_gui.model.names import unused_name
from dispatcher_gui.model.profiles import ProfileSettings
from dispatcher_gui.model.validation import Problem, validate
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.form import SettingsForm, form_of
from dispatcher_gui.ui.profiles.source_files import SourceFilesPanel
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, row, scroll_to_problem, scrolling

_FOLDER = FormField(
    "path",
    "Folder",
    FieldShape("text", "folder"),
    "Where the files arrive. For a mailbox, a database or a server, leave it blank and press Next.",
)


class ProfileDialog(Dialog):
    """A dialog for a profile's own keys, beside the files that its source holds."""

    def __init__(
        self,
        parent: QWidget,
        context: WindowContext,
        data: Data,
        on_accept: Callable[[Data], object],
        other_names: Sequence[str],
    ) -> None:
        is_new = "name" not in data and {*data.get("source", ())} == {"type"}
        shows_files = lists_files(data)
        super().__init__(parent, "Add/Edit Profile", 1100 if shows_files else 640, 520)
        self._initial_data, self._on_accept, self._is_new = data, on_accept, is_new
        self._other_names = {name.casefold() for name in other_names}
        self.form, self._message_label = (
            form_of(ProfileSettings, context, label_width=110),
            MessageLabel("alarm"),
        )
        self._folder_form = SettingsForm([_FOLDER], context, label_width=50)
        self.form.load(data)
        self.form.edited.connect(background.debounced(self, 300, self._check))
        inside = column(self.form, None)
        inside.setContentsMargins(0, 0, 8, 0)
        body = row(scrolling(inside), gap=12)
        if shows_files:
            matches = SourceFilesPanel(context)
            matches.follow(data)
            for form in self.form, self._folder_form:
                form.edited.connect(lambda: matches.follow(self._data))
            body.addLayout(column(*([self._folder_form] if is_new else []), matches, gap=14, grow=matches))
            body.setStretch(0, 1)
            body.setStretch(1, 1)
        self.add_button("Next" if is_new else "Save", self._finish, primary=True)
        self.add_button("Cancel", self.reject)
        self.lay_out(body, self._message_label, grow=body)
        self.form.focus()

    @property
    def _data(self) -> Data:
        folder = self._folder_form.data
        return {**self.form.data, "source": {"type": "folder", **folder}} if folder else self.form.data

    def is_edited(self) -> bool:
        return self._data != self._initial_data

    def _check(self) -> bool:
        profile_keys: dict[str, Any] = {
            key: value for key, value in self.form.data.items() if key not in TABLE_KEYS
        }
        problems: list[Problem] = []
        validate(ProfileSettings, profile_keys, problems)
        name = str(profile_keys.get("name", "")).strip()
        if name.casefold() in self._other_names:
            problems.append(Problem(("name",), "another profile has this name."))
        self._message_label.show_text(
            "\n".join(capitalised(str(problem)) for problem in self.form.show_problems(problems))
        )
        return not problems

    def _finish(self) -> None:
        if self._is_new and not str(self.form.data.get("name", "")).strip():
            self.form.put("name", self._free_name())
        if self._check():
            self.accept()
            self._on_accept(self._data)
        else:
            QTimer.singleShot(50, self, lambda: scroll_to_problem(self))

    def _free_name(self) -> str:
        """Returns an unused name based on the folder's, so that a profile can be made without typing."""
        stem = capitalised(PureWindowsPath(self._folder_form.data.get("path", "")).name or "New profile")
        return unused_name(stem, self._other_names, " {}")
