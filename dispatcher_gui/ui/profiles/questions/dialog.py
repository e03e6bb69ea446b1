"""A recipe's questions, a page at a time, and then its preview."""

from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QDialogButtonBox, QWidget

from dispatcher_gui.app.questions.recipe_setup import FailedTest, RecipeSetup
from dispatcher_gui.app.recipes import ReadyMadeProfile
from dispatcher_gui.app.sign_in import remove_unused_secrets
from dispatcher_gui.app.window.config_files import Data
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model.questions import Answers
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.outputs.preview import PreviewDialog
from dispatcher_gui.ui.profiles.connector import confirm_trust
from dispatcher_gui.ui.profiles.drafts import ProfileDrafts
from dispatcher_gui.ui.profiles.questions.answer_pages import AnswerPages
from dispatcher_gui.ui.profiles.questions.editors import SignInEditor
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, label
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import column, row
from dispatcher_gui.ui.widgets.manual import set_recipe

_GO_ON_ANYWAY = "Correct it, or press Preview again to go on anyway."
_NO_ENCRYPTION = 'set security = "none" under [mail]'


class QuestionsDialog(Dialog):
    """The dialog that makes a profile of a recipe. The home gets nothing until the user has seen the preview."""

    def __init__(
        self, parent: QWidget, drafts: ProfileDrafts, recipe: ReadyMadeProfile, added: Callable[[], object]
    ) -> None:
        super().__init__(parent, recipe.name, 820, 630)
        set_recipe(self, recipe.key)
        self._drafts, self._context, self._added = drafts, drafts.context, added
        self._setup = RecipeSetup(recipe, self._context.home_service)
        self._pages = AnswerPages(self._context, self._setup)
        self._first_answers = self._pages.answers
        self._failed_with: dict[str, Answers] = {}
        """The answers with which each question's server has failed its test."""
        self._title, self._page_number = label("", "title"), label("", "muted")
        self._message, self._activity = MessageLabel("alarm"), label("", "muted")
        self._back = button("Back", lambda: self._pages.show_page(self._pages.currentIndex() - 1))
        self._next = self.add_button("Next", self._go_on_unless_busy, primary=True)
        self.add_button("Cancel", self.reject)
        about = label(recipe.description, "muted", wrap=True)
        header = column(row(self._title, None, self._page_number), about, gap=4)
        self.lay_out(
            header, self._pages, self._message, grow=self._pages, beside=(self._back, self._activity)
        )
        self._pages.currentChanged.connect(self._show_page_title)
        self.finished.connect(self._clean_up)
        self._show_page_title()
        self._pages.show_page(0)

    def _clean_up(self) -> None:
        accounts = [account for editor in self.findChildren(SignInEditor) for account in editor.accounts]
        background.run(self._context, partial(remove_unused_secrets, self._context.home, accounts))
        background.run(self._context, self._setup.own_files.close)

    def is_edited(self) -> bool:
        return self._pages.answers != self._first_answers

    @property
    def _is_last_page(self) -> bool:
        return self._pages.currentIndex() == self._pages.count() - 1

    def _show_page_title(self) -> None:
        number, count = self._pages.currentIndex(), self._pages.count()
        self._title.setText(self._pages.pages[number][0].page or self.windowTitle())
        self._page_number.setText(f"{number + 1} of {count}" if count > 1 else "")
        self._back.setVisible(number > 0)
        self._next.setText(verb := "Preview" if self._is_last_page else "Next")
        self._next.setAccessibleName(verb)

    def _set_activity(self, activity: str) -> None:
        self._activity.setText(activity)
        self._back.setEnabled(not activity)

    def _fail(self, reason: str) -> None:
        self._show_problems([Problem((), reason)])

    def _show_problems(self, problems: Sequence[Problem]) -> None:
        self._set_activity("")
        others = self._pages.show_problems(problems)
        self._message.show_text("\n".join(capitalised(reworded(problem.message)) for problem in others))

    def _go_on_unless_busy(self) -> None:
        # The button stays enabled meanwhile, or the focus would move on to Cancel.
        if not self._activity.text():
            self._go_on()

    def _go_on(self) -> None:
        def checked(mistakes: list[Problem]) -> None:
            mistakes = mistakes or self._pages.take_warnings()
            self._show_problems(mistakes)
            if not mistakes and self._is_last_page:
                self._check_profile(answers)
            elif not mistakes:
                self._pages.show_page(self._pages.currentIndex() + 1)

        self._set_activity("Checking…")
        if not self._pages.is_settled():
            return QTimer.singleShot(50, self, self._go_on)
        answers, so_far = self._pages.answers, self._pages.pages[: self._pages.currentIndex() + 1]
        work = partial(self._setup.mistakes, answers, [question for page in so_far for question in page])
        return background.run(self, work, checked, self._fail)

    def _check_profile(self, typed: Answers) -> None:
        def check() -> tuple[Answers, list[Problem]]:
            answers = self._setup.with_passwords_kept(typed)
            return answers, self._setup.problems(answers)

        def checked(result: tuple[Answers, list[Problem]]) -> None:
            answers, problems = result
            self._show_problems(problems)
            if not problems:
                self._test_servers(typed, answers)

        self._set_activity("Checking…")
        background.run(self, check, checked, self._fail)

    def _test_servers(self, typed: Answers, answers: Answers, trusted: str = "") -> None:
        def tested(failure: FailedTest | None) -> None:
            self._set_activity("")
            if failure is None:
                self._preview(answers)
            elif failure.is_new_host:
                confirm_trust(self, failure.reason, lambda: self._test_servers(typed, answers, failure.key))
            else:
                self._failed_with[failure.key] = typed
                self._show_problems([self._at_its_remedy(failure)])

        self._set_activity("Trying the connections…")
        skipped = [key for key, before in self._failed_with.items() if before == typed]
        background.run(self, partial(self._setup.failed_test, answers, skipped, trusted), tested, self._fail)

    def _at_its_remedy(self, failure: FailedTest) -> Problem:
        """A message about the mail server's encryption names Settings, but here that is one of the questions."""
        key, reason = failure.key, failure.reason
        for question in self._setup.questions:
            if question.kind == "encryption" and _NO_ENCRYPTION in reason:
                key, reason = question.key, reason.replace(_NO_ENCRYPTION, "choose None here")
        return Problem((key,), f"{reason} {_GO_ON_ANYWAY}")

    def _preview(self, answers: Answers) -> None:
        def save(start: bool) -> None:
            preview.accept()
            self._save(answers, start)

        make_preview = partial(self._setup.preview, answers)
        preview = PreviewDialog(self, self._context, self.windowTitle(), make_preview, choosing=True)
        for close in preview.buttons.buttons():
            if preview.buttons.buttonRole(close) == QDialogButtonBox.ButtonRole.RejectRole:
                close.setText("Change the answers")
                close.setAccessibleName(close.text())
        preview.add_button("Finish and start", lambda: save(start=True), primary=True)
        preview.add_button("Finish without starting", lambda: save(start=False))
        preview.open()

    def _save(self, answers: Answers, start: bool) -> None:
        drafts, snapshot = self._drafts, self._context.snapshot

        def add(profile: Data) -> None:
            # A running engine starts any new profile that is switched on, and saving asks about that.
            starts_itself = self._context.snapshot.starts_new_profiles
            profile = profile if start or not starts_itself else {**profile, "enabled": False}
            drafts.add(profile, save=True, start=start and not starts_itself)
            self.accept()
            self._added()

        self._set_activity("Saving…")
        names = [each.name for each in snapshot.profiles.values()] + [each.name for each in drafts.unsaved]
        work = partial(self._setup.save, answers, names)
        background.run(self, work, lambda profile: self._context.refresh(lambda: add(profile)), self._fail)
