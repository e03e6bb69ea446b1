"""Shows how Dispatcher's time and memory grow with its work, on Linux, as Markdown.

python -m tests.benchmarks.growth [CASE...] [--scale 0.1]

Times run from a command's start to its end, and outputs are counted. The exit status is 1 if a goal is missed.
"""

import argparse
import sys

from tests.benchmarks.peers import report
from tests.benchmarks.peers.comparison import add_shared_options

from . import documents, idle, large, tables, tenfold

CASES = tenfold.CASES | documents.CASES | tables.CASES | large.CASES | idle.CASES

parser = argparse.ArgumentParser("python -m tests.benchmarks.growth")
parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
add_shared_options(parser)
options = parser.parse_args()
if unknown := {*options.cases} - {*CASES}:
    parser.error(f"there is no case {min(unknown)}")

print(report.machine(), end=".\n\n")
print(report.markdown(["case", "time", "processor", "peak memory", "figure", "goal"], []))
all_met = True
for name in options.cases or CASES:
    for row in CASES[name](options):
        goal = row.goal and f"{row.goal}: {report.verdict(row.met)}"
        print(
            report.line(
                [row.what, f"{row.result.seconds:.2f} s", *report.costs(row.result), row.figure, goal]
            )
        )
        sys.stdout.flush()
        all_met &= row.met
sys.exit(0 if all_met else 1)
