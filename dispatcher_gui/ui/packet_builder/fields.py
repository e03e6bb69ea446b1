"""The Packet Builder's form fields and titles for the parts of a task packet."""

from pathlib import PureWindowsPath

from dispatcher_gui.app.window.packet_draft import PacketNode
from dispatcher_gui.model.field_shapes import FieldShape, FormField
from dispatcher_gui.model.task_grammar import Attribute

_TITLES_AND_HELP = {
    "Version": ("Version", ""),
    "Date": ("Date", ""),
    "User": ("User", ""),
    "Source": ("Program", "The program that the packet comes from."),
    "PacketDescription": ("Description", ""),
    "Description": ("Description", "The subject of a mail that begins in this segment."),
    "Reference": (
        "File",
        "A file on a share that is listed in Settings, such as //server/exchange/orders.csv.",
    ),
    "SourceDataType": ("Data type", ""),
    "Discardable": ("Delete it afterwards", "The file is deleted once everything has been delivered."),
    "OutputDataType": ("Convert to", ""),
    "Template": ("Template", "A file in the templates folder, or on a share."),
    "Type": ("Send to", "Parts that go to one address or one file are joined."),
    "DocumentMakeup": ("In a mail, as", ""),
    "Sender": ("Mail from", "An address, or just a name. If blank, the sender in Settings is used."),
    "IfExists": ("If a file exists", "If not set, the old file is kept too."),
    "DeliveryReceiptRequired": ("Ask for a delivery receipt", ""),
    "ReadReceiptRequired": ("Ask for a read receipt", ""),
    "Archive": ("Keep a copy in the archive", ""),
    "ConversationTopic": ("Conversation topic", ""),
    "Importance": ("Importance", ""),
}
_ADDRESSES = {
    "email": ("Mail address", ""),
    "folder": ("Folder", "It must be on a share that is listed in Settings."),
    "printer": ("Printer", "One of this computer's printers, or one that is listed in Settings."),
}
_WIDGETS = {"Template": "template", "SourceDataType": "data_type", "OutputDataType": "data_type"}


def fields_for(node: PacketNode, parent: PacketNode) -> list[FormField]:
    attributes = sorted(node.rule.attributes, key=lambda attribute: attribute.name == "Version")
    if node.rule.child:
        return [_field(node, attribute) for attribute in attributes]
    title, help = _ADDRESSES.get(
        parent.get("type"), ("File", "It must be on a share that is listed in Settings.")
    )
    wanted = [
        attribute
        for attribute in attributes
        if parent.get("type") == "email" or attribute.name == "Archive" or node.get(attribute.field)
    ]
    return [
        FormField("address", title, FieldShape("text"), help),
        *(_field(node, attribute) for attribute in wanted),
    ]


def _field(node: PacketNode, attribute: Attribute) -> FormField:
    title, help = _TITLES_AND_HELP.get(attribute.name, (attribute.name, ""))
    default, widget = getattr(node.rule.model, attribute.field, None), _WIDGETS.get(attribute.name)
    if isinstance(default, bool):
        shape = FieldShape("flag")
    elif attribute.choices and not widget:
        names = ("Low", "Normal", "High") if attribute.name == "Importance" else ()
        shape = FieldShape("choice", choices=tuple(attribute.choices.values()), names=names)
    else:
        shape = FieldShape("text", widget)
    return FormField(attribute.field, title, shape, help, default, attribute.required)


def title_of(node: PacketNode) -> str:
    name = node.rule.name
    if name == "Source":
        detail = PureWindowsPath(node.get("reference")).name
    else:
        keys = {"Output": "data_type", "Target": "type", "Location": "address"}
        detail = node.get(keys.get(name, "description"))
    return f"{name}: {detail}" if detail else name
