"""`dispatcher`, but killed with -9 just before its Nth durable step: python -m tests.support.crashing N ARGUMENTS"""

import os
import signal
import sys
from itertools import count


def arm(fatal):
    from dispatcher_gui.connections import local_files, syscalls
    from dispatcher_gui.ledger import database

    steps = count(1)

    def counted(function):
        def step(*arguments, **options):
            if next(steps) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return function(*arguments, **options)

        return step

    for owner, names in (
        (database.Database, ["_commit"]),
        (syscalls, ["rename_new", "sync_paths"]),
        (local_files.LocalFiles, ["write", "appender", "replace", "remove"]),
    ):
        for name in names:
            setattr(owner, name, counted(getattr(owner, name)))


if __name__ == "__main__":
    from dispatcher_gui.cli import main

    arm(int(sys.argv.pop(1)))
    sys.exit(main())
