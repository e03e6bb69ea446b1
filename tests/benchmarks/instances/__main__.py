"""Instances that share a PostgreSQL ledger, which is 2 ms away and syncs its commits. Linux only.

python -m tests.benchmarks.instances scale      one busy converting profile on 1 and 2 instances, with a core each
python -m tests.benchmarks.instances idle       the transactions of an instance with 20 sources and nothing to do
python -m tests.benchmarks.instances failover   how long a source rests when its instance is killed
python -m tests.benchmarks.instances backlog    what one source and one ordered target can carry
python -m tests.benchmarks.instances dispatch   1, 2 and 4 instances, to a web service that takes 100 ms
python -m tests.benchmarks.instances crowd 12   what so many instances cost the server, idle and for each lone file
"""

import sys

from tests.benchmarks.instances.measurements import MEASUREMENTS

if __name__ == "__main__":
    name, *numbers = sys.argv[1:] or [""]
    if name not in MEASUREMENTS:
        sys.exit(__doc__)
    MEASUREMENTS[name](*map(int, numbers))
