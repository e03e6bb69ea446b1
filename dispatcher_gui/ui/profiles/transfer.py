"""Export and Import, which carry a profile to another home."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window import profile_transfer
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.profile_transfer import ExportedProfile
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.ui.forms.form import SettingsForm
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import MessageLabel, label
from dispatcher_gui.ui.widgets.layouts import column, scrolling
from dispatcher_gui.ui.widgets.picker import pick


def export_profile(parent: QWidget, drafts: ProfileDrafts) -> None:
    draft, context = drafts.current, drafts.context
    if draft is None:
        return
    if draft.is_edited:
        dialogs.inform(parent, "Save the profile first", f"{draft.name} has changes that aren't saved.")
        return

    def export(path: Path) -> str:
        files = profile_transfer.export_profile(context.home_service, draft.key, path)
        return f"Exported {', '.join([draft.name, *files])} to {path}, without passwords."

    def chosen(path: Path) -> None:
        context.run_action("It wasn't exported", partial(export, path))

    suggestion = Path.home() / profile_transfer.suggested_name(draft.name)
    pick(parent, f"Export {draft.name}", chosen, suggestion, "save")


def import_profile(parent: QWidget, drafts: ProfileDrafts, imported: Callable[[], object]) -> None:
    def read(path: Path) -> tuple[ExportedProfile, list[FormField]]:
        exported = profile_transfer.read_exported(path)
        return exported, profile_transfer.questions(exported)

    def chosen(path: Path) -> None:
        background.run(
            parent,
            partial(read, path),
            lambda found: ImportDialog(parent, drafts, *found, imported).open(),
            dialogs.on_error(parent, "It can't be imported"),
        )

    pick(parent, "Import a profile", chosen)


class ImportDialog(dialogs.Dialog):
    """A dialog that asks for an imported profile's folders and passwords."""

    def __init__(
        self,
        parent: QWidget,
        drafts: ProfileDrafts,
        exported: ExportedProfile,
        questions: Sequence[FormField],
        imported: Callable[[], object],
    ) -> None:
        super().__init__(parent, "Import a profile", 780, 200 + 46 * len(questions))
        self._drafts, self._exported, self._imported = drafts, exported, imported
        self._form, self._message = SettingsForm(questions, drafts.context, 230), MessageLabel("alarm")
        about = (
            "Choose its folders on this computer, and set its passwords, which are never exported with a "
            "profile. It is switched off at first, so that you can check where it sends before you start "
            "it."
        )
        self.add_button("Import", self._import, primary=True)
        self.add_button("Cancel", self.reject)
        body = scrolling(column(self._form, None))
        self.lay_out(label(about, "muted", wrap=True), body, self._message, grow=body)

    def _import(self) -> None:
        drafts, context = self._drafts, self._drafts.context

        def done(key: str) -> None:
            context.refresh(lambda: drafts.select(key))
            context.announced.emit("Imported. It is switched off until you start it.")
            self.accept()
            self._imported()

        if not background.is_busy(self, "import"):
            work = partial(
                profile_transfer.import_profile, context.home_service, self._exported, self._form.data
            )
            background.run(
                self, work, done, lambda reason: self._message.show_text(reworded(reason)), "import"
            )
