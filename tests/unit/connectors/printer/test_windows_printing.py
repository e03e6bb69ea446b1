"""Printing through Windows' spooler. Under Wine, a PostScript printer of the tests' own prints to a file."""

import ctypes
from uuid import uuid4

import pytest

from dispatcher_gui.connectors.printer import windows_printer
from dispatcher_gui.connectors.printer.settings import PrinterSettings
from dispatcher_gui.connectors.printer.target import PrinterTarget
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.outcomes import Done
from tests.support.deliveries import context_in, deliver, ship
from tests.support.windows import UNDER_WINE

pytestmark = pytest.mark.skipif(not UNDER_WINE, reason="the printer has Wine's PostScript driver")

REPORT = File.of("report.txt", b"One\fTwo\n")
_DESCRIPTION = """*PPD-Adobe: "4.3"
*DefaultResolution: 72dpi
*OpenUI *PageSize: PickOne
*DefaultPageSize: A4
*PageSize A4: ""
*CloseUI: *PageSize
*ImageableArea A4: "18 18 577 824"
*PaperDimension A4: "595 842"
*OpenUI *InputSlot: PickOne
*DefaultInputSlot: Auto
*InputSlot Auto/Auto: "any tray"
*InputSlot Lower/Tray 2: "lower tray"
*CloseUI: *InputSlot
*OpenUI *Duplex: PickOne
*DefaultDuplex: None
*Duplex None: "one side"
*Duplex DuplexTumble: "short edge"
*Duplex DuplexNoTumble: "long edge"
*CloseUI: *Duplex
"""
_COPY_ALL_FILES_FROM_WHERE_THEY_ARE = 0x14


class _NewDriver(ctypes.Structure):
    """DRIVER_INFO_3."""

    _fields_ = (("version", ctypes.c_uint32), ("texts", ctypes.c_wchar_p * 9))


class WinePrinter:
    def __init__(self, folder):
        import pywintypes
        import win32print

        self.name, self.paper, self.context = (
            f"Accounts {uuid4().hex[:6]}",
            folder / "paper",
            context_in(folder),
        )
        (description := folder / "laser.ppd").write_text(_DESCRIPTION)
        texts = "Laser", None, "wineps.drv", str(description), "wineps.drv", None, None, None, "RAW"
        driver = ctypes.byref(_NewDriver(3, texts))
        assert ctypes.WinDLL("winspool.drv").AddPrinterDriverExW(
            None, 3, driver, _COPY_ALL_FILES_FROM_WHERE_THEY_ARE
        )
        unset = "pServerName pShareName pComment pLocation pSepFile pParameters pSecurityDescriptor"
        zero = "Attributes Priority DefaultPriority StartTime UntilTime Status cJobs AveragePPM"
        details = dict.fromkeys(unset.split()) | dict.fromkeys(zero.split(), 0)
        details |= {"pPrinterName": self.name, "pPortName": str(self.paper), "pDriverName": "Laser"}
        details |= {"pPrintProcessor": "wineps", "pDatatype": "RAW", "pDevMode": pywintypes.DEVMODEType()}
        win32print.AddPrinter(None, 2, details)

    def send(self, **keys):
        target = PrinterTarget(PrinterSettings(printer=self.name, **keys), self.context)
        return deliver(target, ship(target, REPORT))[0]


@pytest.fixture
def printer(tmp_path):
    return WinePrinter(tmp_path)


def spy(monkeypatch, name):
    """The arguments of each call of one of the spooler's functions."""
    import win32print

    calls, real = [], getattr(win32print, name)
    monkeypatch.setattr(win32print, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def test_pages_are_drawn_through_the_driver_with_sides_and_tray(printer, monkeypatch):
    jobs = spy(monkeypatch, "EndDoc")
    assert printer.send(copies=2, duplex="short-edge", tray="2") == Done()
    last_copy = printer.paper.read_text().splitlines()
    assert (len(jobs), last_copy.count("showpage"), last_copy.count("image")) == (2, 2, 2)
    assert {"short edge", "lower tray"} <= {*last_copy}


def test_raw_bytes_are_all_written_however_few_each_call_takes(printer, monkeypatch):
    import win32print

    write, jobs = win32print.WritePrinter, spy(monkeypatch, "StartDocPrinter")
    monkeypatch.setattr(win32print, "WritePrinter", lambda handle, data: write(handle, data[:3]))
    assert isinstance(printer.send(format="raw"), Done)
    assert (printer.paper.read_bytes(), jobs[0][2][2]) == (REPORT.data, "RAW")


@pytest.mark.parametrize("driver", [{"version": 4}, {"version": 3, "attributes": 2}])
def test_raw_bytes_are_passed_through_an_xps_driver(printer, monkeypatch, driver):
    jobs = spy(monkeypatch, "StartDocPrinter")
    monkeypatch.setattr(windows_printer, "_driver_of", lambda _: windows_printer._DriverInfo(**driver))
    printer.send(format="raw")
    assert jobs[0][2][2] == "XPS_PASS"


def test_a_fault_while_drawing_is_left_to_a_person(printer, monkeypatch):
    def stopped(surface):
        raise OSError("spooler stopped")

    monkeypatch.setattr("win32print.EndPage", stopped)
    assert printer.send().uncertain


def test_a_packet_may_name_only_an_installed_printer(printer):
    PrinterTarget.for_packet(printer.name.upper(), printer.context)
    with pytest.raises(DispatcherError):
        PrinterTarget.for_packet(rf"\\other\{printer.name}", printer.context)
