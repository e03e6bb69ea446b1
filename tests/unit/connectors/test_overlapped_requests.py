"""Requests overlap for as long as the server makes them wait."""

import threading
from concurrent.futures import ThreadPoolExecutor

from dispatcher_gui.connectors.overlapped_requests import RequestGroups


def test_requests_stop_overlapping_only_while_the_server_answers_at_once():
    spent, caller = [], threading.current_thread()

    def request(seconds):
        spent.append(seconds)
        return seconds, threading.current_thread() is not caller

    with ThreadPoolExecutor(4) as pool:
        groups = RequestGroups(pool, lambda: sum(spent))
        assert groups.run(request, [0, 0]) == [(0, True), (0, True)]
        assert groups.run(request, [0, 0]) == [(0, False), (0, False)]
        assert groups.run(request, [0, 1, 2, 0]) == [(0, False), (1, False), (2, True), (0, True)]
        assert groups.run(request, [0, 0]) == [(0, True), (0, True)]
