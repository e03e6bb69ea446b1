"""The steps of the selected profile. Cards and views of the sample all change them through this."""

from typing import Any

from PySide6.QtCore import QObject, Signal

from dispatcher_gui.app.window.column_renames import with_column_renames
from dispatcher_gui.app.window.field_renames import renames, with_renames
from dispatcher_gui.app.window.samples.plan import tables_of
from dispatcher_gui.app.window.samples.results import ARRIVAL
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts

StepTable = dict[str, Any]
"""A step as its profile's file has it, such as {"type": "split", "by": "account"}."""


class StepList(QObject):
    """The selected profile's steps, and which of them is selected."""

    changed = Signal()
    """The steps or the selection have changed."""

    def __init__(self, drafts: ProfileDrafts) -> None:
        super().__init__(drafts)
        self.drafts, self.context = drafts, drafts.context
        self.selected = ARRIVAL
        """A position from 0, or `ARRIVAL` for the file before the first step."""
        self._key = drafts.key
        self._last_change = ARRIVAL, self.data
        """The step that was changed last, and the profile after that."""
        self._before_renaming = self.data
        """A name is typed letter by letter, and each of its forms is put into the profile as it was at first."""
        drafts.loaded.connect(self._on_load)
        drafts.edited.connect(self._update_sample)

    @property
    def data(self) -> dict[str, Any]:
        return self.drafts.current.data if self.drafts.current else {}

    @property
    def tables(self) -> list[StepTable]:
        """They must not be changed in place."""
        return tables_of(self.data, "steps")

    def type_at(self, position: int) -> str:
        tables = self.tables
        return str(tables[position].get("type", "")).lower() if 0 <= position < len(tables) else ""

    def find(self, step_type: str) -> int | None:
        """The position of the selected step if it is of this type, or else of the first that is."""
        positions = [self.selected, *range(len(self.tables))]
        return next((position for position in positions if self.type_at(position) == step_type), None)

    def select(self, position: int) -> None:
        self.selected = position
        self.changed.emit()

    def add(self, table: StepTable, position: int | None = None) -> None:
        """Puts a step at this position, or else after the selected one, and selects it."""
        position, tables = self.selected + 1 if position is None else position, self.tables
        added = {**self.data, "steps": [*tables[:position], table, *tables[position:]]}
        self._set_with_targets(with_column_renames(added, position, {}), position)

    def change(self, position: int, table: StepTable) -> None:
        """If that renames a field or a column, the later steps and the targets follow."""
        first = self._before_renaming if self._last_change == (position, self.data) else self.data
        if (names := renames(tables_of(first, "steps")[position], table)) is None:
            first, names = self.data, renames(self.tables[position], table)
        renamed = with_renames(first, position, names) if names else first
        tables = [table if n == position else old for n, old in enumerate(tables_of(renamed, "steps"))]
        changed = with_column_renames({**renamed, "steps": tables}, position, self.tables[position])
        self._last_change, self._before_renaming = (position, changed), changed if names is None else first
        self._set_with_targets(changed, self.selected)

    def remove(self, position: int) -> None:
        tables = [table for n, table in enumerate(self.tables) if n != position]
        self._set(tables, self.selected - (position <= self.selected))

    def move(self, position: int, to: int) -> None:
        tables = self.tables
        if position != to and 0 <= to < len(tables):
            tables.insert(to, tables.pop(position))
            self._set(tables, to)

    def change_source(self, **keys: Any) -> None:
        """Sets keys of the source, such as its header row. None removes one."""
        source = {key: value for key, value in {**self.data["source"], **keys}.items() if value is not None}
        self.drafts.replace({**self.data, "source": source})
        self.drafts.edited.emit()

    def _set_with_targets(self, changed: dict[str, Any], selected: int) -> None:
        if changed.get("targets") != self.data.get("targets"):
            self.drafts.replace(changed)
        self._set(changed["steps"], selected)

    def _set(self, tables: list[StepTable], selected: int) -> None:
        self.selected = selected
        self.drafts.change("steps", tables)
        self.changed.emit()

    def _on_load(self) -> None:
        is_same_profile = self._key == self.drafts.key
        self.selected = min(self.selected, len(self.tables) - 1) if is_same_profile else ARRIVAL
        self._key = self.drafts.key
        if draft := self.drafts.current:
            self.context.sample.allow_queries(draft.document.data)
        self._update_sample()
        self.changed.emit()

    def _update_sample(self) -> None:
        self.context.sample.follow(self.drafts.key if self.drafts.current else None, self.data)
