"""Work on one document that is spread over several processes."""

import os
import shutil
import tempfile
import time
from contextlib import closing, nullcontext
from functools import partial
from operator import call
from pathlib import Path

import pytest

from dispatcher_gui.engine.workers.worker_scheduler import WorkerScheduler
from dispatcher_gui.formats.pages import parallel_map as module
from dispatcher_gui.formats.pages.parallel_map import parallel_map
from dispatcher_gui.model.settings import Limits

CALLER = partial(nullcontext, call)
"""Each item is a function, and its result is what that gives."""


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(module, "usable_cores", lambda: 3)


def results_once_handed_over(items, tmp_path, monkeypatch):
    """Waits after the first slow item until the other processes have begun, however busy the computer is."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    results = parallel_map(CALLER, [partial(time.sleep, 0.2), int, *items])
    next(results), next(results)
    while not any(tmp_path.glob(f"*/{len(items) + 1}")):
        time.sleep(0.05)
    return results


def test_results_come_in_order_whichever_process_made_them(tmp_path, monkeypatch):
    items = [*(partial(str, number) for number in range(30)), os.getpid]
    *texts, process = results_once_handed_over(items, tmp_path, monkeypatch)
    assert texts == [str(number) for number in range(30)] and process != os.getpid()
    assert not any(tmp_path.iterdir())


def test_the_first_error_is_raised_whichever_process_met_one(tmp_path, monkeypatch):
    items = [*[int] * 20, partial(int, "first"), int, partial(int, "second"), int, int]
    with pytest.raises(ValueError, match="first"):
        list(results_once_handed_over(items, tmp_path, monkeypatch))


def test_work_goes_on_alone_without_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    assert [*parallel_map(CALLER, [partial(time.sleep, 0.1), *[int] * 30])] == [None, *[0] * 30]


def test_workers_get_a_new_temporary_folder_when_the_system_has_cleared_theirs_away():
    with closing(WorkerScheduler(1)) as scheduler:
        shutil.rmtree(scheduler.submit("owner", tempfile.gettempdir, [], Limits()).result())
        made = scheduler.submit("owner", tempfile.mkdtemp, [], Limits()).result()
        assert os.path.isdir(made)
    assert not os.path.exists(made)


def assisted(marker, in_assistant):
    """The first item waits until an assistant has met the last batch, which starts at 600."""
    items = [
        partial(wait_for_assistant, marker, in_assistant is int),
        *[os.getpid] * 610,
        partial(begin, marker, in_assistant),
    ]
    return os.getpid(), [*parallel_map(CALLER, items)][1:-1], tempfile.gettempdir()


def wait_for_assistant(marker, hands_over):
    while not (any(Path(tempfile.gettempdir()).glob("*/600")) if hands_over else marker.exists()):
        time.sleep(0.01)


def begin(marker, in_assistant):
    if not marker.exists():
        marker.touch()
        in_assistant()


def test_an_idle_worker_assists_and_one_that_dies_at_it_costs_nothing(tmp_path):
    with closing(WorkerScheduler(2)) as scheduler:
        for name, in_assistant in ("lives", int), ("dies", partial(os._exit, 1)):
            job = scheduler.submit("owner", assisted, [tmp_path / name, in_assistant], Limits())
            scheduler.wait_for(job)
            own, processes, folder = job.result()
            assert len(processes) == 610 and processes[0] == own and not os.listdir(folder)
            assert (processes[-1] != own) == (name == "lives")
