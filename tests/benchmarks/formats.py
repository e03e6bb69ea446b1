"""Times every reader and writer at three sizes, and prints how the time grows.

python tests/benchmarks/formats.py [TYPE...] [--rows 1000,10000,100000]

Seconds are CPU time, that of outside programs included. A writer's time includes reading the CSV that it is
given. A type that is read as pages is read for its text, or else converted to PDF.
"""

import argparse
import os
import time
from itertools import pairwise
from tempfile import TemporaryDirectory

from dispatcher_gui.formats import building, registry
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import Pages, Table, Text
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File, Spool
from dispatcher_gui.model.recipes import Options, Piece, Recipe, Rules


def sample(rows):
    lines = (
        f"{n},A-{n * 7919 % 100_000:05},Customer {n % 977},Oslo,{n % 40},{n % 9000 / 7:.2f},"
        f"2025-{n % 12 + 1:02}-{n % 28 + 1:02},Left at the door\n"
        for n in range(rows)
    )
    return File.of("orders.csv", f"id,sku,customer,city,qty,price,due,note\n{''.join(lines)}".encode())


def write(source, data_type, spool):
    options = Options(delimiter=";") if data_type == "csv" else Options()  # or it is only passed on
    name = f"out.{registry.extension(data_type)}"
    return building.build(Recipe(name, (Piece(source, data_type),), options=options), Rules(), spool)


def read(file, spool):
    reads = registry.format_of(file.data_type).reads
    best = next((kind for kind in (Table, Text) if kind in reads), reads[0])
    if best is Pages or file.data_type == "tif":
        return write(file, "pdf", spool)
    document = building.read(file, (best,), Conversion(file.name, Options(), Rules(), spool))
    if isinstance(document, Table):
        return sum(len(batch) for sheet in document.sheets for batch in sheet.batches())
    return document.plain() if isinstance(document, Text) else document


def timed(work, *arguments):
    def now():
        return time.process_time() + os.times().children_user + os.times().children_system

    start = now()
    result = work(*arguments)
    return now() - start, result


def report(label, seconds):
    growth = "  ".join(f"x{later / earlier:4.1f}" for earlier, later in pairwise(seconds))
    print(f"{label:11}{''.join(f'{each:10.3f}' for each in seconds)}   {growth}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("types", nargs="*", default=registry.names())
    parser.add_argument("--rows", default="1000,10000,100000")
    arguments = parser.parse_args()
    sizes = [int(size) for size in arguments.rows.split(",")]
    samples = [sample(size) for size in sizes]
    print(f"{'rows':11}{''.join(f'{size:10,}' for size in sizes)}   growth")
    for data_type in arguments.types:
        with TemporaryDirectory() as folder:
            spool = Spool(folder)
            try:
                read(write(sample(5), data_type, spool), spool)  # loads the libraries
                written = [timed(write, source, data_type, spool) for source in samples]
                report(f"{data_type} write", [seconds for seconds, _ in written])
                report(f"{data_type} read", [timed(read, file, spool)[0] for _, file in written])
            except DispatcherError as error:
                print(f"{data_type}: {error}")
    source, count = sample(50), 1500
    for data_type in (each for each in ("xlsx", "pdf") if each in arguments.types):
        with TemporaryDirectory() as folder:
            seconds = sum(timed(write, source, data_type, Spool(folder))[0] for _ in range(count))
        print(f"{count:,} files of 50 rows to {data_type}: {seconds / count * 1000:.2f} ms each")


if __name__ == "__main__":
    main()
