"""Sets everything up, and runs every check: python3 packaging/test.py [--quick] [pytest's arguments]

With --quick it runs the checks and a part of the unit tests, in about a minute.
"""

import os
import sys

import environment
import system

QUICK_TESTS = ["tests/unit/model", "tests/unit/steps", "tests/unit/engine", "tests/unit/app"]
ARGUMENTS = [each for given in sys.argv[1:] for each in (QUICK_TESTS if given == "--quick" else [given])]
PROCESSES = (os.cpu_count() or 1) + 2
"""More than there are cores, since many tests wait for a server or a time limit."""
CHECKS = (
    ("ruff", "check"),
    ("ruff", "format", "--check"),
    ("mypy",),
    ("lint-imports",),
    ("pytest", "-n", str(PROCESSES), *ARGUMENTS),
)

if __name__ == "__main__":
    environment.prepare(system.listed("pages", "window", "tests"), extra="test")
    failed = []
    for name, *arguments in CHECKS:
        command = " ".join([name, *arguments])
        print(f"\n== {command}", flush=True)
        if environment.run(environment.program(name), *arguments, cwd=environment.ROOT):
            failed.append(command)
    sys.exit(f"\nFailed: {'; '.join(failed)}" if failed else 0)
