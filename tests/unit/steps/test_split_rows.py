"""A table that is too large for the memory is split by way of the disk."""

import random
from contextlib import closing

import pytest

from dispatcher_gui.formats.documents import Typed, batched, value_of
from dispatcher_gui.model.packets import OTHER_ROWS, Kind, Packet
from dispatcher_gui.steps.contract import StepPacket
from dispatcher_gui.steps.split.row_groups import RowGroups
from dispatcher_gui.steps.split.rows import split_rows
from tests.support.conversions import grid, table
from tests.support.table_steps import ACCEPTED, CONTEXT


@pytest.mark.parametrize("data_type", ["csv", "json"])
def test_each_part_has_its_own_rows_in_their_order(data_type):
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


def test_rows_that_went_to_the_disk_come_back_in_their_order_with_their_values():
    rng = random.Random(1)
    rows = [[rng.choice(["acme", "bolt"]), Typed.of(str(n), n)] for n in range(1900)] + [["cole", "last"]]
    with closing(RowGroups(most_held_cells=1000)) as groups:
        for batch in batched(rows):
            groups.add([row[0] for row in batch], batch)
        for key in "acme", "bolt", "cole":
            own = [value_of(row[1]) for row in rows if row[0] == key]
            assert [value_of(row[1]) for row in groups.rows(key)] == own
            assert groups.sizes[key] == len(own)
