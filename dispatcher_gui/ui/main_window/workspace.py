"""What the window shows of an open home: the profiles, their tabs and the log."""

from pathlib import Path

from PySide6.QtCore import Qt, QTimer, QUrl
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QLabel, QStackedWidget, QTabWidget, QWidget

from dispatcher_gui.app.dry_run import DryRunContext
from dispatcher_gui.app.preview import Preview
from dispatcher_gui.app.window import config_files, connection_tests
from dispatcher_gui.app.window.config_files import Data
from dispatcher_gui.app.window.connector_info import kinds, needs_timing
from dispatcher_gui.app.window.form_messages import usual_titles
from dispatcher_gui.model.names import unused_name
from dispatcher_gui.model.packets import State
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.ui.activity.log_view import LogView
from dispatcher_gui.ui.activity.notifications import NotificationsTab
from dispatcher_gui.ui.activity.overview import OverviewTab
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.editors import data_types
from dispatcher_gui.ui.main_window.actions import TABS, WindowActions
from dispatcher_gui.ui.main_window.run_controls import RunControls
from dispatcher_gui.ui.outputs.preview import PreviewDialog
from dispatcher_gui.ui.packet_builder.dialog import PacketBuilderDialog
from dispatcher_gui.ui.packets.catalog import CatalogDialog
from dispatcher_gui.ui.packets.tab import PacketsTab
from dispatcher_gui.ui.packets.waiting_runs import WaitingRunsBar
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.profiles.profile_dialog import ProfileDialog
from dispatcher_gui.ui.profiles.profile_list import ProfileList
from dispatcher_gui.ui.profiles.profile_tab import ProfileTab
from dispatcher_gui.ui.profiles.save_bar import SaveBar
from dispatcher_gui.ui.profiles.source_tab import TIMING, SourceTab
from dispatcher_gui.ui.profiles.target_tab import TargetTab
from dispatcher_gui.ui.profiles.transfer import export_profile, import_profile
from dispatcher_gui.ui.profiles.welcome import WelcomePage, offer_recipes
from dispatcher_gui.ui.settings.dialog import open_settings
from dispatcher_gui.ui.steps.tab import StepsTab
from dispatcher_gui.ui.widgets import dialogs
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label, named
from dispatcher_gui.ui.widgets.layouts import column, fix_tab_order, framed, scroll_to_problem, split

PROFILE, SOURCE, STEPS, TARGETS, PACKETS, OVERVIEW, NOTIFICATIONS = range(len(TABS))


class Workspace(QWidget):
    """The window's content for an open home: the list of profiles, the tabs and the log."""

    def __init__(self, context: WindowContext, actions: WindowActions, status: QLabel) -> None:
        super().__init__()
        self.context, self._actions = context, actions
        drafts = self.drafts = ProfileDrafts(context)
        RunControls(drafts, actions, status)
        self._profile, self._packets = ProfileTab(drafts), PacketsTab(context)
        targets = TargetTab(drafts)
        steps = StepsTab(drafts)
        for head in steps.head, targets.head:
            head.addWidget(button("Preview…", self._preview, "preview"))
        self._setup = [QStackedWidget() for _ in range(4)]
        for stack, page in zip(self._setup, (self._profile, SourceTab(drafts), steps, targets), strict=True):
            stack.addWidget(page)
            stack.addWidget(self._placeholder_for(page))
        self.tabs, self._settings_problem = QTabWidget(), MessageLabel("alarm")
        named(self.tabs.tabBar(), "Tabs")
        tabs = *self._setup, self._packets, OverviewTab(context), NotificationsTab(context)
        for title, tab in zip(TABS, tabs, strict=True):
            self.tabs.addTab(tab, title)
        pages = framed(
            column(
                self._settings_problem,
                WaitingRunsBar(context),
                self.tabs,
                SaveBar(drafts),
                gap=0,
                grow=self.tabs,
            )
        )
        top, self.log = split("profiles", (ProfileList(drafts), 255), (pages, 1025)), LogView(context)
        splitter = split("", (top, 500), (self.log, 1), down=True)
        self.log.fold_button.toggled.connect(lambda is_open: splitter.setSizes([500, 160 if is_open else 1]))
        splitter.setStretchFactor(0, 1)
        top.setStretchFactor(1, 1)
        self.setLayout(column(splitter))
        fix_tab_order(self)
        self._connect(actions)
        context.changed.connect(self._show)
        context.packet_wanted.connect(self._show_packet)
        drafts.loaded.connect(self._show)
        drafts.edited.connect(self._show)
        drafts.start_wanted.connect(actions.start_one.trigger)
        drafts.refused.connect(self._show_first_problem)
        context.changed.emit()

    def _placeholder_for(self, page: QWidget) -> QWidget:
        """What a profile's tab shows while there is no profile."""
        if page is self._profile:
            return WelcomePage(self.drafts, self._new)
        hint = label("There is no profile yet. Press New, or pick a recipe in Profile Setup.", "muted")
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        return hint

    def _connect(self, actions: WindowActions) -> None:
        home = self.context.home
        calls = {
            actions.new: self._new,
            actions.edit: self._profile.edit,
            actions.save: self.drafts.save,
            actions.duplicate: self._duplicate,
            actions.delete: self._delete,
            actions.history: self._profile.show_history,
            actions.export: lambda: export_profile(self, self.drafts),
            actions.import_: lambda: import_profile(
                self, self.drafts, lambda: self.tabs.setCurrentIndex(PROFILE)
            ),
            actions.find: self._find,
            actions.preview: self._preview,
            actions.recipes: lambda: offer_recipes(
                self, self.drafts, lambda: self.tabs.setCurrentIndex(PROFILE)
            ),
            actions.catalog: lambda: CatalogDialog(self, self.context).open(),
            actions.build: lambda: PacketBuilderDialog(self, self.context).open(),
            actions.settings: lambda: open_settings(self, self.context),
            actions.folder: lambda: QDesktopServices.openUrl(QUrl.fromLocalFile(home.root)),
        }
        for action, call in calls.items():
            action.triggered.connect(lambda _=False, call=call: call())
            action.setEnabled(True)
        for number, action in enumerate(actions.tabs):
            action.triggered.connect(lambda _=False, number=number: self.tabs.setCurrentIndex(number))
            action.setEnabled(True)

    def _show(self) -> None:
        snapshot, draft, actions = self.context.snapshot, self.drafts.current, self._actions
        errors, usable = snapshot.counts[State.ERROR], bool(draft and not draft.document.syntax_error)
        self._set_tab_title(PACKETS, counted(errors, "error") if errors else "")
        self._set_tab_title(NOTIFICATIONS, f"{snapshot.unread:,}" if snapshot.unread else "")
        self._settings_problem.show_text(snapshot.settings_problem)
        for stack in self._setup:
            stack.setCurrentIndex(self.drafts.key is None)
        for action in actions.edit, actions.duplicate, actions.preview:
            action.setEnabled(usable)
        for action in actions.delete, actions.history, actions.export:
            action.setEnabled(draft is not None)
        actions.save.setEnabled(bool(draft and draft.is_edited))

    def _set_tab_title(self, tab: int, note: str) -> None:
        title = f"{TABS[tab]} ({note})" if note else TABS[tab]
        if self.tabs.tabText(tab) != title:
            self.tabs.setTabText(tab, title)

    def _show_first_problem(self) -> None:
        if draft := self.drafts.current:
            tabs: dict[object, int] = {("source",): SOURCE, ("steps",): STEPS, ("targets",): TARGETS}
            tabs |= {(key,): SOURCE for key in TIMING if needs_timing(draft.data)}
            tabs_with_problems = [tabs.get(problem.where[:1], PROFILE) for problem in draft.problems]
            if self.tabs.currentIndex() not in tabs_with_problems:
                self.tabs.setCurrentIndex(min(tabs_with_problems))
            QTimer.singleShot(50, self, lambda: scroll_to_problem(self.tabs.currentWidget()))

    def _show_packet(self, id: int) -> None:
        self.tabs.setCurrentIndex(PACKETS)
        self._packets.reveal(id)

    def _find(self) -> None:
        self.tabs.setCurrentIndex(PACKETS)
        self._packets.filters.search.setFocus()

    def _preview(self) -> None:
        if draft := self.drafts.current:
            key, data = draft.key, draft.data

            def make_preview(dry_run: DryRunContext, path: Path | None) -> Preview:
                return connection_tests.preview_profile(self.context.home_service, dry_run, key, data, path)

            PreviewDialog(self, self.context, draft.name, make_preview, choosing=True).open()

    def _new(self) -> None:
        def keep(data: Data) -> None:
            self.drafts.add(data)
            self.tabs.setCurrentIndex(SOURCE)

        blank = {"source": {"type": "folder"}}
        ProfileDialog(self, self.context, blank, keep, self._profile.other_names(None)).open()

    def _duplicate(self) -> None:
        if draft := self.drafts.current:
            name = unused_name(f"{draft.name} copy", self._profile.other_names(None), " {}")
            self.drafts.add({**draft.data, "name": name, "enabled": False}, draft.document.text, save=True)

    def _delete(self) -> None:
        draft, context = self.drafts.current, self.context
        if draft is None:
            return

        def remove_file() -> str:
            kept_at = config_files.delete_profile(context.home_service, draft.key)
            return f"Deleted {draft.name}. Its file is now {kept_at}"

        def delete() -> None:
            if draft.key in context.snapshot.profiles:
                context.run_action("It wasn't deleted", remove_file, self.drafts.revert)
            else:
                self.drafts.revert()

        details = "It was never saved."
        if draft.stamp:
            details = (
                "Its history stays, and so do the files in its folders. "
                "What it has not sent waits under Packets, until you resubmit or discard it."
            )
        dialogs.ask(self, f"Delete {draft.name}?", details, {"Delete": delete})


def warm_up() -> None:
    """Imports what the forms will ask for. It touches no widget."""
    data_types()
    usual_titles()
    kinds("steps")
