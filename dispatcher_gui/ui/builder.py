"""The Packet Builder: a tree of a task packet's parts, beside its XML."""

from collections.abc import Callable, Iterator
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QTreeWidget, QTreeWidgetItem, QWidget

from dispatcher_gui.app import browsing, packet_draft, trying
from dispatcher_gui.app.builder import type_by_name
from dispatcher_gui.app.packet_draft import Node
from dispatcher_gui.app.preview import Preview
from dispatcher_gui.app.rehearsal import Rehearsal, rehearsing
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import SUBMITTED
from dispatcher_gui.ui import background, dialogs, words
from dispatcher_gui.ui.builder_fields import fields_for, title_of
from dispatcher_gui.ui.dialogs import Dialog
from dispatcher_gui.ui.forms.form import Form
from dispatcher_gui.ui.parts import (
    Remark,
    boxed,
    button,
    code_box,
    column,
    discard,
    icon_button,
    label,
    named,
    retab,
    row,
    scrolling,
    split,
)
from dispatcher_gui.ui.preview import PreviewDialog
from dispatcher_gui.ui.station import Station

_LARGEST = 300_000


class PacketBuilderDialog(Dialog):
    def __init__(self, parent: QWidget, station: Station) -> None:
        super().__init__(parent, "Packet Builder", 1200, 660)
        self._station, self._root = station, packet_draft.new_packet()
        self._path: Path | None = None
        self._nodes: list[tuple[Node, Node | None]] = []
        """Each with its parent, in the order of the XML."""
        self._items: dict[Node | None, QTreeWidgetItem] = {}
        self._kept = self._xml = packet_draft.write(self._root)
        self._tree = named(QTreeWidget(), "Parts")
        self._tree.setHeaderHidden(True)
        self._tree.setUniformRowHeights(True)
        self._tree.setIndentation(14)
        self._tree.setItemsExpandable(False)
        self._tree.setRootIsDecorated(False)
        self._tree.currentItemChanged.connect(lambda item: self._select() if item else None)
        self._text, self._remark, self._heading = (
            code_box("XML", read_only=True),
            Remark("note"),
            label("", "strong"),
        )
        self._text.setLineWrapMode(QPlainTextEdit.LineWrapMode.WidgetWidth)
        self._form: Form | None = None
        self._side = column(self._heading, None, gap=10)
        self._add = button("Add", self._add_child, "new")
        self._moves = [
            icon_button("Move up", lambda: self._move(-1), "up"),
            icon_button("Move down", lambda: self._move(1), "down"),
            icon_button("Remove this part", self._remove, "delete"),
        ]
        left = boxed(column(self._tree, row(self._add, None, *self._moves, gap=2)))
        body = split("", (left, 290), (scrolling(self._side), 370), (self._text, 480), gap=14)
        self.add_button("Check", self._check)
        self.add_button("Preview…", self._preview)
        self.add_button("Submit", self._submit, primary=True).setDefault(False)
        self.add_button("Close", self.reject)
        files = button("Open…", self._open), button("Save as…", self._save)
        self.lay_out(body, self._remark, grow=body, beside=files)
        self._rebuild(self._root)

    def is_edited(self) -> bool:
        return self._xml != self._kept

    @property
    def _position(self) -> int:
        item = self._tree.currentItem()
        return int(item.data(0, Qt.ItemDataRole.UserRole)) if item else 0

    def _rebuild(self, selected: Node) -> None:
        self._tree.clear()
        self._nodes = [*_walk(self._root, None)]
        items = self._items = {None: self._tree.invisibleRootItem()}
        for position, (node, parent) in enumerate(self._nodes):
            items[node] = QTreeWidgetItem(items[parent], [title_of(node)])
            items[node].setData(0, Qt.ItemDataRole.UserRole, position)
        self._tree.expandAll()
        self._write()
        self._tree.setCurrentItem(items[selected])

    def _select(self) -> None:
        node, parent = self._nodes[self._position]
        if self._form:
            discard(self._form)
        form = self._form = Form(fields_for(node, parent), self._station, labels=104)
        form.load(node.values)
        form.edited.connect(lambda: self._take(form))
        self._side.insertWidget(1, form)
        self._heading.setText(node.rule.name)
        self._add.setText(f" Add {(node.rule.child or node.rule).name.lower()}")
        place, siblings = (parent.children.index(node), len(parent.children)) if parent else (0, 1)
        for each, usable in zip(self._moves, (place > 0, place < siblings - 1, siblings > 1), strict=True):
            each.setEnabled(usable)
        retab(self)
        self._mark()

    def _take(self, form: Form) -> None:
        node, _ = self._nodes[self._position]
        before, node.values = node.values, dict(form.data)
        old, new = (type_by_name(values.get("reference", "")) for values in (before, node.values))
        if old != new and node.get("data_type") == old:  # the data type follows the name, until it is chosen
            form.put("data_type", new)
            node.values = dict(form.data)
            for output in node.children:
                if output.get("data_type") == old:
                    output.values["data_type"] = new
        for each in node, *node.children:
            self._items[each].setText(0, title_of(each))
        self._write()
        self._mark()

    def _write(self) -> None:
        try:
            self._xml = packet_draft.write(self._root)
            self._remark.say("")
        except DispatcherError as error:
            self._remark.complain(str(error))
        background.forget(self, "check")
        top = self._text.verticalScrollBar().value()
        self._text.setPlainText(self._xml.decode().rstrip())
        self._text.verticalScrollBar().setValue(top)

    def _mark(self) -> None:
        """Lights up the line where the selected part starts."""
        lines = self._text.toPlainText().split("\n")
        starts = [
            n for n, line in enumerate(lines) if line.lstrip()[:1] == "<" and line.lstrip()[1:2].isalpha()
        ]
        if self._position < len(starts):
            mark = QTextEdit.ExtraSelection()
            mark.cursor = QTextCursor(self._text.document().findBlockByNumber(starts[self._position]))
            mark.format.setBackground(self.palette().highlight())
            mark.format.setProperty(QTextFormat.Property.FullWidthSelection, True)
            self._text.setExtraSelections([mark])
            self._text.setTextCursor(mark.cursor)

    def _add_child(self) -> None:
        node, parent = self._nodes[self._position]
        holder = node if node.rule.child else parent
        assert holder and holder.rule.child
        holder.children.append(packet_draft.blank(holder.rule.child))
        self._rebuild(holder.children[-1])

    def _move(self, step: int) -> None:
        node, parent = self._nodes[self._position]
        if parent:
            place = parent.children.index(node)
            parent.children.insert(place + step, parent.children.pop(place))
            self._rebuild(node)

    def _remove(self) -> None:
        node, parent = self._nodes[self._position]
        if parent:
            parent.children.remove(node)
            self._rebuild(parent)

    def _open(self) -> None:
        def read(path: Path) -> list[Node]:
            if path.stat().st_size > _LARGEST:
                raise DispatcherError(f"{path.name} is too large for the Packet Builder. Use a text editor.")
            return packet_draft.read(path.read_bytes())

        def chosen(path: Path) -> None:
            background.run(self, lambda: read(path), lambda roots: self._opened(path, roots), self._complain)

        def choose() -> None:
            dialogs.pick(self, "Open a task packet", chosen, self._station.home.root)

        if self.is_edited():
            dialogs.ask(
                self, "Discard your changes?", "They haven't been saved.", {"Discard changes": choose}
            )
        else:
            choose()

    def _opened(self, path: Path, roots: list[Node]) -> None:
        self._root, self._path = roots[0], path
        self._rebuild(self._root)
        self._kept = self._xml
        if roots[1:]:
            self._remark.say(
                f"{path.name} holds {len(roots)} packets. This is the first: save it under a new name."
            )

    def _complain(self, why: str) -> None:
        self._remark.complain("\n".join(map(words.sentence, why.splitlines()[:5])))

    def _save(self) -> None:
        xml = self._xml

        def saved(path: Path) -> None:
            self._path, self._kept = path, xml
            self._remark.say(f"Saved as {path}")

        def chosen(path: Path) -> None:
            file = File.of(path.name, xml)
            background.run(self, lambda: browsing.save_as(file, path), lambda _: saved(path), self._complain)

        dialogs.pick(self, "Save the task packet", chosen, self._path or Path.home() / "packet.xml", "save")

    def _rehearse(self) -> Callable[[Rehearsal, object], Preview]:
        xml, path = self._xml, self._path
        return lambda rehearsal, _: trying.preview_task(rehearsal, xml, path)

    def _preview(self) -> None:
        PreviewDialog(self, self._station, "task packet", self._rehearse(), choosing=False).open()

    def _check(self, then: Callable[[], object] | None = None) -> None:
        rehearse, station = self._rehearse(), self._station

        def check() -> int:
            with rehearsing(station.home, station.office.settings) as rehearsal:
                found = rehearse(rehearsal, None)
            if found.problems:
                raise DispatcherError("\n".join(found.problems))
            return len(found.messages)

        def sound(outputs: int) -> None:
            self._remark.say(f"The packet is sound. It gives {words.counted(outputs, 'output')}.")
            if then:
                then()

        self._remark.say("Checking…")
        background.run(self, check, sound, self._complain, "check")

    def _submit(self) -> None:
        xml, path, station = self._xml, self._path, self._station

        def submit() -> str:
            id = station.office.submit_task(
                xml, path.name if path else "packet.xml", path.parent if path else None
            )
            return station.console.dispatch([SUBMITTED], f"Submitted as packet {id}.")

        def submitted(news: str) -> None:
            self._kept = xml
            self._remark.say(news)

        if not background.is_busy(self, "submit"):
            self._check(lambda: background.run(self, submit, submitted, self._complain, "submit"))


def _walk(node: Node, parent: Node | None) -> Iterator[tuple[Node, Node | None]]:
    yield node, parent
    for child in node.children:
        yield from _walk(child, node)
