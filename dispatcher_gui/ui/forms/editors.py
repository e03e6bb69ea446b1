"""The editors of single values."""

import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QLayout, QLineEdit, QPlainTextEdit, QWidget

from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.model.forms import IF_EXISTS_WORDS
from dispatcher_gui.model.units import format_duration, format_size
from dispatcher_gui.model.validation import Where
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets.basic import ComboBox, MessageLabel, button, named, styled
from dispatcher_gui.ui.widgets.layouts import row
from dispatcher_gui.ui.widgets.picker import Mode, pick

LABEL_WIDTH, INNER_LABEL_WIDTH = 140, 110
"""The width of every form's labels, so that the fields of neighbouring forms line up."""
_CAPITALS = {"starttls", "tls", "ssl", "pdf", "css", "json", "xml", "html", "ntlm", "pcl"}
_SPELLINGS = {"oauth2": "OAuth2", "xpath": "XPath", "jmespath": "JMESPath", "ps": "PostScript"}
_COMMON_TYPES = ("pdf", "xlsx", "csv", "htm", "asc")
_PATH_WIDGETS = ("folder", "file", "template", "letterhead")
_NUMBER_WIDTH, _CHOICE_WIDTH = 120, 240


class FieldEditor(QWidget):
    """The base of the widgets that edit one key. `get` returns its TOML value, or None to leave it out."""

    edited = Signal()
    """Emitted when the user changes the value, and not by `set`."""
    input: QWidget

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__()
        self.field, self.context = field, context
        self.help = MessageLabel()

    def set_input(self, input: QWidget, layout: QLayout | None = None) -> None:
        self.input = named(input, input.accessibleName() or self.field.title)
        input.setAccessibleDescription(self.field.help)
        self.setLayout(layout or row(input))

    def add_beside(self, widget: QWidget) -> None:
        """Puts a button at the end of the editor's row."""
        layout = self.layout()
        assert isinstance(layout, QBoxLayout)
        layout.setSpacing(6)
        layout.addWidget(widget, 0, Qt.AlignmentFlag.AlignTop)

    def set(self, value: Any) -> None:
        raise NotImplementedError

    def get(self) -> Any:
        raise NotImplementedError

    def sibling_value(self, key: str) -> Any:
        """Returns the value of another key in the nearest enclosing form."""
        ancestor = self.parentWidget()
        while ancestor and not hasattr(ancestor, "data"):
            ancestor = ancestor.parentWidget()
        return getattr(ancestor, "data", {}).get(key)

    def update_help(self) -> None:
        """Fills `help`. The form calls this once it has placed that label."""
        self.help.show_text(self.field.help.replace("`", ""))

    def show_problem(self, where: Where, message: str) -> bool:
        """Shows a problem at one of the editor's parts. Returns False if it has no such part."""
        return False

    def clear_problems(self) -> None:
        self.mark_invalid(False)

    def mark_invalid(self, wrong: bool) -> None:
        styled(self.input, wrong or None, "wrong")


EditorFor = Callable[[FormField, WindowContext], FieldEditor]


def parse_entry(text: str, numeric: bool) -> Any:
    if numeric and re.fullmatch(r"\s*-?[0-9]{1,18}([.,][0-9]{1,2}|\.[0-9]+)?\s*", text):
        with suppress(ValueError):
            return int(text)
        return float(text.replace(",", "."))
    return text


class LineEditor(FieldEditor):
    """An editor of one line of text, a number or a path."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.line, widget = self.make_line(), field.shape.widget
        self.line.setPlaceholderText(self._placeholder())
        self.line.textEdited.connect(lambda: self.edited.emit())
        if widget in _PATH_WIDGETS:
            browse = named(button("Browse…", self._browse), f"Browse for {field.title}")
            self.set_input(self.line, row(self.line, browse, gap=6))
        elif field.shape.kind == "number" or widget == "row":
            self.line.setMaximumWidth(_NUMBER_WIDTH)
            self.set_input(self.line, row(self.line, None))
        else:
            self.set_input(self.line)

    def make_line(self) -> QLineEdit:
        return QLineEdit()

    def _placeholder(self) -> str:
        default = self.field.default
        if not isinstance(default, int | float):
            return "Required" if self.field.required else ""
        if self.field.shape.widget == "duration":
            return format_duration(default)
        return format_size(int(default)) if self.field.shape.widget == "size" else f"{default:g}"

    @property
    def _default_text(self) -> str:
        """A text default is put in the field itself, since a blank may then mean something else."""
        return self.field.default if isinstance(self.field.default, str) else ""

    def set(self, value: Any) -> None:
        text = str(value).lower() if isinstance(value, bool) else str(value)
        self.line.setText(self._default_text if value is None else text)
        if self.field.shape.widget not in _PATH_WIDGETS:  # A long path shows its end, which says most.
            self.line.setCursorPosition(0)

    def get(self) -> Any:
        text, shape = self.line.text(), self.field.shape
        if shape.widget in _PATH_WIDGETS:
            text = text.strip().strip('"')  # as Explorer's "Copy as path" gives it
        text = text if text.strip() else ""
        if shape.widget == "row" and text.strip().lower() == "false":
            return False
        return None if text == self._default_text else parse_entry(text, shape.numeric)

    def enter(self, text: str) -> None:
        """Sets the text as if the user had typed it."""
        self.set(text)
        self.edited.emit()

    def _browse(self) -> None:
        home, widget = self.context.home, self.field.shape.widget
        is_in_templates = widget in ("template", "letterhead")
        base = home.templates if is_in_templates else home.root

        def chosen(path: Path) -> None:
            self.enter(_as_written(path, base))

        file_mode: Mode = "name" if self.field.key == "path" else "file"
        mode: Mode = "folder" if widget == "folder" else file_mode
        pick(self, f"Choose: {self.field.title}", chosen, base if is_in_templates else None, mode)


def _as_written(path: Path, base: Path) -> str:
    return path.relative_to(base).as_posix() if base in path.parents else str(path)


class LinesEditor(FieldEditor):
    """An editor of a long text, or of a list with an item on each line. It grows with its lines."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self._is_list, self._is_loading = field.shape.kind == "list", False
        hint = ", ".join(map(str, field.default or ())) or "One on each line"
        self.box = self.make_box()
        self.box.setPlaceholderText(hint if self._is_list else str(field.default or ""))
        if self._is_list:
            self.box.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
            self.box.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.box.textChanged.connect(self._changed)
        if self._is_list and field.shape.parts[0].widget == "file":
            add = named(button("Add…", self._add_file), f"Add to {field.title}")
            self.set_input(self.box, row(self.box, add, gap=6))
        else:
            self.set_input(self.box)
        self._fit()

    def make_box(self) -> QPlainTextEdit:
        return QPlainTextEdit(tabChangesFocus=True)

    def _add_file(self) -> None:
        def chosen(path: Path) -> None:
            self.set([*(self.get() or ()), _as_written(path, self.context.home.root)])
            self.edited.emit()

        pick(self, f"Choose: {self.field.title}", chosen)

    def _changed(self) -> None:
        self._fit()
        if not self._is_loading:
            self.edited.emit()

    def _fit(self) -> None:
        lines = min(max(self.box.blockCount(), 1 if self._is_list else 4), 10)
        self.box.setFixedHeight(lines * (self.fontMetrics().lineSpacing() + 1) + 13)

    def set(self, value: Any) -> None:
        self._is_loading = True
        self.box.setPlainText("\n".join(map(str, value)) if isinstance(value, list) else str(value or ""))
        self._is_loading = False

    def get(self) -> Any:
        text = self.box.toPlainText()
        if not self._is_list:
            return text or None
        numeric = self.field.shape.parts[0].numeric
        return [parse_entry(line.strip(), numeric) for line in text.splitlines() if line.strip()] or None


class FlagEditor(FieldEditor):
    """A check box for a true or false value."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.box = QCheckBox(field.title.replace("&", "&&"))
        self.box.clicked.connect(lambda: self.edited.emit())
        self.set_input(self.box, row(self.box, None))

    def set(self, value: Any) -> None:
        self.box.setChecked(bool(self.field.default if value is None else value))

    def get(self) -> Any:
        return None if self.box.isChecked() == self.field.default else self.box.isChecked()


def choice_in_words(value: Any) -> str:
    text = str(value)
    if text in _CAPITALS or text.isupper():
        return text.upper()
    return _SPELLINGS.get(text) or text.replace("_", " ").capitalize() or "Not set"


def data_types() -> list[tuple[str, str]]:
    from dispatcher_gui.formats import registry
    from dispatcher_gui.model.errors import SetupError

    found = []
    for name in dict.fromkeys([*_COMMON_TYPES, *registry.names()]):
        with suppress(SetupError):
            found.append((f"{registry.title(name).partition(' (')[0]} ({name})", name))
    return found


class ChoiceEditor(FieldEditor):
    """A combo box for a key with a fixed set of values."""

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        names = field.shape.names or map(choice_in_words, field.shape.choices)
        if field.key == "if_exists":
            names = tuple(IF_EXISTS_WORDS.get(option, option) for option in field.shape.choices)
        choices: list[tuple[str, Any]] = [*zip(names, field.shape.choices, strict=True)]
        if field.shape.widget == "data_type":
            choices = data_types()
        elif field.shape.widget == "profile":
            choices = [(option.name, option.key) for option in context.snapshot.profiles.values()]
        self._default = None if field.default == "" else field.default
        if self._default is None and not field.required:
            blank = "No conversion" if field.key == "convert" else "Not set"
            choices = [(blank, None), *(choice for choice in choices if choice[1] != "")]
        self.combo = ComboBox(
            field.title, choices, min_characters=min(max([0, *(len(text) for text, _ in choices)]), 22)
        )
        self.combo.setMinimumWidth(_CHOICE_WIDTH)
        self.combo.activated.connect(lambda: self.edited.emit())
        self.combo.currentIndexChanged.connect(lambda: self.update_help() if self.help.parent() else None)
        self.set_input(self.combo, row(self.combo, None))

    def set(self, value: Any) -> None:
        if value in (None, "") and self.field.required:
            self.combo.setPlaceholderText("Choose…")
            self.combo.setCurrentIndex(-1)
        else:
            self.combo.choose_or_add(self._default if value in (None, "") else value)

    def update_help(self) -> None:
        """If the help describes each choice in turn, shows only the part about the chosen one."""
        names = "|".join(re.escape(str(choice)) for choice in self.field.shape.choices)
        before, *rest = (
            re.split(rf"(?:^|(?<=\. ))({names}): ", self.field.help) if names else [self.field.help]
        )
        about_choice = dict(zip(rest[::2], rest[1::2], strict=True)).get(str(self.combo.value), "")
        text = before + about_choice[:1].upper() + about_choice[1:]
        if self.field.key == "convert":
            text = "" if self.combo.value else "The file is passed on unchanged."
        self.help.show_text(re.sub(r"\bBlank\b", self.combo.itemText(0), text).replace("`", "").strip())

    def get(self) -> Any:
        return None if self.combo.value == self._default else self.combo.value
