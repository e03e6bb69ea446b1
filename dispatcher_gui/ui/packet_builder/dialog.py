"""The Packet Builder: a tree of a task packet's parts, beside its XML."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from dispatcher_gui.app.dry_run import DryRunContext, open_dry_run
from dispatcher_gui.app.packet_builder import type_by_name
from dispatcher_gui.app.preview import Preview
from dispatcher_gui.app.window import connection_tests, packet_draft, packet_list
from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.app.window.packet_draft import PacketNode
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import SUBMITTED
from dispatcher_gui.model.plurals import counted
from dispatcher_gui.model.units import format_size
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.forms.form import SettingsForm
from dispatcher_gui.ui.outputs.preview import PreviewDialog
from dispatcher_gui.ui.packet_builder.fields import fields_for
from dispatcher_gui.ui.packet_builder.tree import PartsTree
from dispatcher_gui.ui.widgets import background, dialogs
from dispatcher_gui.ui.widgets.basic import MessageLabel, button, code_box, icon_button, label
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.display_text import capitalised
from dispatcher_gui.ui.widgets.layouts import (
    column,
    delete_widget,
    fix_tab_order,
    framed,
    row,
    scrolling,
    split,
)
from dispatcher_gui.ui.widgets.picker import pick


class PacketBuilderDialog(Dialog):
    """A dialog in which a task packet is built, checked, previewed and submitted."""

    def __init__(self, parent: QWidget, context: WindowContext) -> None:
        super().__init__(parent, "Packet Builder", 1200, 660)
        self._context, self._file = context, packet_draft.new_file()
        self._path: Path | None = None
        self._edits = self._saved_edits = 0
        self._is_small = True
        self._tree = PartsTree()
        self._tree.chosen.connect(self._select)
        self._size_note = MessageLabel()
        self._text = code_box("XML", read_only=True)
        self._message_label, self._heading = MessageLabel("note"), label("", "strong")
        self._text.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
        self._form: SettingsForm | None = None
        self._side = column(self._heading, None, gap=10)
        self._add = button("Add", self._add_child, "new")
        self._part_buttons = [
            icon_button("Move up", lambda: self._move(-1), "up"),
            icon_button("Move down", lambda: self._move(1), "down"),
            icon_button("Remove this part", self._remove, "delete"),
        ]
        left = framed(column(self._tree, row(self._add, None, *self._part_buttons, gap=2)))
        middle = scrolling(self._side)
        middle.setMinimumWidth(365)
        right = framed(column(self._size_note, self._text, grow=self._text))
        body = split("", (left, 290), (middle, 400), (right, 480), gap=14)
        self.add_button("Check", self._check)
        self.add_button("Preview…", self._preview)
        self.add_button("Submit", self._submit, primary=True).setDefault(False)
        self.add_button("Close", self.reject)
        files = button("Open…", self._open), button("Save as…", self._save)
        self.lay_out(body, self._message_label, grow=body, beside=files)
        self._rebuild(self._file, self._file.children[0])

    def is_edited(self) -> bool:
        return self._edits != self._saved_edits

    def _rebuild(self, *path: PacketNode) -> None:
        self._is_small = packet_draft.is_small(self._file)
        self._size_note.show_text(
            "" if self._is_small else "In a file this large, only the selected part's XML shows."
        )
        self._tree.show_parts(path, expand_all=self._is_small)

    def _select(self) -> None:
        *_, parent, node = self._tree.path
        if self._form:
            delete_widget(self._form)
        form = self._form = SettingsForm(fields_for(node, parent), self._context, label_width=104)
        form.load(node.values)
        form.edited.connect(lambda: self._on_edit(form))
        self._side.insertWidget(1, form)
        self._heading.setText(node.rule.name)
        self._add.setText(f" Add {(node.rule.child or node.rule).name.lower()}")
        position, siblings = parent.children.index(node), len(parent.children)
        for part_button, usable in zip(
            self._part_buttons, (position > 0, position < siblings - 1, siblings > 1), strict=True
        ):
            part_button.setEnabled(usable)
        fix_tab_order(self)
        self._show_xml()

    def _on_edit(self, form: SettingsForm) -> None:
        node = self._tree.path[-1]
        before, node.values = node.values, dict(form.data)
        old, new = (type_by_name(values.get("reference", "")) for values in (before, node.values))
        # The data type follows the file's name, until the user chooses another.
        if old != new and node.get("data_type") == old:
            form.put("data_type", new)
            node.values = dict(form.data)
            for output in node.children:
                if output.get("data_type") == old:
                    output.values["data_type"] = new
        self._tree.retitle(node)
        self._count_edit()
        self._show_xml()

    def _count_edit(self) -> None:
        self._edits += 1
        self._message_label.show_text("")
        background.ignore_results(self, "check")

    def _show_xml(self) -> None:
        path, top = self._tree.path, self._text.verticalScrollBar().value()
        shown = self._file if self._is_small else packet_draft.excerpt(path)
        try:
            self._text.setPlainText(packet_draft.write(shown).decode().rstrip())
        except DispatcherError as error:
            self._show_error(str(error))
        self._text.verticalScrollBar().setValue(top)
        self._highlight_part(
            [*packet_draft.parts(shown)].index(path[-1]) if self._is_small else len(path) - 2
        )

    def _highlight_part(self, position: int) -> None:
        """Highlights the line on which the selected part starts."""
        lines = self._text.toPlainText().split("\n")
        starts = [number for number, line in enumerate(lines) if re.match(r" *<[A-Z]", line)]
        if position < len(starts):
            highlight = QTextEdit.ExtraSelection()
            highlight.cursor = QTextCursor(self._text.document().findBlockByNumber(starts[position]))
            highlight.format.setBackground(self.palette().highlight())
            highlight.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            self._text.setExtraSelections([highlight])
            self._text.setTextCursor(highlight.cursor)

    def _add_child(self) -> None:
        path = self._tree.path if self._tree.path[-1].rule.child else self._tree.path[:-1]
        parent = path[-1]
        assert parent.rule.child
        parent.children += (packet_draft.blank(parent.rule.child),)
        self._count_edit()
        self._rebuild(*path, parent.children[-1])

    def _move(self, step: int) -> None:
        *_, parent, node = self._tree.path
        parts = [sibling for sibling in parent.children if sibling is not node]
        parts.insert(parent.children.index(node) + step, node)
        parent.children = tuple(parts)
        self._count_edit()
        self._rebuild(*self._tree.path)

    def _remove(self) -> None:
        *above, node = self._tree.path
        parent, position = above[-1], above[-1].children.index(node)
        parent.children = parent.children[:position] + parent.children[position + 1 :]
        self._count_edit()
        self._rebuild(*above, parent.children[max(position - 1, 0)])

    def _open(self) -> None:
        largest = self._context.home_service.settings.limits.packet

        def read(path: Path) -> PacketNode:
            if path.stat().st_size > largest:
                raise DispatcherError(
                    f"{path.name} is over {format_size(largest)}, the largest task packet that Settings allows."
                )
            return packet_draft.read(path.read_bytes())

        def chosen(path: Path) -> None:
            self._message_label.show_text(f"Opening {path.name}…")
            work = partial(read, path)
            background.run(self, work, lambda file: self._opened(path, file), self._show_error, "open")

        def choose() -> None:
            pick(self, "Open a task packet", chosen)

        if self.is_edited():
            dialogs.ask(
                self, "Discard your changes?", "They haven't been saved.", {"Discard changes": choose}
            )
        else:
            choose()

    def _opened(self, path: Path, file: PacketNode) -> None:
        self._count_edit()
        self._file, self._path, self._saved_edits = file, path, self._edits
        self._rebuild(file, file.children[0])
        self._message_label.show_text(f"{path.name} holds {counted(len(file.children), 'packet')}.")

    def _show_error(self, reason: str) -> None:
        lines = reworded(reason).splitlines()
        more = [f"…and {len(lines) - 5:,} more."] if lines[5:] else []
        self._message_label.show_error("\n".join([*map(capitalised, lines[:5]), *more]))

    def _save(self) -> None:
        file, edits = self._file, self._edits

        def saved(path: Path) -> None:
            self._path, self._saved_edits = path, edits
            self._message_label.show_text(f"Saved as {path}")

        def chosen(path: Path) -> None:
            def save() -> None:
                packet_list.save_as(File.of(path.name, packet_draft.write(file)), path)

            background.run(self, save, lambda _: saved(path), self._show_error)

        pick(self, "Save the task packet", chosen, self._path or Path.home() / "packet.xml", "save")

    def _preview(self) -> None:
        file, path = self._file, self._path

        def make_preview(dry_run: DryRunContext, _: object) -> Preview:
            return connection_tests.preview_task(dry_run, packet_draft.write(file), path)

        PreviewDialog(self, self._context, "task packet", make_preview, choosing=False).open()

    def _check(self, then: Callable[[bytes], object] | None = None) -> None:
        """Checks the packet in a dry run. If it is valid, `then` is called with its XML."""
        file, path, context = self._file, self._path, self._context

        def check() -> tuple[bytes, int]:
            xml = packet_draft.write(file)
            with open_dry_run(context.home, context.home_service.settings) as dry_run:
                preview = connection_tests.preview_task(dry_run, xml, path)
            if problems := preview.all_problems():
                raise DispatcherError("\n".join(problems))
            return xml, len(preview.all_messages())

        def passed(result: tuple[bytes, int]) -> None:
            xml, outputs = result
            self._message_label.show_text(
                f"The packet has no mistakes. It gives {counted(outputs, 'output')}."
            )
            if then:
                then(xml)

        self._message_label.show_text("Checking…")
        background.run(self, check, passed, self._show_error, "check")

    def _submit(self) -> None:
        edits, path, context = self._edits, self._path, self._context

        def submit(xml: bytes) -> str:
            id = context.home_service.submit_task(
                xml, path.name if path else "packet.xml", path.parent if path else None
            )
            return context.controller.dispatch([SUBMITTED], f"Submitted as packet {id}.")

        def submitted(message: str) -> None:
            self._saved_edits = edits
            self._message_label.show_text(message)

        if not background.is_busy(self, "submit"):
            self._check(
                lambda xml: background.run(self, lambda: submit(xml), submitted, self._show_error, "submit")
            )
