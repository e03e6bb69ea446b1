"""The editor of a pattern for names, for those who know *.pdf and no regular expressions."""

from collections.abc import Mapping
from typing import Any, ClassVar

from dispatcher_gui.model.field_shapes import FormField
from dispatcher_gui.model.validation import Where
from dispatcher_gui.model.wildcards import pattern_for, wildcards_for
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.chips import ChipLine
from dispatcher_gui.ui.forms.suggestions import SuggestingEditor
from dispatcher_gui.ui.widgets.basic import button

_AS_WRITTEN = "Show it as a regular expression"


class PatternEditor(SuggestingEditor):
    """A pattern that wildcards can say is shown as a chip of those. Wildcards that are typed are offered theirs."""

    verb = "Choose"
    suggestions: ClassVar = {
        "Every file": "",
        "CSV files": r".*\.csv",
        "Excel workbooks": r".*\.xlsx?",
        "PDF files": r".*\.pdf",
        "Text and print files": r".*\.(txt|prn)",
        "XML files": r".*\.xml",
        "Zip archives": r".*\.zip",
    }

    def __init__(self, field: FormField, context: WindowContext) -> None:
        super().__init__(field, context)
        self._chip, self._pattern = "", ""
        self._offer = button("Use it", self._accept_offer, role="primary")
        self._offer.hide()
        self.add_beside(self._offer)
        self.line.textChanged.connect(self._on_text)

    def make_line(self) -> ChipLine:
        return ChipLine()

    def set(self, value: Any) -> None:
        self._pattern = str(self._default_text if value is None else value)
        wildcards = wildcards_for(self._pattern)
        self._chip = wildcards and f"‹{wildcards}›"
        super().set(self._chip or value)

    def get(self) -> Any:
        text = super().get()
        if self._chip and text == self._chip:
            return None if self._pattern == self._default_text else self._pattern
        return text

    @property
    def _offered(self) -> str:
        """Text that is typed in or beside the chip counts as more wildcards."""
        text = self.line.text()
        return "" if text == self._chip else pattern_for(text.replace("‹", "").replace("›", ""))

    def _on_text(self) -> None:
        self._offer.setVisible(bool(self._offered))
        self.menu_button.setVisible(not self._offered)
        if self.help.parent():
            self.update_help()

    def update_help(self) -> None:
        if offered := self._offered:
            self.help.show_text(f"To take names like {wildcards_for(offered) or 'that'}, press Use it.")
        else:
            self.help.show_text(
                "Choose a kind of file, or type names such as *.pdf or invoice*. If blank, every file is taken."
            )

    def show_problem(self, where: Where, message: str) -> bool:
        """While there is an offer, that says what to do."""
        self.mark_invalid(True)
        return bool(self._offered)

    def _accept_offer(self) -> None:
        self.enter(self._offered)
        self.line.setFocus()

    def _show_menu(self, choices: Mapping[str, str]) -> None:
        is_chip = bool(self._chip) and self.line.text() == self._chip
        super()._show_menu({**choices, _AS_WRITTEN: _AS_WRITTEN} if is_chip else choices)

    def use(self, text: str) -> None:
        if text == _AS_WRITTEN:
            self.line.setText(self._pattern)
        else:
            self.enter(text)


def pattern_in_words(pattern: str) -> str:
    titles = {each: title for title, each in PatternEditor.suggestions.items()}
    return titles.get(pattern) or wildcards_for(pattern) or pattern
