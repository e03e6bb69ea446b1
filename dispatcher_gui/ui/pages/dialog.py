"""The page picker as a dialog, for one field."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.pages.field_rules import Rule
from dispatcher_gui.model.files import File
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.pages.picker import PagePicker
from dispatcher_gui.ui.widgets.basic import label
from dispatcher_gui.ui.widgets.dialogs import Dialog


def pick_field(
    parent: QWidget,
    context: WindowContext,
    title: str,
    load: Callable[[], File],
    name: str,
    chosen: Callable[[Rule], object],
) -> None:
    """Asks where the field `name` stands on the pages of the file that `load` gives."""

    def accept() -> None:
        dialog.accept()
        chosen(picker.rules[0])

    dialog, picker = Dialog(parent, title, 1060, 680), PagePicker(context, only=name)
    use = dialog.add_button("Use this value", accept, primary=True)
    use.setEnabled(False)
    picker.changed.connect(lambda: use.setEnabled(True))
    dialog.add_button("Cancel", dialog.reject)
    dialog.lay_out(label(title, "title", wrap=True), picker, grow=picker)
    picker.show_file(load)
    dialog.open()
