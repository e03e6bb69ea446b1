"""Sets everything up, and runs every check: python3 packaging/test.py [pytest's arguments]"""

import sys

import environment
import system

CHECKS = (
    ("ruff", "check"),
    ("ruff", "format", "--check"),
    ("mypy",),
    ("lint-imports",),
    ("pytest", "-n", "auto", *sys.argv[1:]),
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
