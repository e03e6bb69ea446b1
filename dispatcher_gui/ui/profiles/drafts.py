"""The profiles as they are being edited. Edits stay with their profile until they are saved or reverted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from PySide6.QtCore import QObject, Signal

from dispatcher_gui.app import missing_programs
from dispatcher_gui.app.window import config_files
from dispatcher_gui.app.window.config_files import ConfigFile, Data, FileChangedError
from dispatcher_gui.app.window.first_runs import Backlog, backlogs
from dispatcher_gui.engine.profiles import parse_profile
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.validation import Problem, Where
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background, dialogs


@dataclass
class ProfileDraft:
    """One profile as it is being edited."""

    key: str
    document: ConfigFile
    data: Data
    stamp: object = None
    """The stamp of the file that it was read from, or None if it has never been saved."""
    problems: Sequence[Problem] = ()
    outdated: bool = False
    """Whether its file has changed while it had unsaved edits."""
    checked: bool = False
    """Whether saving has been tried, after which blank fields are marked too."""
    starts_once_saved: bool = False

    @property
    def name(self) -> str:
        return str(self.data.get("name") or self.key)

    @property
    def is_edited(self) -> bool:
        return self.stamp is None or self.data != self.document.data

    def problems_at(self, *place: str | int) -> list[Problem]:
        return [
            Problem(problem.where[len(place) :], problem.message)
            for problem in self.problems
            if problem.where[: len(place)] == place and (self.checked or self._is_filled(problem.where))
        ]

    def _is_filled(self, where: Where) -> bool:
        value: Any = self.data
        try:
            for step in where:
                value = value[step]
        except LookupError:
            # A missing step before the last may only be the name of a union's alternative.
            return step != where[-1]
        except TypeError:
            return True
        return value not in ("", [])


class ProfileDrafts(QObject):
    """The drafts of all profiles, and which one is selected."""

    loaded = Signal()
    """Emitted when another draft is selected, or the current one's data changes outside the forms."""
    edited = Signal()
    checked = Signal()
    refused = Signal()
    """Emitted when problems prevent a save."""
    start_wanted = Signal()
    """Emitted when the selected profile has been saved, and is to be started."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__(context)
        self.context, self.home_service = context, context.home_service
        self.all: dict[str, ProfileDraft] = {}
        self.key: str | None = None
        self._check_soon = background.debounced(self, 300, self._check)
        context.changed.connect(self._sync_with_files)

    @property
    def current(self) -> ProfileDraft | None:
        return self.all.get(self.key or "")

    @property
    def unsaved(self) -> list[ProfileDraft]:
        return [draft for draft in self.all.values() if draft.is_edited]

    def select(self, key: str | None) -> None:
        if key != self.key:
            self.key = key
            self._emit_loaded()
            self._sync_with_files()

    def _emit_loaded(self) -> None:
        self.loaded.emit()
        self._check()

    def _sync_with_files(self) -> None:
        saved_profiles = self.context.snapshot.profiles
        for draft in [*self.all.values()]:
            if draft.key not in saved_profiles and draft.stamp and not draft.is_edited:
                del self.all[draft.key]
        if self.key not in saved_profiles and not self.current:
            first = next(iter((*saved_profiles, *self.all)), None)
            if first != self.key:
                self.select(first)
            return
        saved, shown = saved_profiles.get(self.key or ""), self.current
        if saved and (not shown or shown.stamp != saved.stamp):
            key, stamp, home = saved.key, saved.stamp, self.context.home
            background.run(
                self,
                lambda: config_files.read(config_files.profile_path(home, key)),
                lambda document: self._on_file_read(key, stamp, document),
                lambda reason: self._on_file_read(
                    key, stamp, ConfigFile(home.profiles / f"{key}.toml", syntax_error=reason)
                ),
            )

    def _on_file_read(self, key: str, stamp: object, document: ConfigFile) -> None:
        draft = self.all.get(key)
        if draft and (document.text == draft.document.text or draft.is_edited):
            draft.stamp, draft.outdated = stamp, document.text != draft.document.text
            self.edited.emit()
        else:
            self.all[key] = ProfileDraft(key, document, document.data, stamp, checked=True)
            if key == self.key:
                self._emit_loaded()

    def add(self, data: Data, text: str = "", save: bool = False, start: bool = False) -> None:
        """Adds a profile, which has no file until it is saved. `text` supplies its comments and layout."""

        def create(key: str) -> None:
            document = ConfigFile(self.context.home.profiles / f"{key}.toml", text)
            self.all[key] = ProfileDraft(key, document, data, starts_once_saved=start)
            self.select(key)
            if save:
                self.save()

        name, taken = str(data.get("name", "")), [*self.all]
        background.run(self, lambda: config_files.new_key(self.home_service, name, taken), create)

    def change(self, key: str, value: Any) -> None:
        if draft := self.current:
            # Blank fields aren't marked when editing has only just begun.
            draft.checked &= draft.is_edited
            draft.data = {
                name: item for name, item in {**draft.data, key: value}.items() if item not in (None, [])
            }
            self.edited.emit()
            self._check_soon()

    def replace(self, data: Data) -> None:
        if draft := self.current:
            draft.data = data
            self._emit_loaded()

    def revert(self) -> None:
        self.all.pop(self.key or "", None)
        self._emit_loaded()
        self._sync_with_files()

    def _check(self) -> None:
        if (draft := self.current) and not draft.document.syntax_error:
            data = draft.data
            work = partial(config_files.profile_problems, self.home_service, draft.key, data)
            background.run(
                self,
                work,
                lambda problems: self._set_problems(draft, problems),
                lambda reason: self._set_problems(draft, [Problem((), reason)]),
                topic="check",
            )

    def _set_problems(self, draft: ProfileDraft, problems: Sequence[Problem]) -> None:
        draft.problems = problems
        self.checked.emit()

    def save(self) -> None:
        draft = self.current
        if not draft or not draft.is_edited or background.is_busy(self, "save"):
            return
        data, draft.checked = draft.data, True
        would_start = draft.stamp is None and self.context.snapshot.starts_new_profiles

        def validate() -> tuple[Sequence[Problem], list[Backlog]]:
            if problems := config_files.profile_problems(self.home_service, draft.key, data):
                return problems, []
            profile = parse_profile(draft.key, data, self.home_service.context)
            starting = [profile] if would_start and profile.settings.enabled else []
            return (), backlogs(self.home_service, starting)

        def validated(result: tuple[Sequence[Problem], list[Backlog]]) -> None:
            problems, waiting = result
            self._set_problems(draft, problems)
            if problems:
                self.refused.emit()
            elif waiting:
                self._confirm_backlog(draft, data, waiting[0])
            else:
                self._write(draft, data)

        background.run(self, validate, validated, self._show_save_error, topic="save")

    def _confirm_backlog(self, draft: ProfileDraft, data: Data, backlog: Backlog) -> None:
        def switched_off() -> None:
            self.replace({**data, "enabled": False})
            self._write(draft, draft.data)

        dialogs.ask(
            self.context.window,
            f"{draft.name} will take {counted(backlog.files, 'file')}",
            f"{backlog}\n\nDispatcher is monitoring, so the profile starts as soon as it is saved.",
            {"Save and start": lambda: self._write(draft, data), "Save switched off": switched_off},
        )

    def _write(self, draft: ProfileDraft, data: Data, overwrite: bool = False) -> None:
        document = draft.document

        def written(result: ConfigFile | FileChangedError) -> None:
            if isinstance(result, FileChangedError):
                answers = {"Save mine": lambda: self._write(draft, data, True), "Load theirs": self.revert}
                dialogs.ask(self.context.window, "The file has changed", str(result), answers)
            else:
                draft.document, draft.outdated = result, False
                self.context.announced.emit(f"Saved {draft.name}.")
                self.say_missing_programs(draft.key)
                starts, draft.starts_once_saved = draft.starts_once_saved, False
                # By its key, since the draft may have been read anew from the file while that was being saved.
                self.context.refresh(self.start_wanted.emit if starts and draft.key == self.key else None)

        work = partial(config_files.save_data, self.context.home, document, data, overwrite)
        background.run(self, work, written, self._show_save_error, "save")

    def say_missing_programs(self, key: str) -> None:
        """Says if the profile, as it is saved, needs a program that this computer lacks."""

        def find() -> tuple[str, list[str]]:
            data = config_files.read(config_files.profile_path(self.context.home, key)).data
            profile = parse_profile(key, data, self.home_service.context)
            return profile.name, [
                *missing_programs.for_templates(profile),
                *missing_programs.for_files(profile),
            ]

        def say(found: tuple[str, list[str]]) -> None:
            name, needs = found
            if needs:
                title = f"{name} is saved, but needs another program"
                dialogs.inform(self.context.window, title, "\n\n".join(needs))

        # A profile that can't be read says so on its own tab.
        background.run(self, find, say, lambda _: None)

    def _show_save_error(self, reason: str) -> None:
        dialogs.inform(self.context.window, "The profile wasn't saved", reason)
