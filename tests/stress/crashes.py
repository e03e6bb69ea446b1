"""Stops the engine before every step in turn, for each kind of source and target, and checks the promises.

python -m tests.stress.crashes                           everything, which takes hours
python -m tests.stress.crashes --local --sample 20       20 trials of each case that needs no server of note
python -m tests.stress.crashes 'delete>folder*12' --telling
python -m tests.stress.crashes --site --sample 20        on three instances and PostgreSQL
"""

import argparse
import random
import re
import sys
from collections import Counter

from tests.support.crashes.cases import (
    BACKLOGS,
    LOCAL,
    MICROSOFT_365,
    ON_A_SITE,
    WITH_SERVERS,
    each_stop,
    helper_stops,
    site_stops,
    telling_stops,
    trial,
)
from tests.support.crashes.disks import LOSSES
from tests.support.crashes.trials import SITE


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--local", action="store_true")
    parser.add_argument("--microsoft", action="store_true", help="only the cases with Microsoft 365")
    parser.add_argument("--site", action="store_true", help="kills, pauses and crashes of the database")
    parser.add_argument("--telling", action="store_true", help="only the stops that best show a missing sync")
    parser.add_argument("--loss", action="append", choices=["none", *LOSSES], help="default: all")
    parser.add_argument("--sample", type=int, help="so many trials of each case")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    losses = ["" if loss == "none" else loss for loss in options.loss or ["none", *LOSSES]]
    chance, broken = random.Random(options.seed), 0
    usual = ON_A_SITE if options.site else [*LOCAL, *BACKLOGS, *([] if options.local else WITH_SERVERS)]
    for case in options.cases or (MICROSOFT_365 if options.microsoft else usual):
        if case.startswith(SITE):
            plans = site_stops(case)
        elif case in BACKLOGS:
            plans = helper_stops(chance)
        else:
            plans = telling_stops(case) if options.telling else each_stop(case, losses, chance)
        faults, reached = Counter(), 0
        plans = chance.sample(plans, min(len(plans), options.sample)) if options.sample else plans
        for seed, stops in enumerate(plans):
            try:
                reached += len(trial(case, stops, seed)[-1].steps) >= stops[-1].step
            except AssertionError as error:
                faults[kind := re.sub(r"\d+|\[.*|/.*", "", str(error))[:40]] += 1
                if faults[kind] <= 2:
                    print(f"  {str(error)[:600]}", *getattr(error, "__notes__", ()), sep="\n    ")
        print(
            f"{case}: {len(plans)} trials, {reached} held at their step, {faults.total()} broke a promise",
            dict(faults) or "",
            flush=True,
        )
        broken += faults.total()
    return bool(broken)


if __name__ == "__main__":
    sys.exit(main())
