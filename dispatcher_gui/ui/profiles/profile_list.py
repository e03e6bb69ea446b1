"""The list of profiles, each with how it stands."""

from PySide6.QtWidgets import QHeaderView

from dispatcher_gui.app.window.snapshot import Snapshot, Standing
from dispatcher_gui.model.packets import State
from dispatcher_gui.ui.kit import words
from dispatcher_gui.ui.kit.table import Cell, Table
from dispatcher_gui.ui.kit.theme import AMBER, BLUE, GREY, RED
from dispatcher_gui.ui.kit.widgets import styled
from dispatcher_gui.ui.profiles.drafts import Drafts


class ProfileList(Table):
    def __init__(self, drafts: Drafts) -> None:
        super().__init__("Profiles", [("Profiles", 0), ("", 8)])
        self._drafts = drafts
        styled(self, "side")
        self.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.ResizeToContents)
        self.horizontalHeader().setFixedHeight(self.fontMetrics().height() + 19)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 18)
        self.chosen.connect(lambda: drafts.select(self.selected[0]) if self.selected else self._show())
        for signal in drafts.station.changed, drafts.loaded, drafts.edited:
            signal.connect(self._show)

    def _show(self) -> None:
        snapshot, drafts = self._drafts.station.snapshot, self._drafts
        rows = {key: _row(standing, snapshot) for key, standing in snapshot.profiles.items()}
        for draft in drafts.unsaved:
            picture = rows[draft.key][0].icon if draft.key in rows else "edit"
            rows[draft.key] = Cell(draft.name, picture), Cell("unsaved", colour=BLUE, right=True)
        self.fill([*rows.values()], [*rows], "No profiles yet.")
        if drafts.key in rows and self.selected != [drafts.key]:
            self.select(drafts.key)


def _row(standing: Standing, snapshot: Snapshot) -> tuple[Cell, Cell]:
    counts, picture = standing.counts, "running" if standing.running else "stopped"
    busy = counts[State.QUEUED] + counts[State.RUNNING]
    if standing.problem:
        picture, text, colour = "error", "broken", RED
    elif standing.running and f"source of {standing.key}" in snapshot.outages:
        picture, text, colour = "waiting", "can't read", AMBER
    elif counts[State.ERROR]:
        text, colour = words.counted(counts[State.ERROR], "error"), RED
    elif counts[State.WAITING]:
        picture, text, colour = (
            "waiting" if standing.running else picture,
            f"{counts[State.WAITING]:,} waiting",
            AMBER,
        )
    elif busy:
        text, colour = f"{busy:,} queued", BLUE
    elif standing.running:
        text, colour = f"{counts[State.DONE]:,} today", GREY
    else:
        text, colour = "stopped" if standing.profile and standing.profile.settings.enabled else "off", GREY
    return Cell(standing.name, picture), Cell(text, colour=colour, right=True)
