"""The editors of settings that take fields. They show each field as a chip, and have Insert…."""

from contextlib import suppress
from typing import Any

from dispatcher_gui.model.errors import SetupError
from dispatcher_gui.model.field_markers import can_be_marked, marker_of, with_markers, without_markers
from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.chips import ChipBox, ChipLine
from dispatcher_gui.ui.forms.editors import FieldEditor, LineEditor, LinesEditor
from dispatcher_gui.ui.forms.insert_button import InsertButton
from dispatcher_gui.ui.widgets.basic import named


class _TemplateText(FieldEditor):
    """What both editors do: turn fields into markers and back. A text with ‹quotes› of its own is shown as written."""

    _is_marked = True

    def _add_button(self) -> None:
        insert = InsertButton(self, self.context, self._insert_field, self.field.key)
        self.add_beside(named(insert, f"Insert {self.field.title}"))

    def _insert_field(self, expression: str) -> None:
        marker = marker_of(expression)
        is_exact = self._is_marked and with_markers(without_markers(marker)) == marker
        self._insert(marker if is_exact else f"{{{{ {expression} }}}}")

    def _insert(self, text: str) -> None:
        raise NotImplementedError

    def _shown(self, value: Any) -> Any:
        texts = [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)]
        self._is_marked = all(map(can_be_marked, texts))
        if not self._is_marked:
            return value
        if isinstance(value, list):
            return [with_markers(each) if isinstance(each, str) else each for each in value]
        return with_markers(value) if texts else value

    def _written(self, shown: Any) -> Any:
        if isinstance(shown, list):
            return [*map(self._written, shown)]
        return without_markers(shown) if isinstance(shown, str) and self._is_marked else shown


class TemplateLineEditor(_TemplateText, LineEditor):
    """An editor of a name, a subject, an address or a path."""

    line: ChipLine

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self._add_button()

    def make_line(self) -> ChipLine:
        return ChipLine()

    def set(self, value: Any) -> None:
        super().set(self._shown(self._default_text if value is None else value))

    def get(self) -> Any:
        written = self._written(super().get())
        return None if written == self._default_text else written

    def _insert(self, text: str) -> None:
        """Adds the slash or the file's ending that a field alone would lack."""
        before, ending = self.line.text(), ""
        is_at_end = self.line.cursorPosition() in (0, len(before)) and not self.line.hasSelectedText()
        if self.field.shape.widget == "folder" and is_at_end and before[-1:].isalnum():
            text = f"/{text}"
        elif self.field.key == "filename" and not before and text != marker_of("name"):
            ending = f".{self._file_ending()}"
        self.line.add(text + ending)
        self.line.cursorBackward(False, len(ending))

    def _file_ending(self) -> str:
        from dispatcher_gui.formats import registry

        with suppress(SetupError):
            if data_type := self.sibling_value("convert"):
                return registry.extension(str(data_type))
        return marker_of("ext")


class TemplateLinesEditor(_TemplateText, LinesEditor):
    """An editor of a message, or of a list such as a mail's addresses."""

    box: ChipBox

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self.box.setPlaceholderText(with_markers(self.box.placeholderText()))
        self._add_button()

    def make_box(self) -> ChipBox:
        return ChipBox()

    def set(self, value: Any) -> None:
        super().set(self._shown(value))

    def get(self) -> Any:
        return self._written(super().get())

    def _insert(self, text: str) -> None:
        self.box.add(text, "\n" if self.field.shape.kind == "list" else "")
