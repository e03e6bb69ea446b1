"""Source Setup."""

from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.connector_info import lists_files, needs_timing
from dispatcher_gui.model.field_shapes import fields_of
from dispatcher_gui.model.profiles import ProfileSettings
from dispatcher_gui.ui.forms.form import SettingsForm
from dispatcher_gui.ui.profiles.connector import ConnectorPanel
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.profiles.source_files import SourceFilesPanel
from dispatcher_gui.ui.widgets.basic import label
from dispatcher_gui.ui.widgets.layouts import column, framed, scrolling, split

TIMING = ("poll", "cron")


class SourceTab(QWidget):
    """The tab that edits the selected profile's source, beside the files that it holds."""

    def __init__(self, drafts: ProfileDrafts) -> None:
        super().__init__()
        self._drafts = drafts
        self._panel, self._matches = (
            ConnectorPanel(drafts.context, "sources"),
            SourceFilesPanel(drafts.context),
        )
        self._files = framed(column(self._matches, margin=14))
        self._timing = SettingsForm(
            [field for field in fields_of(ProfileSettings) if field.key in TIMING], drafts.context
        )
        self._timing_box = framed(column(label("When to check", "strong"), self._timing))
        self._timing.edited.connect(self._on_timing_edit)
        form = scrolling(column(self._panel, self._timing_box, None, margin=18, gap=14), widest=860)
        self.setLayout(column(split("source", (form, 490), (self._files, 560))))
        self._panel.edited.connect(lambda: drafts.change("source", self._panel.data))
        drafts.loaded.connect(self._load)
        drafts.edited.connect(self._update)
        drafts.checked.connect(self._show_problems)

    def _load(self) -> None:
        draft = self._drafts.current
        self.setEnabled(bool(draft and not draft.document.syntax_error))
        if draft:
            self._panel.load(draft.data.get("source"))
            self._timing.load(draft.data)
            self._update()
            if draft.stamp is None and self._panel.data == {"type": "folder"} and self._panel.form:
                self._panel.form.focus()

    def _on_timing_edit(self) -> None:
        for key in TIMING:
            self._drafts.change(key, self._timing.data.get(key))

    def _update(self) -> None:
        if draft := self._drafts.current:
            self._files.setVisible(lists_files(draft.data))
            self._timing_box.setVisible(needs_timing(draft.data))
            self._matches.follow(draft.data)

    def _show_problems(self) -> None:
        if draft := self._drafts.current:
            self._panel.show_problems(draft.problems_at("source"))
            self._timing.show_problems(problem for problem in draft.problems_at() if problem.where)
