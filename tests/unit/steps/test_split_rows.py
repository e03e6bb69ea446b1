"""A table that is too large for the memory is split by way of the disk."""

import random

import pytest

from dispatcher_gui.model.packets import OTHER_ROWS, Kind, Packet
from dispatcher_gui.steps.contract import StepPacket
from dispatcher_gui.steps.split import row_groups
from dispatcher_gui.steps.split.rows import split_rows
from tests.support.conversions import grid, table
from tests.support.table_steps import ACCEPTED, CONTEXT


@pytest.mark.parametrize("data_type", ["csv", "json"])
@pytest.mark.parametrize("most_held", [2000, 2_000_000])
def test_each_part_has_its_own_rows_in_their_order(monkeypatch, data_type, most_held):
    monkeypatch.setattr(row_groups, "_MOST_HELD_CELLS", most_held)
    rng = random.Random(1)
    rows = [[f"INV-{n}", rng.choice(["Acme", "ACME", "Bolt"]), "Leeds", n] for n in range(1900)]
    rows += [["INV-X", "Acme", "York", 1], ["INV-Y", "Cole", "Hull", 2]]
    file = table(data_type, [["invoice", "customer", "town", "amount"], *rows])
    packet = StepPacket(Packet(1, "uid", "p", Kind.DATA, file.name, ACCEPTED, 0, {}, (file,)))
    parts = {part.identity: part for part in split_rows(packet, "customer", CONTEXT)}
    assert list(parts) == list(dict.fromkeys(row[1].lower() for row in rows))
    for key, part in parts.items():
        assert grid(part.file)[1:] == [list(map(str, row)) for row in rows if row[1].lower() == key]
    assert parts["acme"].packet.fields[OTHER_ROWS]["town"] == "York"
    assert list(parts["bolt"].packet.fields[OTHER_ROWS]) == ["invoice", "amount"]
