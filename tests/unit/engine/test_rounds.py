"""One thread sends for several connections, and none of them sends before its last result is committed."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dispatcher_gui.engine.send import rounds
from dispatcher_gui.engine.send.attempts import AttemptReport
from dispatcher_gui.engine.send.rounds import BusyConnection, Rounds
from dispatcher_gui.model.outcomes import Done
from tests.support.homes import wait_for


class Lane:
    """Numbered connections, each with a thread and `count` messages. `answer` gives the seconds that one took."""

    def __init__(self, answer, count, connections=4):
        self.answer, self.count = answer, count
        self.sent, self.recorded = [[] for _ in range(connections)], [[] for _ in range(connections)]
        self.senders, self.commits = [], []
        self.rounds = Rounds(self.send_next, self.record)

    def send_next(self, busy):
        number, sent = busy.connection, self.sent[busy.connection]
        assert self.recorded[number] == sent
        sent.append(len(sent))
        self.senders.append((number, threading.current_thread().name))
        seconds, report = self.answer(number, sent[-1]), AttemptReport()
        report.add((number, sent[-1]), [Done()])
        busy.unrecorded, busy.seconds = report, seconds
        return len(sent) < self.count

    def record(self, report):
        time.sleep(0.001)
        self.commits.append(len(report.ended))
        for (number, message), _, _ in report.ended:
            self.recorded[number].append(message)

    def work(self, number):
        busy = BusyConnection(number, [])
        while len(self.sent[number]) < self.count:
            if self.send_next(busy):
                self.rounds.hand_over(busy)
            self.record(busy.unrecorded)

    def run(self):
        with ThreadPoolExecutor(len(self.sent)) as pool:
            list(pool.map(self.work, range(len(self.sent))))
        assert self.recorded == [[*range(self.count)]] * len(self.sent)


def test_connections_that_are_answered_at_once_share_a_thread_and_their_commits():
    together = threading.Barrier(4)
    lane = Lane(lambda _, message: 0 if message else together.wait() * 0, 200)
    lane.run()
    assert max(lane.commits) > 1


def test_connections_to_a_distant_server_keep_their_own_threads():
    lane = Lane(lambda *_: 0.02, 10)
    lane.run()
    assert (len({*lane.senders}), max(lane.commits)) == (4, 1)


def test_a_message_that_hangs_holds_up_two_connections_at_most():
    def answer(number, message):
        if (number, message) == (0, 50):
            wait_for(lambda: sum(len(recorded) == 100 for recorded in lane.recorded) >= 2)
        return 0

    lane = Lane(answer, 100)
    lane.run()


@pytest.mark.parametrize("seed", range(3))
def test_each_result_is_committed_once_and_in_time_however_often_connections_change_hands(monkeypatch, seed):
    monkeypatch.setattr(rounds, "PATIENCE", 0.001)
    chance = random.Random(seed)

    def answer(*_):
        time.sleep(chance.choice([0, 0, 0, 0.004]))
        return 0

    Lane(answer, 100).run()
