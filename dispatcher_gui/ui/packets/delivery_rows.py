"""One delivery in a packet's detail, and the subject and text of a mail."""

import time

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from dispatcher_gui.app.window.form_messages import reworded
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.history import DeliveryDetail
from dispatcher_gui.model.packets import State
from dispatcher_gui.ui.widgets.basic import clipped, label, named, progress_bar
from dispatcher_gui.ui.widgets.display_text import duration_text, state_cell
from dispatcher_gui.ui.widgets.layouts import LayoutPart, column, framed, row
from dispatcher_gui.ui.widgets.theme import icon


def mail_card(delivery: DeliveryDetail) -> QWidget:
    lines = [named(label(clipped(delivery.subject, 300) or "(no subject)", "strong", wrap=True), "Subject")]
    if text := delivery.text.strip():
        lines.append(named(label(clipped(text, 2000), wrap=True), "Text"))
    for line in lines:
        line.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return framed(column(*lines, margin=10, gap=4), "card")


def delivery_row(delivery: DeliveryDetail, *buttons: QWidget) -> LayoutPart:
    state_icon, state = label(), state_cell(delivery.state)
    state_icon.setPixmap(icon(state.icon).pixmap(16, 16))
    details = [state.text, *([f"{delivery.attempts} tries"] if delivery.attempts > 1 else [])]
    if delivery.state == State.RUNNING and delivery.type == "module":
        details += [f"{int(delivery.progress)}%"] if delivery.progress is not None else []
    elif delivery.due:
        details.append(f"next try in {duration_text(delivery.due - time.time())}")
    if delivery.uncertain:
        details.append("it may have been carried out, so check before resubmitting")
    lines = " · ".join(details), delivery.report, reworded(delivery.error or ""), delivery.note
    remarks = clipped("\n".join(filter(None, lines)), 600)
    text = column(label(with_markers(delivery.label), wrap=True), label(remarks, "muted", wrap=True), gap=0)
    if delivery.state == State.RUNNING and delivery.progress is not None:
        bar = progress_bar()
        bar.setValue(int(delivery.progress))
        text.addSpacing(4)
        text.addWidget(bar)
    return row(column(state_icon, None), text, *(column(each, None) for each in buttons), grow=text)
