"""The `printer` target."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from dispatcher_gui.connectors.printer.addresses import (
    check_address,
    is_system_queue,
    listed_address,
    open_printer,
)
from dispatcher_gui.connectors.printer.client import Printer, PrintJob
from dispatcher_gui.connectors.printer.documents import MEDIA_TYPES, document_for
from dispatcher_gui.connectors.printer.ipp_printer import PrinterAccess
from dispatcher_gui.connectors.printer.raw_printer import RawPrinter
from dispatcher_gui.connectors.printer.settings import PrinterSettings
from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.errors import DispatcherError, SetupError
from dispatcher_gui.model.outcomes import Outcome
from dispatcher_gui.model.plugins import nearest
from dispatcher_gui.model.profiles import SEALING_KEYS
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.logins import guard_for
from dispatcher_gui.system.tls import verified_context
from dispatcher_gui.targets.contract import MessageTarget


class PrinterTarget(MessageTarget[PrinterSettings]):
    """Prints each packet as one job, converted to what the printer accepts."""

    title = "Printer"
    settings_model = PrinterSettings
    repeatable = False
    _printer: Printer | None = None

    @staticmethod
    def for_packet(name: str, context: Context) -> None:
        """Refuses a printer that isn't set up, so that a task packet can't send bytes to any address that it names."""
        printers = context.settings.printers
        if not listed_address(name, printers) and not is_system_queue(name):
            raise DispatcherError(
                f'"{name}" is neither under [printers] in settings.toml nor one of this computer\'s printers.'
                f'{nearest(name, [*printers])} Add a line there, such as office = "ipp://HOST/ipp/print", '
                "and use that name."
            )

    @property
    def address(self) -> str:
        return self.settings.printer

    @property
    def destination(self) -> str:
        # A wrong line in [printers] may hold a password, and this is shown.
        return f"printer {self.address if self.problems() else self._resolved}"

    @property
    def connections(self) -> int:
        return 1

    @property
    def _resolved(self) -> str:
        return listed_address(self.address, self.context.settings.printers) or self.address

    def problems(self) -> list[str]:
        if sealing := [key for key in SEALING_KEYS if key in self.settings.finishing_keys]:
            return [f"a printer can't open a file that is made with `{sealing[0]}`."]
        try:
            address = check_address(self._resolved)
        except ValueError as error:
            return [f"[printers] in settings.toml, {self.address}: {error}."]
        if self.settings.password and not address.lower().startswith("ipps://"):
            return ["a password is only sent to an ipps:// address, where it is encrypted."]
        return []

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        if not outputs:
            raise DispatcherError("This packet holds no file, so there is nothing to print.")
        return [Message(outputs=tuple(map(_with_pages_to_mark, outputs)))]

    def approved_details(self, request: Any) -> Any:
        return self.settings.copies, self.settings.duplex, self.settings.tray

    def describe(self, shipment: Shipment) -> dict[str, str]:
        settings = self.settings
        lines = {
            "Printer": settings.printer,
            "Copies": str(settings.copies),
            "Both sides": settings.duplex,
            "Tray": settings.tray,
        }
        return {label: text for label, text in lines.items() if text}

    def test(self) -> str:
        printer = self._open()
        if isinstance(printer, RawPrinter):
            printer.connect().close()
            return f"{self.address} accepts connections. A raw port can't say what it prints."
        found = printer.abilities()
        model = f" ({found.model})" if found.model else ""
        taken = ", ".join(name for name, kind in MEDIA_TYPES.items() if kind in found.media_types)
        message = (
            f"{self.address}{model} answers, and takes {taken or 'only ' + ', '.join(found.media_types)}."
        )
        return f"{message} Its trays are: {', '.join(found.trays)}." if found.trays else message

    def send(self, shipment: Shipment) -> list[Outcome]:
        settings, printer, files = self.settings, self._open(), shipment.files
        options = settings.options
        if settings.convert or settings.template:  # those have already picked what to read
            options = replace(options, sheet=None, table=None, columns=())
        document, media_type = document_for(
            files, printer.abilities(), settings.format or "", options, self.context
        )
        if document not in files:  # converting takes time, in which the printer may have hung up
            printer.abilities()
        title = "".join(letter if letter.isprintable() else " " for letter in files[0].name[:100])
        return [
            printer.print(
                PrintJob(title, document, media_type, settings.copies, settings.duplex, settings.tray)
            )
        ]

    def close(self) -> None:
        if self._printer:
            self._printer.close()

    def _open(self) -> Printer:
        if self._printer is None:
            if problems := self.problems():
                raise SetupError(problems[0])
            settings, context = self.settings, self.context
            tls = partial(verified_context, settings.ca_file, context.home)
            password, guard = partial(context.secret, settings.password), partial(guard_for, context.home)
            access = PrinterAccess(settings.timeout, tls, settings.username, password, guard)
            self._printer = open_printer(settings.printer, self._resolved, access)
        return self._printer


def _with_pages_to_mark(output: Recipe) -> Recipe:
    """What is printed becomes pages anyway, so a letterhead or stamp needs no `convert`."""
    return replace(output, to="pdf") if output.finishing and output.finishing.marks_pages else output
