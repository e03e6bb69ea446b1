"""Arrivals, failures, resubmits, edits, kills and power cuts in any order: each file arrives once, or is given up."""

import os
from collections import Counter
from contextlib import ExitStack
from itertools import cycle

from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from tests.support.crashes.disks import LOSSES
from tests.support.crashes.runs import Stop, Victim
from tests.support.crashes.sources import drop, tree
from tests.support.crashes.targets import Folder
from tests.support.crashes.trials import check_records, new_scene, text_of
from tests.support.mail import MailServer

LONG = int(os.environ.get("MIXED_FORTUNES", 0))
"""So many long examples, for a run outside CI."""
NAMES = "a.txt", "b.txt", "c.txt"
STOPS = st.builds(Stop, st.sampled_from(range(100, 10, -3)), st.sampled_from(["", "", *LOSSES]))
FAULTS = st.sampled_from([Victim.INSTANCE, Victim.PAUSE, Victim.DATABASE])


class MixedFortunes(RuleBasedStateMachine):
    is_on_site = False

    def __init__(self):
        super().__init__()
        self.stack = ExitStack()
        self.scene = scene = self.stack.enter_context(new_scene(on_site=self.is_on_site))
        self.mail = self.stack.enter_context(MailServer())
        self.folder, self.inbox = Folder(scene), scene.files / "in"
        self.texts, self.given_up, self.stops = [], 0, 0
        scene.home.settings(mail=self.mail.settings(connections=1), retry={"wait": "1h"}, **scene.settings)

    @initialize(after=st.sampled_from(["archive", "delete"]), broken=st.booleans(), reply=st.booleans())
    def begin(self, after, broken, reply):
        self.after = after
        self.edit_the_profile(broken, "{{ name }}")
        self.mail.always(".", "554 Not wanted" if reply else None)
        self.files_arrive(NAMES[:2])

    @rule(names=st.sets(st.sampled_from(NAMES), min_size=1))
    def files_arrive(self, names):
        """A producer uses a name again as soon as it is free."""
        for name in sorted(names):
            if not (self.inbox / name).exists():
                self.texts.append(text_of(len(self.texts)))
                drop(self.inbox / name, self.texts[-1])

    @rule(broken=st.booleans(), subject=st.sampled_from(["{{ name }}", "Packet {{ id }}"]))
    def edit_the_profile(self, broken, subject):
        mail = {
            "type": "email",
            "to": "stores@example.org",
            "subject": "{{ mistake }}" if broken else subject,
        }
        self.scene.home.profile(
            "p", {"path": str(self.inbox), "after": self.after}, [self.folder.table, mail]
        )

    @rule(reply=st.sampled_from([None, "451 Later", "554 Not wanted"]))
    def the_mail_server_changes_its_mind(self, reply):
        self.mail.always(".", reply)

    @rule(stops=st.lists(STOPS, min_size=1, max_size=2))
    def run_and_be_stopped(self, stops):
        self.scene.machine.sync()
        for stop in stops:
            self.stops += self.scene.machine.run("run", "--once", stop=stop).killed
        self.stops += bool(stops[-1].loss)

    @rule(names=st.sets(st.sampled_from(NAMES)))
    def run_to_the_end(self, names):
        self.files_arrive(names)
        self.scene.machine.run("run", "--once")

    @rule(stop=STOPS)
    def resubmit(self, stop):
        with self.scene.home.home_service() as home_service:
            home_service.resubmit(self.at_rest())
        self.run_and_be_stopped([stop])

    @precondition(lambda self: self.stops or self.scene.machine.history)
    @rule()
    def discard_one(self):
        with self.scene.home.home_service() as home_service:
            self.given_up += len(home_service.discard(self.at_rest()[:1]))

    def at_rest(self):
        return [packet.id for packet in self.scene.home.packets() if packet.state in ("error", "waiting")]

    @invariant()
    def no_file_arrives_twice_or_in_part(self):
        self.folder.consume()
        assert Counter(text for text, _ in self.folder.taken) <= Counter(self.texts)

    def teardown(self):
        with self.stack:
            self.mend_everything()
            self.check_the_end()

    def mend_everything(self):
        self.edit_the_profile(False, "{{ name }}")
        self.mail.always(".", None)
        for _ in range(3):  # what was planned with the broken profile may yet fail once
            with self.scene.home.home_service() as home_service:
                home_service.resubmit(self.at_rest())
            if not self.scene.machine.run("run", "--once").status and not self.at_rest():
                break

    def check_the_end(self):
        packets, left = self.scene.home.packets(), tree(self.inbox)
        failed = {text for name, text in left.items() if name.startswith("failed/")}
        wanted = Counter({*self.texts} - failed)
        assert Counter(p.state for p in packets) == Counter(done=len(wanted), discarded=self.given_up)
        assert Counter(left.values()) == Counter(self.texts if self.after == "archive" else failed)
        assert wanted <= Counter(text for text, _ in self.folder.arrivals()) <= Counter(self.texts)
        mails = [
            (data.decode(), m.message["Message-ID"])
            for m in self.mail.mails
            for data in m.attachments.values()
        ]
        assert {*wanted} <= {text for text, _ in mails}
        assert len({*mails}) == len(dict(mails)) >= len(mails) - self.stops - self.scene.machine.interruptions
        check_records(self.scene.home, packets)


class MixedFortunesOnASite(MixedFortunes):
    """Three instances on PostgreSQL, where a stop is a kill, a pause or a crash of the database."""

    is_on_site = True

    @initialize(faults=st.lists(FAULTS, min_size=3, max_size=3, unique=True))
    def choose_faults(self, faults):
        self.faults = cycle(faults)

    @rule(stops=st.lists(STOPS, min_size=1, max_size=1))
    def run_and_be_stopped(self, stops):
        """A site takes several times the steps, since each statement to the ledger is one."""
        for stop in stops:
            self.scene.machine.run(stop=Stop(stop.step * 5, victim=next(self.faults)))


TestMixedFortunes = MixedFortunes.TestCase
TestMixedFortunes.settings = settings(
    max_examples=LONG or 5,
    stateful_step_count=20 if LONG else 8,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # threads make no two runs alike, so a failure can't be shrunk
    suppress_health_check=list(HealthCheck),
)
TestMixedFortunesOnASite = MixedFortunesOnASite.TestCase
TestMixedFortunesOnASite.settings = settings(
    TestMixedFortunes.settings, max_examples=LONG or 1, stateful_step_count=12 if LONG else 4
)
