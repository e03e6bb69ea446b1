"""A home with shares, for planning and landing task packets with no ledger."""

import json

from dispatcher_gui.connectors.task_packets.settings import ShareSettings
from dispatcher_gui.connectors.task_packets.share_target import ShareTarget
from dispatcher_gui.engine.task_packets.plans import plan_task
from dispatcher_gui.model.files import File
from dispatcher_gui.model.packets import Kind, Packet
from tests.support.deliveries import context_in, deliver, shipment_of

WEEKLY = b"""<?xml version="1.0"?>
<xml xmlns:s="urn:schemas-microsoft-com:xml-data" xmlns:vdm="urn:schemas-vantagepoint-software-com:vdm-data">
  <s:Schema><s:ElementType name="anything"/></s:Schema>
  <vdm:Packet Version="1.0" Date="3 March" User="Stores" Source="Stock" PacketDescription="Weekly count">
    <Segment Description="This week's count">
      <Source SourceDataType="asc" Discardable="no" Reference="//pc/in/week/note.txt">
        <Output OutputDataType="asc">
          <Target Type="email" DocumentMakeup="body" Sender="stock@example.com">
            <Location DeliveryReceiptRequired="yes">north@example.org</Location>
            <Location DeliveryReceiptRequired="no">south@example.org</Location>
          </Target>
          <Target Type="file" Sender="Stores"><Location>//pc/out/logs/count.txt</Location></Target>
        </Output>
      </Source>
    </Segment>
    <Segment Description="Figures">
      <Source SourceDataType="csv" Discardable="yes" Reference="//pc/in/week/count.csv">
        <Output OutputDataType="htm" Template="//pc/forms/count.tml">
          <Target Type="email" DocumentMakeup="attachment" Sender="stock@example.com">
            <Location>north@example.org</Location>
            <Location>south@example.org</Location>
          </Target>
          <Target Type="file" Sender="Stores"><Location>//pc/out/logs/count.txt</Location></Target>
        </Output>
        <Output OutputDataType="xls">
          <Target Type="file" Sender="Stores"><Location>//pc/out/count.xls</Location></Target>
        </Output>
      </Source>
    </Segment>
  </vdm:Packet>
</xml>
"""


def _element(name, content, attributes):
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    return f"<{name}{written}>{content}</{name}>"


def at(address, **attributes):
    return _element("Location", address, attributes)


def to(kind, *locations, **attributes):
    inside = "".join(each if each.startswith("<") else at(each) for each in locations)
    return _element("Target", inside, {"Type": kind} | attributes)


def source(reference, *targets, output=None, **attributes):
    return _element(
        "Source", _element("Output", "".join(targets), output or {}), {"Reference": reference} | attributes
    )


def packet(*sources):
    """Each source has a segment of its own, S1, S2 and so on, and stands on line 2, 3 and so on."""
    segments = [_element("Segment", each, {"Description": f"S{n}"}) for n, each in enumerate(sources, 1)]
    return _element("Packet", "\n" + "\n".join(segments), {"Date": "d", "User": "u", "Source": "s"}).encode()


class Site:
    """//pc/in and //pc/out may be written to, and //pc/forms is read only."""

    def __init__(self, root):
        self.root = root
        for name in "in", "out", "forms", "inbox":
            (root / name).mkdir()
        self.configure()

    def configure(self, shares=None, **settings):
        usual = {
            "//pc/in": "../in",
            "//pc/out": "../out",
            "//pc/forms": {"path": "../forms", "read_only": True},
        }
        self.context = context_in(self.root / "home", shares=usual | (shares or {}), **settings)

    def put(self, path, text="text\n"):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, "utf-8", newline="")
        return file

    def plan(self, xml, *stored, quiet=None, reread=False, shares=None, **fields):
        fields = {"packet_folder": str(self.root / "inbox")} | fields
        task = Packet(1, "uid", "Fetch", Kind.TASK, "p.xml", 0, 0, fields, (File.of("p.xml", xml), *stored))
        return plan_task(task, self.context, quiet=quiet, reread=reread, shares=shares)

    def target(self, route):
        return ShareTarget(ShareSettings(**json.loads(route.settings)), self.context)

    def land(self, *plans):
        """The outcomes of the plans' files, landed as one batch for each share."""
        batches = {}
        for plan in plans:
            assert plan.problems == ()
            for route, message in plan.messages:
                if route.type == "share":
                    batches.setdefault(route, []).append(shipment_of(message, self.context))
        return [each for route, batch in batches.items() for each in deliver(self.target(route), *batch)]

    def tree(self, folder="out"):
        top = self.root / folder
        return {
            p.relative_to(top).as_posix(): p.read_text(errors="replace")
            for p in top.rglob("*")
            if p.is_file()
        }
