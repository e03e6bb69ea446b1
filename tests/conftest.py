"""Fixtures for every kind of test."""

import os
import time
from contextlib import closing

import pytest

from tests.support.homes import TrialHome
from tests.support.windows import UNDER_WINE, leave_out, leave_out_by_error, work_around_wine

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def pytest_collection_modifyitems(items):
    leave_out(items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(call):
    report = yield
    if report.failed and call.excinfo:
        leave_out_by_error(report, call.excinfo.value)
    return report


@pytest.fixture(autouse=True)
def _away_from_the_users_home(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("DISPATCHER_HOME", str(tmp_path_factory.getbasetemp() / "default-home"))
    monkeypatch.setenv("CUPS_SERVER", str(tmp_path_factory.getbasetemp() / "no-cups"))


@pytest.fixture(autouse=UNDER_WINE)
def _under_wine(monkeypatch):
    work_around_wine(monkeypatch)


@pytest.fixture
def home(tmp_path):
    with closing(TrialHome(tmp_path / "home")) as home:
        yield home


@pytest.fixture
def set_clock(monkeypatch):
    """Sets this process's clock to so many seconds from the true time."""
    real = time.time
    return lambda offset: monkeypatch.setattr(time, "time", lambda: real() + offset)


@pytest.fixture
def faults(tmp_path):
    from tests.support.faults import Faults

    return Faults(tmp_path)


@pytest.fixture
def mail_server():
    from tests.support.mail import MailServer

    with MailServer() as server:
        yield server
