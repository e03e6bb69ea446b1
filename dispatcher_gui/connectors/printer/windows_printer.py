"""Prints through Windows: pages are drawn with the printer's driver, and other bytes are sent raw."""

import ctypes
import sys
from contextlib import closing
from functools import partial
from typing import Any

from dispatcher_gui.connectors.printer.client import (
    TIFF,
    PrinterCapabilities,
    PrintJob,
    perhaps_printed,
    pick_tray,
)
from dispatcher_gui.model.errors import DispatcherError, UnreachableError
from dispatcher_gui.model.files import CHUNK
from dispatcher_gui.model.outcomes import Done, Outcome

_NO_SUCH_PRINTER = 1801
_XPS_DRIVER = 2
_DUPLEX = {"off": 1, "long-edge": 2, "short-edge": 3}


def queue_names() -> list[str]:
    import pywintypes
    import win32print

    try:
        places = win32print.PRINTER_ENUM_LOCAL | win32print.PRINTER_ENUM_CONNECTIONS
        return [printer["pPrinterName"] for printer in win32print.EnumPrinters(places, None, 4)]
    except pywintypes.error as error:
        raise DispatcherError(f"Windows can't list its printers: {error.strerror}") from error


class WindowsPrinter:
    """A printer that is installed in Windows."""

    def __init__(self, label: str, name: str) -> None:
        self._label, self._name = label, name
        self._handle: Any = None
        self._details: dict[str, Any] = {}
        self._trays: dict[str, int] = {}

    def abilities(self) -> PrinterCapabilities:
        import pywintypes
        import win32con
        import win32print

        self.close()
        try:
            self._handle = win32print.OpenPrinter(self._name)
            self._details = win32print.GetPrinter(self._handle, 2)
            names, numbers = (
                win32print.DeviceCapabilities(self._name, self._details["pPortName"], asked) or ()
                for asked in (win32con.DC_BINNAMES, win32con.DC_BINS)
            )
        except pywintypes.error as error:
            kind = DispatcherError if error.winerror == _NO_SUCH_PRINTER else UnreachableError
            raise kind(f"{self._label} can't be opened: {error.strerror}") from error
        self._trays = dict(zip(names, numbers, strict=False))
        return PrinterCapabilities((TIFF,), model=self._details["pDriverName"], trays=[*self._trays])

    def print(self, job: PrintJob) -> Outcome:
        import pywintypes

        try:
            return self._draw(job) if job.media_type == TIFF else self._send_raw(job)
        except (pywintypes.error, OSError) as error:
            return perhaps_printed(f"{self._label} broke off the job ({error}).")

    def _send_raw(self, job: PrintJob) -> Outcome:
        import win32print

        if job.duplex or job.tray:
            raise DispatcherError(
                f"{self._label}: `duplex` and `tray` need the printer's driver. Leave out `format` to use it."
            )
        # An XPS driver, as all of version 4 are, accepts RAW and prints nothing.
        data_type = "XPS_PASS" if _has_xps_driver(self._handle) else "RAW"
        for _ in range(job.copies):
            with job.document.open() as document:
                number = win32print.StartDocPrinter(self._handle, 1, (job.title, None, data_type))
                win32print.StartPagePrinter(self._handle)
                while chunk := document.read(CHUNK):
                    while chunk:
                        chunk = chunk[win32print.WritePrinter(self._handle, chunk) :]
                win32print.EndPagePrinter(self._handle)
                win32print.EndDocPrinter(self._handle)
        return Done(f"Accepted as job {number}.")

    def _draw(self, job: PrintJob) -> Outcome:
        import win32gui
        import win32print
        from PIL import Image, ImageSequence

        mode = self._mode(job)
        with job.document.open() as document, closing(Image.open(document)) as pages:
            surface = win32gui.CreateDC("WINSPOOL", self._name, mode)
            try:
                for _ in range(job.copies):  # not every driver makes copies by itself
                    win32print.StartDoc(surface, (job.title, None, None, 0))
                    for page in ImageSequence.Iterator(pages):
                        _draw_page(page, surface)
                    win32print.EndDoc(surface)
            finally:
                win32gui.DeleteDC(surface)
        return Done()

    def _mode(self, job: PrintJob) -> Any:
        import win32con

        mode = self._details["pDevMode"]
        if job.duplex:
            mode.Duplex = _DUPLEX[job.duplex]
            mode.Fields |= win32con.DM_DUPLEX
        if job.tray:
            if not self._trays:
                raise DispatcherError(f"{self._label} has no trays to choose from. Leave out `tray`.")
            mode.DefaultSource = self._trays[pick_tray(job.tray, [*self._trays], self._label)]
            mode.Fields |= win32con.DM_DEFAULTSOURCE
        return mode

    def close(self) -> None:
        if self._handle is not None:
            self._handle.Close()
        self._handle = None


class _DriverInfo(ctypes.Structure):
    """The start of Windows' DRIVER_INFO_8, which pywin32 doesn't offer."""

    _fields_ = (
        ("version", ctypes.c_uint32),
        ("names_and_files", ctypes.c_void_p * 10),
        ("date", ctypes.c_uint32 * 2),
        ("release", ctypes.c_uint64),
        ("maker_and_set_up", ctypes.c_void_p * 8),
        ("attributes", ctypes.c_uint32),
    )


def _has_xps_driver(printer: Any) -> bool:
    driver = _driver_of(printer)
    return bool(driver.version >= 4 or driver.attributes & _XPS_DRIVER)


def _driver_of(printer: Any) -> _DriverInfo:
    if sys.platform != "win32":
        raise NotImplementedError
    spooler, size = ctypes.WinDLL("winspool.drv", use_last_error=True), ctypes.c_uint32()
    ask = partial(spooler.GetPrinterDriverW, ctypes.c_void_p(int(printer)), None, 8)
    ask(None, 0, ctypes.byref(size))
    answer = ctypes.create_string_buffer(size.value)
    if not ask(answer, size, ctypes.byref(size)):
        reason = ctypes.FormatError(ctypes.get_last_error())
        raise UnreachableError(f"Windows can't tell which driver the printer has: {reason}")
    return _DriverInfo.from_buffer_copy(answer)


def _draw_page(page: Any, surface: int) -> None:
    """Draws a page, rotated to suit the paper and scaled to its printable area."""
    import win32con
    import win32print
    from PIL import ImageWin

    width, height = (win32print.GetDeviceCaps(surface, side) for side in (win32con.HORZRES, win32con.VERTRES))
    if (page.width > page.height) != (width > height):
        page = page.rotate(90, expand=True)
    scale = min(width / page.width, height / page.height)
    win32print.StartPage(surface)
    area = 0, 0, round(page.width * scale), round(page.height * scale)
    ImageWin.Dib(page.convert("RGB")).draw(surface, area)
    win32print.EndPage(surface)
