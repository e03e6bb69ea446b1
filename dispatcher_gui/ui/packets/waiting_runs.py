"""The bar that says that a run waits for approval, whichever tab is open."""

from functools import partial

from PySide6.QtWidgets import QFrame, QMenu

from dispatcher_gui.model.held_runs import WaitingRun
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.packets.approval import ApprovalDialog
from dispatcher_gui.ui.widgets.basic import button, label, pop_up_below, styled
from dispatcher_gui.ui.widgets.layouts import row
from dispatcher_gui.ui.widgets.theme import icon

_MAX_OFFERED = 20


class WaitingRunsBar(QFrame):
    """A bar that names the oldest run that waits, and opens its approval. It is hidden while none does."""

    def __init__(self, context: WindowContext) -> None:
        super().__init__()
        self._context = context
        mark, self._text = label(), label(wrap=True)
        mark.setPixmap(icon("held").pixmap(16, 16))
        self._others = button("Other runs…", self._offer_others)
        self._review_first = button(
            "Review…", lambda: self._review(context.snapshot.waiting_runs[0]), role="primary"
        )
        layout = row(mark, self._text, self._others, self._review_first, grow=self._text)
        layout.setContentsMargins(14, 6, 12, 6)
        styled(self, "bar").setLayout(layout)
        self.hide()
        context.changed.connect(self._show)

    def _title(self, run: WaitingRun) -> str:
        name = f"the rest of {run.name}" if run.is_partly_approved else run.name
        return f"{self._context.snapshot.name_of(run.profile)}: {name}"

    def _show(self) -> None:
        runs, rebuilt = self._context.snapshot.waiting_runs, self._context.snapshot.rebuilt_runs
        if runs:
            others = f", as {'does' if len(runs) == 2 else 'do'} {len(runs) - 1:,} more" if runs[1:] else ""
            self._text.setText(f"{self._title(runs[0])} waits for your approval{others}.")
        elif rebuilt:  # The bar stays, or the tabs below it would jump.
            self._text.setText(f"{self._title(rebuilt[0])} is being prepared again.")
        self._review_first.setEnabled(bool(runs))
        self._others.setVisible(len(runs) > 1)
        self.setVisible(bool(runs or rebuilt))

    def _offer_others(self) -> None:
        menu = QMenu(self)
        menu.aboutToHide.connect(menu.deleteLater)
        for run in self._context.snapshot.waiting_runs[1 : _MAX_OFFERED + 1]:
            menu.addAction(self._title(run).replace("&", "&&"), partial(self._review, run))
        pop_up_below(self._others, menu)

    def _review(self, run: WaitingRun) -> None:
        ApprovalDialog(self, self._context, run.id, run.name).open()
