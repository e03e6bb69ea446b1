"""Which sources go with which targets, and where each such case is stopped."""

from fnmatch import fnmatch
from functools import cache, partial

from tests.support.crashes.approvals import APPROVALS
from tests.support.crashes.maintenance import MAINTENANCE_TRIALS
from tests.support.crashes.runs import Stop, Victim
from tests.support.crashes.trials import SITE, delivery_trial

LEDGER_SYNC = "sync */ledger.db-wal"
_WITH_OWN_TRIAL = MAINTENANCE_TRIALS | APPROVALS
LOCAL = [
    "delete>folder",
    "delete>folder*12",  # a batch is synced in another way than a few files are
    "delete>folder-apart*12",
    "archive>folder+log+email",
    "archive>folder*12",
    "keep>folder",
    "keep>email*5",
    "delete>log",
    "delete>zipped-log",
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
    *_WITH_OWN_TRIAL,
]
BACKLOGS = ["delete>folder*600", "archive>folder*600"]
MICROSOFT_365 = [
    "outlook>folder",
    "outlook-kept>folder",
    "sharepoint>folder",
    "sharepoint>sharepoint*5",  # a batch finds its free names in another way than a few files do
    "delete>outlook",
    "large>outlook",  # it is built as a draft, with an upload session
    "large>sharepoint",
    "delete>outlook-folder",
    "delete>sharepoint",
    "delete>sharepoint-log",
]
WITH_SERVERS = [
    *MICROSOFT_365,
    *(f"{source}>folder" for source in ("sftp", "sftp-kept", "ftps", "smb", "s3", "mailbox", "mailbox-kept")),
    "postgres-queue>folder",
    "amqp>folder",
    *(f"delete>{target}" for target in ("sftp", "ftps", "smb", "s3", "amqp")),
    "csv>postgres",
]
ON_A_SITE = [
    SITE + case
    for case in LOCAL
    if case not in _WITH_OWN_TRIAL
    and "apart" not in case  # that is about disks, and a site's power isn't cut
]


def trial(case, stops, seed=0):
    """Gives each stop's run, having checked the promises."""
    try:
        return _WITH_OWN_TRIAL.get(case, partial(delivery_trial, case))(stops, seed)
    except AssertionError as error:
        error.add_note(f"trial({case!r}, {stops}, {seed})")
        raise


@cache
def steps_of(case):
    """Of a run that isn't stopped. Threads take them in a slightly different order each time."""
    return trial(case, [Stop(0)])[0].steps


def telling_stops(case):
    """A missing sync shows best as a commit is about to be synced, if only the ledger loses, or only the files."""
    taken = steps_of(case)
    syncs = [n for n, step in enumerate(taken) if fnmatch(step, LEDGER_SYNC)]
    numbers = [number for number, n in enumerate([*syncs, len(taken)], 1) if n > _first_of_its_own(taken)]
    return [[Stop(number, loss, LEDGER_SYNC)] for number in numbers for loss in ("commits", "files")]


def _first_of_its_own(taken):
    """Until the engine has the home's lock, every case is the same."""
    return next((n for n, step in enumerate(taken) if step.endswith(".lock")), 0)


def helper_stops(chance):
    """In a backlog, as an I/O worker is busy: it dies alone, the engine dies under it, or the power goes."""
    ends = [("", Victim.HELPER), ("", Victim.ENGINE), ("some", Victim.EVERYONE)]
    return [
        [Stop(chance.randint(1, 100), loss, counted, True, victim)]
        for counted in ("rename */.dispatcher-*", "create *", "rename */out/*", "rename */processed/*")
        for loss, victim in ends
    ]


def site_stops(case):
    """Each step with each fault. Most steps are statements to the ledger, so those on files are also counted alone.

    A paused instance may repeat an append when it wakes, as the manual says, so cases with a log have no pauses.
    """
    taken = steps_of(case)
    on_files = [step for step in taken if not step.startswith("send")]
    faults = [Victim.INSTANCE] if "log" in case else [Victim.INSTANCE, Victim.PAUSE, Victim.DATABASE]
    places = [(n, "*") for n in range(1, len(taken), 4)]
    places += [(n + 1, "* /*") for n, step in enumerate(on_files) if "/spool/work/" not in step]
    return [[Stop(step, "", counted, False, fault)] for step, counted in places for fault in faults]


def each_stop(case, losses, chance):
    """Each step with each loss. For a third as many again, a kill comes first, and the stop is in its recovery."""
    taken = steps_of(case)
    first = 0 if case == LOCAL[0] else _first_of_its_own(taken)
    steps = [n + 1 for n, step in enumerate([*taken, "the end"]) if n >= first and "/spool/work/" not in step]
    single = [[Stop(step, loss)] for step in steps for loss in losses]
    double = [
        [Stop(chance.choice(steps)), Stop(chance.randint(1, len(steps)), chance.choice(losses))]
        for _ in range(len(single) // 3)
    ]
    return single + double
