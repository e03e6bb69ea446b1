"""Which sources go with which targets, and where each such case is stopped."""

from tests.support.crashing.trials import Stop, steps_of

LOCAL = [
    "delete>folder",
    "delete>folder*12",  # a batch is synced in another way than a few files are
    "delete>folder-apart*12",
    "archive>folder+log+email",
    "archive>folder*12",
    "keep>folder",
    "keep>email*5",
    "delete>log",
    "delete>latest",
    "subfolder>subfolders",
    "done-file>folder",
    "archive-elsewhere>folder",
    "packets>folder",
    "archive>profile",
    "archive>http",
    "archive>command",
    "archive>printer",
    "csv>sqlite",
    "sql-queue>folder",
    "sql-history>email",
    "http>folder",
]
WITH_SERVERS = [
    *(f"{source}>folder" for source in ("sftp", "sftp-kept", "ftps", "smb", "s3", "mailbox", "mailbox-kept")),
    "postgres-queue>folder",
    "amqp>folder",
    *(f"delete>{target}" for target in ("sftp", "ftps", "smb", "s3", "amqp")),
    "csv>postgres",
]


def each_stop(case, losses, chance):
    """Each step with each loss. For a third as many again, a kill comes first, and the stop is in its recovery."""
    steps = range(1, len(steps_of(case)) + 2)
    single = [[Stop(step, loss)] for step in steps for loss in losses]
    double = [
        [Stop(chance.choice(steps)), Stop(chance.choice(steps[: len(steps) // 2]), chance.choice(losses))]
        for _ in range(len(single) // 3)
    ]
    return single + double
