"""Profile Setup: the profile at a glance, with Edit at the top."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from dispatcher_gui.app.window import config_files, connection_tests, file_history
from dispatcher_gui.app.window.config_files import Data
from dispatcher_gui.app.window.connector_info import source_kind
from dispatcher_gui.app.window.connector_summaries import place_summary, target_summary
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.samples.plan import tables_of
from dispatcher_gui.app.window.step_summaries import step_summary
from dispatcher_gui.model.field_shapes import FormField, fields_of
from dispatcher_gui.model.profiles import ProfileSettings
from dispatcher_gui.model.units import format_duration
from dispatcher_gui.ui.forms.editors import LABEL_WIDTH, choice_in_words
from dispatcher_gui.ui.forms.patterns import pattern_in_words
from dispatcher_gui.ui.forms.text_files import edit_as_text
from dispatcher_gui.ui.history_dialog import HistoryDialog
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.profiles.profile_dialog import ProfileDialog
from dispatcher_gui.ui.profiles.transfer import export_profile
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, delete_widget, framed, row, scrolling
from dispatcher_gui.ui.widgets.picker import pick


class ProfileTab(QWidget):
    """The tab that summarises the selected profile, with buttons to edit it and to send it a file."""

    def __init__(self, drafts: ProfileDrafts) -> None:
        super().__init__()
        self._drafts, self._context = drafts, drafts.context
        self._edit = button("Edit", self.edit, "edit")
        self._as_text = button("Edit as text…", self._edit_text)
        self._history = button("History…", self.show_history)
        self._export = button("Export…", lambda: export_profile(self, drafts))
        self._send_file = button("Send a file…", self._choose_file)
        self._schedules: dict[str, str] = {}
        self._problem, self._summary = MessageLabel("alarm"), column()
        self._shown: list[tuple[str, str]] = []
        self._card: QWidget | None = None
        buttons = row(self._edit, self._as_text, self._history, self._export, None, self._send_file)
        page = column(buttons, self._problem, self._summary, None, margin=18, gap=14)
        self.setLayout(column(scrolling(page, widest=860)))
        for signal in drafts.loaded, drafts.edited, drafts.checked, self._context.changed:
            signal.connect(self._show)

    def _show(self) -> None:
        draft, snapshot = self._drafts.current, self._context.snapshot
        self._edit.setEnabled(bool(draft and not draft.document.syntax_error))
        self._as_text.setEnabled(bool(draft and not draft.is_edited))
        self._send_file.setEnabled(bool(draft and not draft.is_edited and not draft.document.syntax_error))
        saved = snapshot.profiles.get(draft.key) if draft else None
        self._history.setEnabled(bool(saved))
        self._export.setEnabled(bool(saved))
        outage = snapshot.outages.get(f"source of {self._drafts.key}")
        if draft and draft.is_edited:
            on_other_tabs = ("source",), ("steps",), ("targets",)
            problems = [problem for problem in draft.problems_at() if problem.where[:1] not in on_other_tabs]
            self._problem.show_text("\n".join(capitalised(reworded(problem.message)) for problem in problems))
        elif saved and saved.problem:
            self._problem.show_text(reworded(saved.problem))
        elif (
            draft
            and not outage
            and not self._context.home_service.settings.sends_mail
            and _has_mail_target(draft.data)
        ):
            self._problem.show_text(
                "No mail server is set, so nothing can be mailed yet. Set one in Settings."
            )
        else:
            self._problem.show_text(reworded(outage.error) if outage else "")
        rows = []
        if draft and not draft.document.syntax_error:
            is_started = bool(
                saved and saved.running and saved.profile and not saved.profile.settings.enabled
            )
            data = draft.data
            if is_started and data.get("enabled") is False:  # Start overrides the file, and doesn't edit it.
                data = {**data, "enabled": "Yes, it was started by hand"}
            rows = [*_summary_rows(data, self._describe)]
        if rows != self._shown:
            self._shown = rows
            self._lay_out(rows)

    def _describe(self, expression: str) -> str:
        """A schedule shows as written until its sentence is ready."""

        def described(summary: connection_tests.ScheduleSummary) -> None:
            self._schedules[expression] = summary.description
            self._show()

        if expression not in self._schedules:
            self._schedules[expression] = expression
            background.run(self, lambda: connection_tests.schedule(expression), described, lambda _: None)
        return self._schedules[expression]

    def _choose_file(self) -> None:
        context, draft = self._context, self._drafts.current
        assert draft

        def send(path: Path) -> str:
            home_service = context.home_service
            profile = home_service.profiles.require(draft.key)
            [id] = home_service.submit([home_service.item_for(path, profile)], profile)
            return context.controller.dispatch([draft.key], f"{path.name} is packet {id}.")

        def chosen(path: Path) -> None:
            context.run_action("It wasn't sent", lambda: send(path))

        pick(self, f"Send a file to the targets of {draft.name}", chosen)

    def _lay_out(self, rows: list[tuple[str, str]]) -> None:
        if self._card:
            delete_widget(self._card)
        grid = QGridLayout()
        grid.setContentsMargins(16, 14, 16, 14)
        grid.setVerticalSpacing(12)
        grid.setColumnMinimumWidth(0, LABEL_WIDTH)
        grid.setColumnStretch(1, 1)
        for number, (title, text) in enumerate(rows):
            grid.addWidget(label(title, "muted"), number, 0, Qt.AlignmentFlag.AlignTop)
            grid.addWidget(label(text, "" if number else "strong", wrap=True), number, 1)
        self._card = framed(grid, "card" if rows else "")
        self._summary.addWidget(self._card)

    def other_names(self, own_key: str | None) -> list[str]:
        names = {key: profile.name for key, profile in self._context.snapshot.profiles.items()}
        names |= {key: draft.name for key, draft in self._drafts.all.items()}
        return [name for key, name in names.items() if key != own_key]

    def edit(self) -> None:
        def save(data: Data) -> None:
            self._drafts.replace(data)
            self._drafts.save()

        if (draft := self._drafts.current) and not draft.document.syntax_error:
            ProfileDialog(self, self._context, draft.data, save, self.other_names(draft.key)).open()

    def show_history(self) -> None:
        def restored() -> None:
            if draft and draft.is_edited:
                self._context.announced.emit(
                    "Restored. Your unsaved changes are still shown: save or revert them."
                )

        if draft := self._drafts.current:
            files = partial(file_history.files_of_profile, self._context.home_service, draft.key)
            HistoryDialog(self, self._context, draft.name, files, restored).open()

    def _edit_text(self) -> None:
        def saved(key: str) -> None:
            self._context.refresh()
            self._drafts.say_missing_programs(key)

        if draft := self._drafts.current:
            problems_of = partial(config_files.profile_problems, self._context.home_service, draft.key)
            edit_as_text(self, self._context.home, draft.document, problems_of, partial(saved, draft.key))


def _has_mail_target(data: Data) -> bool:
    return any(str(target.get("type")).lower() == "email" for target in tables_of(data, "targets"))


def _summary_rows(data: Data, describe: Callable[[str], str]) -> Iterator[tuple[str, str]]:
    kind = source_kind(data)
    defaults = {
        "name": "As its file",
        "description": "None",
        "pattern": getattr(kind, "default_pattern", "") or "Every file",
        "poll": format_duration(kind.default_poll) if kind and kind.default_poll else "None",
    }
    if data.get("cron"):
        defaults["poll"] = "By its schedule"
    for field in fields_of(ProfileSettings):
        if field.shape.widget == "cron" and data.get(field.key):
            yield field.title, describe(str(data[field.key]))
        elif field.key in data or field.key in defaults:
            yield field.title, _display_value(field, data.get(field.key, defaults.get(field.key)))
    targets = data.get("targets")
    yield "Source", place_summary("sources", data.get("source"))
    if steps := tables_of(data, "steps"):
        yield "Steps", "\n".join(f"{n}. {step_summary(step)}" for n, step in enumerate(steps, 1))
    if isinstance(targets, list):
        yield "Targets", "\n".join(map(target_summary, targets))


def _display_value(field: FormField, value: Any) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    if field.shape.offers == "patterns":
        return pattern_in_words(str(value))
    if isinstance(value, dict):
        return ", ".join(f"{key}: {item}" for key, item in value.items()) or "As in Settings"
    return choice_in_words(value) if field.shape.kind == "choice" else str(value)
