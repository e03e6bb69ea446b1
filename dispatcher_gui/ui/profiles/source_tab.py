"""Source Setup."""

from PySide6.QtWidgets import QWidget

from dispatcher_gui.ui.parts import boxed, column, scrolling, split
from dispatcher_gui.ui.profiles.connector import ConnectorPanel
from dispatcher_gui.ui.profiles.drafts import Drafts
from dispatcher_gui.ui.profiles.matches import Matches, lists_files


class SourceTab(QWidget):
    def __init__(self, drafts: Drafts) -> None:
        super().__init__()
        self._drafts = drafts
        self._panel, self._matches = ConnectorPanel(drafts.station, "sources"), Matches(drafts.station)
        self._files = boxed(column(self._matches, margin=14))
        form = scrolling(column(self._panel, None, margin=18), widest=860)
        self.setLayout(column(split("source", (form, 490), (self._files, 560))))
        self._panel.edited.connect(lambda: drafts.change("source", self._panel.data))
        drafts.loaded.connect(self._load)
        drafts.edited.connect(self._follow)
        drafts.checked.connect(self._show_problems)

    def _load(self) -> None:
        draft = self._drafts.current
        self.setEnabled(bool(draft and not draft.document.fault))
        if draft:
            self._panel.load(draft.data.get("source"))
            self._follow()
            if draft.stamp is None and self._panel.data == {"type": "folder"} and self._panel.form:
                self._panel.form.focus()

    def _follow(self) -> None:
        if draft := self._drafts.current:
            self._files.setVisible(lists_files(draft.data))
            self._matches.follow(draft.data)

    def _show_problems(self) -> None:
        if draft := self._drafts.current:
            self._panel.show_problems(draft.problems_at("source"))
