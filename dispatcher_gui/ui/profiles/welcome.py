"""What a home with no profile offers: the recipes, a blank profile and the demo."""

import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from textwrap import wrap

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from dispatcher_gui.app import recipes
from dispatcher_gui.app.recipes import ReadyMadeProfile
from dispatcher_gui.model.bundled import own_command
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.profiles.questions.dialog import QuestionsDialog
from dispatcher_gui.ui.profiles.transfer import import_profile
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label, named, tool_tip
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.layouts import column, fix_tab_order, row
from dispatcher_gui.ui.widgets.table import TableWidget

_CARD_CHARACTERS, _CARD_HEIGHT = 22, 58


class RecipePicker(QWidget):
    """The list of recipes, under a button for each of the most used."""

    def __init__(self, drafts: ProfileDrafts, added: Callable[[], object]) -> None:
        super().__init__()
        self._drafts, self._added = drafts, added
        self._recipes: dict[str, ReadyMadeProfile] = {}
        self._table, self._about = (
            TableWidget("Recipes", [("Recipe", 26), ("What it does", 0)]),
            MessageLabel(),
        )
        self._samples = named(QCheckBox("Just try it, on sample files"), "Just try it")
        self._use = button("Use this recipe", self._use_selected, role="primary")
        self.footer = row(self._use, self._samples, None, gap=12)
        self._featured = row(gap=10)
        self.setLayout(
            column(self._featured, self._table, self._about, self.footer, gap=10, grow=self._table)
        )
        self._table.chosen.connect(self._describe)
        self._table.activated.connect(lambda: self._use_selected())
        self._use.setEnabled(False)

    def showEvent(self, event: QShowEvent) -> None:
        if not self._recipes:
            background.run(self, recipes.recipes, self._list, self._about.show_error, "list")

    def _list(self, found: Sequence[ReadyMadeProfile]) -> None:
        self._recipes = {
            recipe.key: recipe
            for recipe in sorted(found, key=lambda recipe: (bool(recipe.needs), recipe.name))
        }
        self._table.fill(
            [[recipe.name, recipe.description] for recipe in self._recipes.values()], [*self._recipes]
        )
        self._table.selectRow(0)
        for recipe in sorted((recipe for recipe in found if recipe.featured), key=attrgetter("featured")):
            card = button("\n".join(wrap(recipe.name, _CARD_CHARACTERS)), partial(self._use_recipe, recipe))
            card.setToolTip(tool_tip(recipe.description))
            card.setMinimumHeight(_CARD_HEIGHT)
            self._featured.addWidget(named(card, recipe.name), 1)
        fix_tab_order(self)

    def _describe(self) -> None:
        self._use.setEnabled(bool(self._table.selected))
        for key in self._table.selected:
            recipe = self._recipes[key]
            self._about.show_text(
                recipe.description + (f" It needs {recipe.needs.rstrip('.')}." if recipe.needs else "")
            )

    def _use_selected(self) -> None:
        self._use_recipe(self._recipes[self._table.selected[0]])

    def _use_recipe(self, recipe: ReadyMadeProfile) -> None:
        if self._samples.isChecked():
            self._install_with_samples(recipe)
        else:
            QuestionsDialog(self, self._drafts, recipe, self._added).open()

    def _install_with_samples(self, recipe: ReadyMadeProfile) -> None:
        drafts, context = self._drafts, self._drafts.context
        # With an engine running, an enabled recipe would start at once with its made-up addresses.
        enabled = not context.snapshot.starts_new_profiles

        def installed(key: str) -> None:
            context.refresh(lambda: drafts.select(key))
            context.announced.emit(f"Added {recipe.name}. Look over its source and targets, then start it.")
            self._added()

        if not background.is_busy(self, "install"):
            work = partial(recipes.install, recipe, context.home, samples=True, enabled=enabled)
            background.run(self, work, installed, self._about.show_error, "install")


def offer_recipes(parent: QWidget, drafts: ProfileDrafts, added: Callable[[], object]) -> None:
    def close() -> None:
        dialog.accept()
        added()

    dialog = Dialog(parent, "New from a recipe", 880, 580)
    picker = RecipePicker(drafts, close)
    picker.footer.addWidget(button("Cancel", dialog.reject))
    dialog.buttons.hide()
    dialog.lay_out(picker, grow=picker)
    dialog.open()


class WelcomePage(QWidget):
    """The page that a home with no profile shows."""

    def __init__(self, drafts: ProfileDrafts, new: Callable[[], object]) -> None:
        super().__init__()
        self._context = drafts.context
        picker = RecipePicker(drafts, lambda: None)
        picker.footer.addWidget(button("Start from nothing", new))
        picker.footer.addWidget(button("Import…", lambda: import_profile(self, drafts, lambda: None)))
        picker.footer.addWidget(button("Try the demo", self._demo))
        about = (
            "A profile takes files, converts them and delivers them. Pick a recipe, and answer its questions."
        )
        header = column(label("Welcome to Dispatcher", "title"), label(about, "muted", wrap=True), gap=4)
        self.setLayout(column(header, picker, margin=18, gap=12, grow=picker))

    def _demo(self) -> None:
        command = own_command("demo")

        def run() -> None:
            null = subprocess.DEVNULL
            result = subprocess.run(
                command,
                stdin=null,
                stdout=null,
                stderr=subprocess.PIPE,
                errors="replace",
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            if result.returncode == 2:
                raise DispatcherError(result.stderr[-1000:])

        self._context.announced.emit(
            "The demo opens in a window of its own, with sample files in a temporary folder."
        )
        self._context.run_action("The demo didn't run", run)
