"""The pages of a recipe's questions, which suggest answers from the user's own files."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QPushButton, QStackedWidget

from dispatcher_gui.app.questions.own_files import FieldTally, FoundLabel, PageRequest, likeliest, newest_file
from dispatcher_gui.app.questions.recipe_setup import RecipeSetup
from dispatcher_gui.model.files import File
from dispatcher_gui.model.questions import Answers, Question, is_asked
from dispatcher_gui.model.validation import Problem
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.form import SettingsForm
from dispatcher_gui.ui.pages.dialog import pick_field
from dispatcher_gui.ui.profiles.questions.editors import (
    ListColumnEditor,
    PlaceEditor,
    field_for,
    question_editor,
)
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.layouts import column, scroll_to_problem, scrolling

T = TypeVar("T")
_TOPICS = "folder", "list", "sample", "labels"
_HOW_TO_CHOOSE = "Choose its label, or point at it on a page of the sample."


class AnswerPages(QStackedWidget):
    """A form for each page of questions. A suggestion never replaces what the user has entered."""

    def __init__(self, context: WindowContext, setup: RecipeSetup) -> None:
        super().__init__()
        self._context, self._setup, self._files = context, setup, setup.own_files
        self._questions = {question.key: question for question in setup.questions}
        self.pages: list[list[Question]] = []
        for question in setup.questions:
            if question.page or not self.pages:
                self.pages.append([])
            self.pages[-1].append(question)
        self._forms: list[SettingsForm] = []
        self._followed: dict[str, object] = {}
        """What each suggestion was last worked out from."""
        self._suggested: dict[str, Any] = {}
        self._request: PageRequest | None = None
        self._split_problem: Problem | None = None
        self._follow_soon = background.debounced(self, 300, self._follow)
        for page in self.pages:
            self._add_form(page)

    def _add_form(self, page: Sequence[Question]) -> None:
        form = SettingsForm(
            [*map(field_for, page)],
            self._context,
            idle_keys=lambda data: [question.key for question in page if not is_asked(question, data)],
            make_editor=lambda field, context: question_editor(self._questions[field.key], field, context),
        )
        form.load({question.key: question.default for question in page if question.default is not None})
        form.edited.connect(partial(self._on_edit, form))
        for question in page:
            if isinstance(editor := form.editor(question.key), PlaceEditor):
                editor.on_point = partial(self._point, question)
        self._forms.append(form)
        layout = column(form, None)
        layout.setContentsMargins(0, 0, 8, 0)
        self.addWidget(scrolling(layout))

    @property
    def answers(self) -> Answers:
        given = {key: value for form in self._forms for key, value in form.data.items()}
        return {
            key: value.strip()
            if isinstance(value, str) and self._questions[key].kind != "password"
            else value
            for key, value in given.items()
        }

    def is_settled(self) -> bool:
        """Whether all suggestions have been made."""
        self._follow()
        return not any(background.is_busy(self, topic) for topic in _TOPICS)

    def take_warnings(self) -> list[Problem]:
        """Why the sample couldn't be split as this page says. Each is given only once."""
        problem, self._split_problem = self._split_problem, None
        return [problem] if problem else []

    def show_page(self, number: int) -> None:
        self.setCurrentIndex(number)
        self._focus_first_blank()

    def show_problems(self, problems: Sequence[Problem]) -> list[Problem]:
        """Turns to the first page that has one, and returns those that belong to no question."""
        for number, form in reversed([*enumerate(self._forms)]):
            if any(problem.where and problem.where[0] in form.titles for problem in problems):
                self.setCurrentIndex(number)
                form.load(form.data)  # The typing is over, so each problem may take the room that it needs.
            problems = form.show_problems(problems)
        scroll_to_problem(self)
        return [*problems]

    def _form_of(self, key: str) -> SettingsForm:
        return next(form for form in self._forms if key in form.titles)

    def _on_edit(self, form: SettingsForm) -> None:
        form.show_problems(())
        if isinstance(self.window().focusWidget(), QLineEdit | QPlainTextEdit):
            self._follow_soon()
        else:
            self._follow()
        if isinstance(self.window().focusWidget(), QPushButton):  # A file or folder has been picked.
            self._focus_first_blank()

    def _focus_first_blank(self) -> None:
        """This saves the click into the next box."""
        form = self._forms[self.currentIndex()]
        for question in self.pages[self.currentIndex()]:
            editor = form.editor(question.key)
            if (
                editor
                and question.is_required
                and question.key not in form.data
                and is_asked(question, form.data)
            ):
                return editor.input.setFocus()
        return None

    def _has_changed(self, topic: str, *sources: object) -> bool:
        has_changed, self._followed[topic] = self._followed.get(topic) != sources, sources
        if has_changed:
            background.ignore_results(self, topic)
        return has_changed

    def _suggest(self, key: str, value: Any) -> None:
        form = self._form_of(key)
        if form.data.get(key) in (None, self._suggested.get(key)):
            self._suggested[key] = value
            form.put(key, value)

    def _read(self, topic: str, file_key: str, work: Callable[[], T], done: Callable[[T], object]) -> None:
        def finished(result: T) -> None:
            done(result)
            self._follow()

        def failed(reason: str) -> None:
            self._form_of(file_key).show_problem((file_key,), reason)
            for question in self._questions.values():
                editor = self._form_of(question.key).editor(question.key)
                if question.of == file_key and isinstance(editor, ListColumnEditor | PlaceEditor):
                    editor.wait("Choose another file")

        background.run(self, work, finished, failed, topic)

    def _follow(self) -> None:
        for question in self._questions.values():
            if question.key in (answers := self.answers) and not is_asked(question, answers):
                self._form_of(question.key).put(question.key, None)
        answers = self.answers
        if "folder" in answers and self._has_changed("folder", answers["folder"]):
            self._follow_folder(answers["folder"])
        for key in "sample", "list":
            asking = [q for q in self._questions.values() if q.kind == "column" and q.of == key]
            asking = [question for question in asking if is_asked(question, answers)]
            if self._has_changed(key, answers.get(key), asking) and asking:
                self._follow_table(key, answers.get(key), asking)
        for question in self._questions.values():
            if question.kind == "field":
                self._follow_pages(question, answers)

    def _follow_folder(self, written: str) -> None:
        for question in self._questions.values():
            if question.inside:
                self._suggest(question.key, os.path.join(written, question.inside))
        if "sample" in self._questions:
            work = partial(newest_file, self._context.home.path(written), self._setup.pattern)

            def found(path: object) -> None:
                self._suggest("sample", path and str(path))
                self._follow()

            background.run(self, work, found, lambda _: found(None), "folder")

    def _follow_table(self, key: str, written: str | None, questions: Sequence[Question]) -> None:
        editors = {question.key: self._form_of(question.key).editor(question.key) for question in questions}
        before = self.answers

        def offer(columns: list[str]) -> None:
            for question in questions:
                editor, chosen = editors[question.key], before.get(question.key)
                assert isinstance(editor, ListColumnEditor)
                editor.offer(columns)
                kept = chosen if chosen in columns else likeliest(columns, question.like)
                self._form_of(question.key).put(question.key, kept)

        for name, editor in editors.items():
            assert isinstance(editor, ListColumnEditor)
            editor.wait("Reading the file…" if written else "Choose the file first")
            self._form_of(name).put(name, None)
        if written:
            self._read(key, key, partial(self._files.columns, written), offer)

    def _follow_pages(self, question: Question, answers: Answers) -> None:
        form = self._form_of(question.key)
        editor, written = form.editor(question.key), answers.get(question.of)
        assert isinstance(editor, PlaceEditor)
        lines = answers.get("lines_per_page")
        lines = lines if isinstance(lines, int) and lines > 0 else None

        def read(written: str) -> tuple[PageRequest, list[FoundLabel]]:
            request = PageRequest(self._files.file(written, self._setup.reads_scans), lines)
            return request, self._files.labels(request)

        def offer(found: tuple[PageRequest, list[FoundLabel]]) -> None:
            self._request, labels = found
            editor.offer(labels)
            editor.set(form.data.get(question.key))
            label = likeliest([label.text for label in labels if label.varies], question.like)
            self._suggest(question.key, label and editor.rule_after(label))

        def show(tally: FieldTally) -> None:
            can_split, words = tally.can_split("unmarked" in answers), tally.in_words()
            if not can_split and "unmarked" in self._questions and tally.can_split(joins_unmarked=True):
                words += " If such a page belongs to the one before, tick the box below."
            editor.help.show_text(words, "good" if can_split else "bad")
            if not can_split and "unmarked" in self._questions:
                self._split_problem = Problem((question.key,), f"{words} To go on anyway, press Next again.")

        if self._has_changed("labels", written, lines):
            self._request = None
            editor.wait("Reading the file…" if written else "Choose the file first")
            if written:
                self._read("labels", question.of, partial(read, written), offer)
        rule = answers.get(question.key)
        if self._has_changed("tally", self._request, rule, answers.get("unmarked")):
            self._split_problem = None
            editor.help.show_text("Looking at every page…" if rule and self._request else _HOW_TO_CHOOSE)
            if rule and self._request:
                work = partial(self._files.tally, PageRequest(self._request.file, lines, rule))
                background.run(self, work, show, editor.help.show_error, "tally")

    def _point(self, question: Question) -> None:
        def chosen(rule: Mapping[str, Any]) -> None:
            self._form_of(question.key).put(question.key, dict(rule))
            self._follow()

        assert self._request
        file: File = self._request.file
        title = f"Click the {question.label.lower()}"
        pick_field(self, self._context, title, lambda: file, question.key, chosen)
