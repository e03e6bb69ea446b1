"""Asks where one delivery is to be sent again."""

from PySide6.QtWidgets import QLineEdit, QWidget

from dispatcher_gui.app import resends
from dispatcher_gui.model.field_markers import with_markers
from dispatcher_gui.model.history import DeliveryDetail, PacketSummary
from dispatcher_gui.ui.context import WindowContext
from dispatcher_gui.ui.widgets import background
from dispatcher_gui.ui.widgets.basic import MessageLabel, clipped, label, named
from dispatcher_gui.ui.widgets.dialogs import Dialog
from dispatcher_gui.ui.widgets.layouts import LayoutPart, column


class ResendDialog(Dialog):
    """Says what will be sent, and for a mail lets its address be changed."""

    def __init__(
        self, parent: QWidget, context: WindowContext, packet: PacketSummary, delivery: DeliveryDetail
    ) -> None:
        super().__init__(parent, "Send again", 500)
        self._context, self._packet, self._delivery = context, packet, delivery
        self._address = named(QLineEdit(delivery.recipient), "To") if delivery.is_mail else None
        self._message = MessageLabel("alarm")
        self.add_button("Send", self._resend, primary=True)
        self.add_button("Cancel", self.reject)
        title = label(f"Send {clipped(packet.name, 120)} again?", "title", wrap=True)
        self.lay_out(title, *self._description(), self._message, None)
        if self._address:
            self._address.setFocus()
            self._address.selectAll()

    def _description(self) -> list[LayoutPart]:
        delivery = self._delivery
        names = ", ".join(file.name for file in delivery.attachments)
        facts = {"Subject": delivery.subject, "Files": names, "Last time": delivery.note or ""}
        to: QWidget
        if self._address:
            to, promise = self._address, "The same mail goes to this address only. Nobody else gets a copy."
        else:
            to, promise = (
                _text(with_markers(delivery.label)),
                "It is delivered there in the same way as last time. If it replaced a file or was added to "
                "one, that happens again. No other target gets it.",
            )
        return [
            _captioned("To", to),
            *(_captioned(caption, _text(text)) for caption, text in facts.items() if text),
            label(promise, "muted", wrap=True),
        ]

    def _resend(self) -> None:
        context, packet, delivery = self._context, self._packet, self._delivery.id
        to = self._address.text() if self._address else None

        def queued(ids: range) -> None:
            self.accept()
            message = f"It is being sent again, as packet {ids[0]}."
            context.run_action(
                "It is queued, but not sent yet",
                lambda: context.controller.dispatch([packet.profile], message),
            )

        def failed(reason: str) -> None:
            self.buttons.setEnabled(True)
            self._message.show_text(reason)
            self.resize(self.width(), self.heightForWidth(self.width()))

        # A second click must not send a second copy, and it is too late to cancel.
        self.buttons.setEnabled(False)
        background.run(
            self, lambda: resends.resend(context.home_service, packet.id, [delivery], to), queued, failed
        )

    def reject(self) -> None:
        if self.buttons.isEnabled():
            super().reject()


def _text(text: str) -> QWidget:
    return label(clipped(text, 300), wrap=True)


def _captioned(caption: str, content: QWidget) -> LayoutPart:
    return column(label(caption, "muted"), content, gap=2)
