"""Takes a recipe from its questions to a profile: checks the answers, tries the servers, previews and saves."""

import os
import tomllib
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

from dispatcher_gui.app.checks import try_connection
from dispatcher_gui.app.dry_run import DryRunContext
from dispatcher_gui.app.home_service import HomeService
from dispatcher_gui.app.preview import Preview
from dispatcher_gui.app.questions.answered_recipe import AnsweredRecipe, answered
from dispatcher_gui.app.questions.own_files import OwnFiles
from dispatcher_gui.app.recipes import ReadyMadeProfile
from dispatcher_gui.app.window import config_files, connection_tests
from dispatcher_gui.app.window.config_files import ConfigFile, Data
from dispatcher_gui.app.window.toml_edit import revised
from dispatcher_gui.engine.profiles import Profile, parse_profile, parse_settings
from dispatcher_gui.model.addresses import parse_typed_mailbox, split_list
from dispatcher_gui.model.errors import DispatcherError, NewHostError, SetupError
from dispatcher_gui.model.names import unused_name
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.questions import Answers, Question, is_asked, to_ask
from dispatcher_gui.model.recipes import KeyFile
from dispatcher_gui.model.validation import InvalidError, Problem, Where
from dispatcher_gui.system import logins, secrets
from dispatcher_gui.system.context import Context

_FILE_KINDS = "sample", "list", "letterhead", "picture", "public_key", "file"
_ENDINGS = {"letterhead": (".pdf",), "picture": (".png", ".jpg", ".jpeg", ".gif", ".svg")}


@dataclass(frozen=True)
class FailedTest:
    """A server that couldn't be used, with the key of the question that names it."""

    key: str
    reason: str
    is_new_host: bool


class RecipeSetup:
    """One recipe on its way into a home. Until `save`, nothing is kept there but the passwords."""

    def __init__(self, recipe: ReadyMadeProfile, home_service: HomeService) -> None:
        self.recipe, self._home_service, self._home = recipe, home_service, home_service.home
        self.questions = to_ask(recipe.questions, home_service.settings.sends_mail)
        self.own_files = OwnFiles(self._home)
        self._secret_suffix = os.urandom(3).hex()

    def mistakes(self, answers: Answers, questions: Sequence[Question]) -> list[Problem]:
        """What is wrong with the answers to these questions, each taken by itself."""
        found = []
        for question in questions:
            try:
                if is_asked(question, answers):
                    self._check(question, answers)
            except DispatcherError as error:
                found.append(Problem((question.key,), str(error)))
        return found

    def _check(self, question: Question, answers: Answers) -> None:
        answer = answers.get(question.key)
        if answer is None:
            if question.is_required:
                raise SetupError("Choose one." if question.kind in ("column", "field") else "Fill this in.")
        elif question.kind == "addresses" or question.key == "mail_sender":
            for address in split_list(answer) or [answer]:
                parse_typed_mailbox(address)
        elif question.kind == "number" and (isinstance(answer, str) or answer < 0):
            raise SetupError("Type a number.")
        elif question.kind in _FILE_KINDS:
            if not (path := self._home.path(answer)).is_file():
                raise SetupError(f"{path} isn't there.")
            if question.kind == "public_key":
                from dispatcher_gui.formats.openpgp.keys import require_usable

                require_usable(KeyFile(path.name, path.read_bytes()), "encrypt")
            if (endings := _ENDINGS.get(question.kind)) and path.suffix.lower() not in endings:
                raise SetupError(f"Choose a file that ends in {' or '.join(endings)}.")

    def with_passwords_kept(self, answers: Answers) -> Answers:
        """Puts each password in the keyring, or else in a private file, and gives its reference in its place."""
        kept = dict(answers)
        for question in self.questions:
            if question.kind == "password" and question.key in answers:
                name = f"{question.key.replace('_', '-')}-{self._secret_suffix}"
                kept[question.key] = (
                    f"keyring:{name}" if secrets.keyring_available() else f"file:secrets/{name}"
                )
                logins.save_secret(kept[question.key], answers[question.key], self._home)
        return kept

    def problems(self, answers: Answers) -> list[Problem]:
        """What is wrong with the profile that they give, each at the key of its question if it has one."""
        with self._briefly_staged(answers) as made:
            try:
                return [*self._files_that_would_be_taken(answers, self._parsed(made))]
            except InvalidError as error:
                return [self._at_its_question(problem, made) for problem in error.problems]

    def _at_its_question(self, problem: Problem, made: AnsweredRecipe) -> Problem:
        def places(question: Question) -> Iterator[Where]:
            for path in question.sets:
                yield from made.places(path.removeprefix("settings."))

        where = problem.where
        keys = [q.key for q in self.questions if any(where[: len(place)] == place for place in places(q))]
        keys += [q.key for q in self.questions if q.tests and where in made.places(q.tests)]
        return Problem((*keys[:1],), problem.message)

    def _files_that_would_be_taken(self, answers: Answers, profile: Profile) -> Iterator[Problem]:
        watched, names = profile.data["source"].get("path"), NamePattern(profile.settings.pattern)
        for question in self.questions:
            if (
                watched
                and question.kind in _FILE_KINDS
                and question.kind != "sample"
                and question.key in answers
            ):
                path = self._home.path(answers[question.key])
                if path.parent == self._home.path(watched) and names.fullmatch(path.name):
                    message = (
                        "This file is in the watched folder, so it would be taken too. Move it to another "
                        "folder."
                    )
                    yield Problem((question.key,), message)

    def failed_test(self, answers: Answers, skipped: Collection[str], trusted: str = "") -> FailedTest | None:
        """Tries the servers that the answers name, and sends nothing. `trusted` is the key of a question."""
        with self._briefly_staged(answers) as made:
            profile = self._parsed(made)
            for question in self.questions:
                place = next(made.places(question.tests), None) if question.tests else None
                if place and question.key in answers and question.key not in skipped:
                    connector = profile.targets[int(place[1])].target if place[1:] else profile.source
                    try:
                        try_connection(connector, question.key == trusted)
                    except DispatcherError as error:
                        return FailedTest(question.key, str(error), isinstance(error.__cause__, NewHostError))
        return None

    def _parsed(self, made: AnsweredRecipe) -> Profile:
        return parse_profile(self.recipe.key, made.profile, self._context_with(made))

    @contextmanager
    def _briefly_staged(self, answers: Answers) -> Iterator[AnsweredRecipe]:
        with TemporaryDirectory(prefix="dispatcher-") as folder:
            yield self._staged(answers, Path(folder))

    def preview(self, answers: Answers, dry_run: DryRunContext, path: Path | None) -> Preview:
        """Of `path`, or else of the sample, or else of what waits in the source."""
        made = self._staged(answers, Path(mkdtemp(dir=dry_run.context.spool.folder)))
        dry_run = replace(dry_run, context=self._context_with(made, dry_run.context))
        sample = self._home.path(answers["sample"]) if "sample" in answers else None
        # No profile has the blank key, so no other's latest packet is taken for a sample.
        return connection_tests.preview_profile(self._home_service, dry_run, "", made.profile, path or sample)

    def _staged(self, answers: Answers, folder: Path) -> AnsweredRecipe:
        made = answered(self.recipe, self.questions, answers, self._home, folder)
        for path, content in _new_files(made, folder):
            config_files.save_version(self._home, path, content)
        return made

    def _context_with(self, made: AnsweredRecipe, context: Context | None = None) -> Context:
        settings = parse_settings(_with_settings(config_files.read(self._home.settings), made))
        return replace(context or self._home_service.context, settings=settings)

    def save(self, answers: Answers, names_in_use: Collection[str]) -> Data:
        """Saves the settings and the files, and returns the profile, which the caller saves like any other."""
        made = answered(self.recipe, self.questions, answers, self._home)
        for path, content in _new_files(made, self._home.root):
            config_files.save_version(self._home, path, content, f"From the recipe {self.recipe.name}")
        if made.settings:
            document = config_files.read(self._home.settings)
            config_files.save(self._home, document, revised(document.text, _with_settings(document, made)))
        return made.profile | {"name": unused_name(made.profile["name"], names_in_use)}

    @property
    def pattern(self) -> str:
        """That of the recipe as it ships."""
        return str(self._shipped.get("pattern", ""))

    @property
    def reads_scans(self) -> bool:
        return any(step["type"] == "ocr" for step in self._shipped.get("steps", ()))

    @property
    def _shipped(self) -> dict[str, Any]:
        return tomllib.loads(self.recipe.profile.read_text("utf-8"))


def _with_settings(document: ConfigFile, made: AnsweredRecipe) -> Data:
    if document.syntax_error:
        raise SetupError(document.syntax_error)
    # An account is set whole, or the secrets of an earlier one would stay in it.
    kept = {name: table for name, table in document.data.items() if name != "account"}
    return document.data | {name: kept.get(name, {}) | keys for name, keys in made.settings.items()}


def _new_files(made: AnsweredRecipe, root: Path) -> list[tuple[Path, bytes]]:
    """One that is there already has the same content."""
    return [(root / name, content) for name, content in made.files.items() if not (root / name).exists()]
