"""Joining more tables than should be in memory at once."""

import tracemalloc

from dispatcher_gui.formats import builder
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.recipes import Piece, Recipe, Rules


def test_a_long_join_has_every_row_in_order_and_holds_few_of_them(tmp_path):
    parts = ["".join(f"p{part},{row:x>1000}\r\n" for row in range(200)) for part in range(80)]
    pieces = tuple(Piece(File.of(f"{n}.csv", f"part,row\r\n{rows}".encode())) for n, rows in enumerate(parts))
    recipe, spool = Recipe("all.csv", pieces), Spool(str(tmp_path))
    assert builder.build(recipe, Rules(), spool).read().decode() == "part,row\r\n" + "".join(parts)
    tracemalloc.start()
    try:
        builder.build(recipe, Rules(), spool)
        assert tracemalloc.get_traced_memory()[1] < sum(map(len, parts)) / 2
    finally:
        tracemalloc.stop()
