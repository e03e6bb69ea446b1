"""Writes a user's answers into a recipe's profile, templates and settings."""

import json
import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

from dispatcher_gui.app.questions.own_files import assumed_type
from dispatcher_gui.app.recipes import ReadyMadeProfile
from dispatcher_gui.model.addresses import parse_mailbox, split_list
from dispatcher_gui.model.field_markers import column_expression
from dispatcher_gui.model.home import Home
from dispatcher_gui.model.patterns import NamePattern
from dispatcher_gui.model.questions import Answers, Question, is_asked
from dispatcher_gui.model.toml_texts import with_texts_changed
from dispatcher_gui.model.validation import Where

_TLS_PORT = 465
_FOLDER_OF_COPIES = {"letterhead": "templates", "picture": "templates", "public_key": "keys"}


@dataclass
class AnsweredRecipe:
    """All that a recipe adds to a home, once its questions are answered."""

    profile: dict[str, Any]
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The keys to set in each table of settings.toml."""
    files: dict[str, bytes] = field(default_factory=dict)
    """Templates, pictures and keys, by their path from the home. No other file there has such a path."""

    def places(self, path: str) -> Iterator[Where]:
        """Where a question's path leads in the profile. A step or target is known by its name or type."""
        group, *rest = path.split(".")
        if group not in ("steps", "targets"):
            yield group, *rest
            return
        for position, table in enumerate(self.profile.get(group, [])):
            if rest[0] in ("*", table["type"], table.get("name")):
                yield group, position, *rest[1:]


def answered(
    recipe: ReadyMadeProfile,
    questions: Sequence[Question],
    answers: Answers,
    home: Home,
    staging: Path | None = None,
) -> AnsweredRecipe:
    """Writes nothing. With `staging`, the profile names its files as if that folder held them, for a preview."""
    return _AnswerWriter(recipe, questions, answers, home, staging).write()


class _AnswerWriter:
    """Applies one set of answers to one recipe."""

    def __init__(
        self,
        recipe: ReadyMadeProfile,
        questions: Sequence[Question],
        answers: Answers,
        home: Home,
        staging: Path | None,
    ) -> None:
        self._recipe, self._home, self._staging = recipe, home, staging
        self._asked = [question for question in questions if is_asked(question, answers)]
        self._answers = {q.key: answers[q.key] for q in self._asked if q.key in answers}
        self._result = AnsweredRecipe(tomllib.loads(recipe.profile.read_text("utf-8")))
        self._template_values: dict[str, Any] = {}

    def write(self) -> AnsweredRecipe:
        self._replace_texts()
        for question in self._asked:
            if question.key in self._answers:
                self._set(question)
        for question in self._asked:
            if question.key not in self._answers:
                for path in *question.sets, *question.drops:
                    self._drop(path)
        self._rename_columns()
        self._copy_templates()
        _complete_mail_account(self._result.settings.get("mail", {}))
        return self._result

    def _replace_texts(self) -> None:
        """All in one pass, so that an answer is never taken for a text that another replaces."""
        new_texts: dict[str, str] = {}
        for question in self._asked:
            if question.key not in self._answers:
                new_texts |= question.if_blank
            elif question.if_ticked:
                new_texts |= question.if_ticked
            elif question.replaces:
                answer = str(self._answers[question.key])
                row = question.replaces.partition(".")[0]
                is_column = question.kind == "column"
                new_texts[question.replaces] = (
                    column_expression(row, answer) if is_column else _literal(answer)
                )
        if new_texts:
            old = re.compile("|".join(map(re.escape, sorted(new_texts, key=len, reverse=True))))
            self._result.profile = _with_replaced(self._result.profile, old, new_texts)

    def _set(self, question: Question) -> None:
        answer = self._answers[question.key]
        if question.kind == "sample":
            self._take_files_like(Path(answer).name)
        for path in question.sets:
            group, *rest = path.split(".")
            if group == "template":
                self._template_values[rest[0]] = self._value(question, answer, path)
            elif group == "settings":
                table = self._result.settings.setdefault(rest[0], {})
                table.update({rest[1]: answer} if rest[1:] else answer)
            else:
                for where in self._result.places(path):
                    self._table_at(where)[where[-1]] = self._value(question, answer, path)

    def _value(self, question: Question, answer: Any, path: str) -> Any:
        match question.kind:
            case "flag":
                return question.value
            case "addresses":
                return [_literal(address) for address in split_list(answer)]
            case "field":
                return [answer]
            case "letterhead" | "picture" | "public_key":
                source = self._home.path(answer)
                name = self._add_file(_FOLDER_OF_COPIES[question.kind], source.name, source.read_bytes())
                # A template finds its pictures in its own folder.
                return {"letterhead": name, "picture": Path(name).name, "public_key": [name]}[question.kind]
        if not isinstance(answer, str):
            return answer
        is_template = (path.startswith("targets.") and path.endswith((".path", ".url"))) or question.suffix
        text = _literal(answer) if is_template else answer
        if not question.suffix.startswith("/"):
            return text + question.suffix
        separator = os.sep if os.sep in answer else "/"  # an address has slashes on Windows too
        return text.rstrip("/\\") + separator + question.suffix[1:]

    def _table_at(self, where: Where) -> Any:
        table: Any = self._result.profile
        for step in where[:-1]:
            table = table[step]
        return table

    def _drop(self, path: str) -> None:
        if not path.startswith(("template.", "settings.")):
            for where in reversed([*self._result.places(path)]):
                table = self._table_at(where)
                if isinstance(where[-1], int) or where[-1] in table:
                    del table[where[-1]]
        elif path.startswith("template."):
            self._template_values[path.partition(".")[2]] = ""

    def _take_files_like(self, name: str) -> None:
        profile = self._result.profile
        if not NamePattern(profile.get("pattern", "")).fullmatch(name):
            ending = Path(name).suffix.lower()
            profile["pattern"] = f".*{re.escape(ending)}" if ending else "[^.]*"
        if data_type := assumed_type(name):
            profile["source"]["data_type"] = data_type

    def _rename_columns(self) -> None:
        """A first step gives the user's columns the names that the recipe's other steps and templates use."""
        keep = [
            {"name": question.renames, "from": self._answers[question.key]}
            if question.key in self._answers
            else {"name": question.renames, "formula": question.otherwise}
            for question in self._asked
            if question.renames
        ]
        if keep:
            profile = self._result.profile
            # `split_by` would come before the step.
            split = [{"type": "split", "by": profile.pop("split_by")}] if "split_by" in profile else []
            steps = [{"type": "columns", "keep": keep}, *split, *profile.pop("steps", [])]
            profile |= {"steps": steps, "targets": profile.pop("targets")}

    def _copy_templates(self) -> None:
        for target in self._result.profile.get("targets", []):
            if name := target.get("template"):
                text = (self._recipe.folder / "templates" / name).read_text("utf-8")
                text = re.sub(r"(?m)^\{%- set (\w+) = .* -%\}$", self._answered_line, text)
                target["template"] = self._add_file("templates", name, text.encode())

    def _answered_line(self, line: re.Match[str]) -> str:
        if line[1] not in self._template_values:
            return line[0]
        return f"{{%- set {line[1]} = {json.dumps(self._template_values[line[1]], ensure_ascii=False)} -%}}"

    def _add_file(self, folder: str, name: str, content: bytes) -> str:
        """Returns how the profile names it. Another profile's file of that name is left alone."""
        stem, dot, endings = re.sub(r"[#?%]", "-", name).partition(".")
        for number in count(1):
            name = f"{stem}{f'-{number}' if number > 1 else ''}{dot}{endings}"
            path = self._home.root / folder / name
            there = (
                path.read_bytes() if path.exists() else self._result.files.get(f"{folder}/{name}", content)
            )
            if there == content:
                break
        self._result.files[f"{folder}/{name}"] = content
        if self._staging:
            return str(self._staging / folder / name)
        return name if folder == "templates" else f"{folder}/{name}"


def _with_replaced(value: Any, old: re.Pattern[str], new_texts: Mapping[str, str]) -> Any:
    return with_texts_changed(value, lambda text, _: old.sub(lambda found: new_texts[found[0]], text))


def _literal(text: str) -> str:
    """For a key that is a template, in which the user's own braces must stay text."""
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", text)


def _complete_mail_account(mail: dict[str, Any]) -> None:
    if with_port := re.fullmatch(r"([^:]+):([0-9]+)", mail.get("host", "")):
        mail |= {"host": with_port[1], "port": int(with_port[2])}
    if mail.get("port") == _TLS_PORT:
        mail.setdefault("security", "tls")
    if "password" in mail and "sender" in mail:
        mail.setdefault("username", parse_mailbox(mail["sender"]).address)
