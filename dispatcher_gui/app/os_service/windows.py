"""The service under Windows: its entry in the list of services, and the process that Windows starts."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dispatcher_gui.app.os_service.definitions import (
    RESTART_SECONDS,
    STOP_SECONDS,
    ServiceDefinition,
    windows_command,
)
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.home import Home

log = logging.getLogger(__name__)
_NO_SUCH_SERVICE = 1060
_PASSWORD_ADVICE = "Give the account's Windows password. A PIN doesn't work for a service."
_ADVICE = {
    5: "Run this as an administrator.",  # ERROR_ACCESS_DENIED
    1069: _PASSWORD_ADVICE,  # ERROR_SERVICE_LOGON_FAILED
    1326: _PASSWORD_ADVICE,  # ERROR_LOGON_FAILURE
    1332: "Check the account's name. Write a domain's account as DOMAIN\\name.",  # ERROR_NONE_MAPPED
}


class WindowsServices:
    """A service's entry in the Windows list of services."""

    def __init__(self, service: ServiceDefinition) -> None:
        self._service, self._name = service, service.name
        self.place = f"Services, {service.description}"

    def is_installed(self) -> bool:
        return self._state() is not None

    def is_running(self) -> bool:
        import win32service

        return bool(self._state() == win32service.SERVICE_RUNNING)

    def install(self, password: str) -> list[str]:
        import win32service
        import win32serviceutil

        service = self._service
        account = service.account if {*service.account} & {"\\", "@"} else f".\\{service.account}"
        _prepare_account(account, password)  # first, so that a typing mistake leaves a working service alone
        if self.is_installed():
            self.uninstall()
        with _windows_errors():
            entry = win32service.CreateService(
                win32service.OpenSCManager(None, None, win32service.SC_MANAGER_ALL_ACCESS),
                self._name,
                service.description[:256],
                win32service.SERVICE_ALL_ACCESS,
                win32service.SERVICE_WIN32_OWN_PROCESS,
                win32service.SERVICE_AUTO_START,
                win32service.SERVICE_ERROR_NORMAL,
                windows_command(service),
                None,
                0,
                None,
                account,
                password or None,
            )
            restart = [(win32service.SC_ACTION_RESTART, RESTART_SECONDS * 1000)]
            actions = {"ResetPeriod": 86400, "RebootMsg": "", "Command": "", "Actions": restart}
            win32service.ChangeServiceConfig2(entry, win32service.SERVICE_CONFIG_FAILURE_ACTIONS, actions)
            win32service.CloseServiceHandle(entry)
            win32serviceutil.StartService(self._name)
        return []

    def uninstall(self) -> None:
        import win32service
        import win32serviceutil

        with _windows_errors():
            if self.is_running():
                win32serviceutil.StopService(self._name)
                win32serviceutil.WaitForServiceStatus(self._name, win32service.SERVICE_STOPPED, STOP_SECONDS)
            win32serviceutil.RemoveService(self._name)

    def remove_definition(self) -> None:
        if self.is_installed():
            self.uninstall()

    def _state(self) -> int | None:
        import pywintypes
        import win32serviceutil

        with _windows_errors():
            try:
                return int(win32serviceutil.QueryServiceStatus(self._name)[1])
            except pywintypes.error as error:
                if error.winerror == _NO_SUCH_SERVICE:
                    return None
                raise


def _prepare_account(account: str, password: str) -> None:
    """Lets the account log on as a service, and checks its password. Managed and built-in accounts have none."""
    import win32security

    with _windows_errors(f"the account {account}"):
        policy = win32security.LsaOpenPolicy(None, win32security.POLICY_ALL_ACCESS)
        identity = win32security.LookupAccountName(None, account.removeprefix(".\\"))[0]
        win32security.LsaAddAccountRights(policy, identity, ["SeServiceLogonRight"])
        if password:
            domain, _, user = account.rpartition("\\")
            as_service = win32security.LOGON32_LOGON_SERVICE, win32security.LOGON32_PROVIDER_DEFAULT
            win32security.LogonUser(user, domain or None, password, *as_service)


@contextmanager
def _windows_errors(subject: str = "") -> Iterator[None]:
    import pywintypes

    try:
        yield
    except pywintypes.error as error:
        refusal = f"Windows refused {subject or f'the request {error.funcname}'}: {error.strerror}"
        raise SetupError(f"{refusal} {_ADVICE.get(error.winerror, '')}".strip()) from None


def host(home: Home, name: str) -> None:
    """Returns when Windows has stopped the service."""
    import servicemanager
    import win32service
    import win32serviceutil

    stop = threading.Event()

    def on_stop(self: Any) -> None:
        self.ReportServiceStatus(win32service.SERVICE_STOP_PENDING, STOP_SECONDS * 1000)
        stop.set()

    members = {"_svc_name_": name, "_svc_display_name_": name, "SvcStop": on_stop, "SvcShutdown": on_stop}
    members["SvcDoRun"] = lambda self: monitor_until(home, stop)
    with _windows_errors():
        servicemanager.Initialize()
        servicemanager.PrepareToHostSingle(type("Dispatcher", (win32serviceutil.ServiceFramework,), members))
        servicemanager.StartServiceCtrlDispatcher()


def monitor_until(home: Home, stop: threading.Event) -> None:
    """Keeps retrying while the home is locked or the settings are bad, since Windows restarts only a crash."""
    from dispatcher_gui.app.logs import logging_to
    from dispatcher_gui.app.runs import monitoring

    with logging_to(home, terminal=False):
        last_error = ""
        while not stop.is_set():
            try:
                with monitoring(home):
                    stop.wait()
            except DispatcherError as error:
                if str(error) != last_error:
                    log.error("The service can't start yet: %s", error)
                last_error = str(error)
                stop.wait(RESTART_SECONDS)
