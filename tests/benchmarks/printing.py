"""Times the printer and command targets: python -m tests.benchmarks.printing [COUNT...]"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done
from dispatcher_gui.targets.command import CommandTarget
from dispatcher_gui.targets.printer import PrinterTarget
from tests.support.delivering import context_in, deliver, ship
from tests.support.printers import RawPort, ScriptedPrinter


def main(counts):
    with tempfile.TemporaryDirectory() as folder, RawPort() as raw, ScriptedPrinter() as ipp:
        context = context_in(Path(folder))
        for label, kind, keys in (
            ("ipp", PrinterTarget, {"printer": ipp.url}),
            ("raw", PrinterTarget, {"printer": raw.url}),
            ("command", CommandTarget, {"args": ["true", "{{ file }}"]}),
        ):
            with closing(kind(kind.settings_model(**keys), context)) as target:
                shipment = ship(target, File.of("list.txt", b"A line of a pick list\n" * 90))
                for count in counts:
                    started, used = time.perf_counter(), time.thread_time()
                    assert all(isinstance(each, Done) for each in deliver(target, *[shipment] * count))
                    wall, cpu = time.perf_counter() - started, time.thread_time() - used
                    print(
                        f"{label:8}{count:7,}{wall / count * 1000:7.2f} ms each{cpu / count * 1000:7.2f} ms of CPU"
                    )


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [100, 10_000])
