"""Edits a profile or the settings as text."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window import config_files
from dispatcher_gui.app.window.config_files import ConfigFile, Data
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.dialogs import TextDialog


def edit_as_text(
    parent: QWidget,
    home: Home,
    document: ConfigFile,
    problems_of: Callable[[Data], Sequence[Problem]],
    saved: Callable[[], object],
    text: str | None = None,
) -> None:
    """Opens a profile or the settings as TOML, which is the only way to edit one that isn't valid."""

    def save(text: str, dialog: TextDialog) -> None:
        def done(_: object) -> None:
            dialog.accept()
            saved()

        work = partial(config_files.save_text, home, document, text, problems_of)
        background.run(dialog, work, done, dialog.message_label.show_text)

    TextDialog(parent, document.path.name, text or document.text, "Save", save).open()
