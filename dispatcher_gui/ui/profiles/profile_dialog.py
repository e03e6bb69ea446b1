"""The Add/Edit Profile window."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.editing import Data
from dispatcher_gui.model.profiles import ProfileSettings
from dispatcher_gui.model.validation import Problem, validate
from dispatcher_gui.ui import background, words
from dispatcher_gui.ui.dialogs import Dialog
from dispatcher_gui.ui.forms.form import form_of
from dispatcher_gui.ui.parts import Remark, column, row, scrolling
from dispatcher_gui.ui.profiles.matches import Matches, lists_files
from dispatcher_gui.ui.station import Station


class ProfileDialog(Dialog):
    def __init__(
        self,
        parent: QWidget,
        station: Station,
        data: Data,
        keep: Callable[[Data], object],
        others: Sequence[str],
    ) -> None:
        is_new = "name" not in data and {*data.get("source", ())} == {"type"}
        shows_files = lists_files(data) and not is_new
        super().__init__(parent, "Add/Edit Profile", 1100 if shows_files else 640, 560)
        self._before, self._keep, self._is_new = data, keep, is_new
        self._others = {name.casefold() for name in others}
        self.form, self._remark = form_of(ProfileSettings, station, labels=110), Remark("alarm")
        self.form.load(data)
        self.form.edited.connect(background.debounced(self, 300, self._check))
        inside = column(self.form, None)
        inside.setContentsMargins(0, 0, 8, 0)
        body = row(scrolling(inside), gap=12)
        if shows_files:
            matches = Matches(station)
            matches.follow(data)
            self.form.edited.connect(lambda: matches.follow(self.form.data))
            body.addWidget(matches)
            body.setStretch(0, 1)
            body.setStretch(1, 1)
        self.add_button("Next" if is_new else "Save", self._finish, primary=True)
        self.add_button("Cancel", self.reject)
        self.lay_out(body, self._remark, grow=body)
        self.form.focus()

    def is_edited(self) -> bool:
        return self.form.data != self._before

    def _check(self, finishing: bool = False) -> bool:
        own: dict[str, Any] = {k: v for k, v in self.form.data.items() if k not in ("source", "targets")}
        problems: list[Problem] = []
        validate(ProfileSettings, own, problems)
        name = str(own.get("name", "")).strip()
        if finishing and self._is_new and not name:
            problems.append(Problem(("name",), "give the profile a name."))
        if name.casefold() in self._others:
            problems.append(Problem(("name",), "another profile has this name."))
        self._remark.say("\n".join(words.sentence(str(each)) for each in self.form.show_problems(problems)))
        return not problems

    def _finish(self) -> None:
        if self._check(finishing=True):
            self.accept()
            self._keep(self.form.data)
