"""The `command` target."""

import os
import re
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import PureWindowsPath
from typing import Any
from uuid import uuid4

from dispatcher_gui.connectors.command.settings import CommandSettings
from dispatcher_gui.model.deliveries import Message, Shipment
from dispatcher_gui.model.errors import DispatcherError, problems_raised_by
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.field_paths import require_plain_names
from dispatcher_gui.model.files import CHUNK, File
from dispatcher_gui.model.names import legal_path, without_separators
from dispatcher_gui.model.outcomes import Done, Failed, Outcome, Retry
from dispatcher_gui.model.recipes import Recipe
from dispatcher_gui.model.units import format_duration
from dispatcher_gui.system.portable_files import long_path
from dispatcher_gui.system.processes import ProgramExit, run_program
from dispatcher_gui.system.secrets import redact
from dispatcher_gui.targets.contract import MessageTarget

_TRY_LATER = 75  # EX_TEMPFAIL
_OPTION_STARTS = ("-", "/") if os.name == "nt" else ("-",)
_TEMPLATE = re.compile(r"\{[{%]")
_SHELL = re.compile(r"(ba|da|k|z|a|c|tc|fi)?sh|pwsh|powershell")
_SCRIPT_FOLLOWS = re.compile(r"-[a-z]*c[a-z]?|--?command", re.IGNORECASE)
_CMD_SYNTAX = re.compile(r'["%!^&|<>\r\n]')
_FILE = uuid4().hex
"""A placeholder for the output's path, which isn't known until the output is sent."""


class CommandTarget(MessageTarget[CommandSettings]):
    """Runs a program on each output."""

    title = "Run a program"
    settings_model = CommandSettings
    repeatable = False

    @property
    def address(self) -> str:
        return " ".join(" ".join(self.settings.args).split())[:120]

    def problems(self) -> list[str]:
        args = self.settings.args
        if not args[0].strip() or _TEMPLATE.search(args[0]):
            return ["the first of `args` names the program, and can't be blank or hold a field."]
        shell = next((index for index, arg in enumerate(args) if _SHELL.fullmatch(_stem(arg))), len(args))
        for position in range(shell + 1, len(args)):
            if _SCRIPT_FOLLOWS.fullmatch(args[position]):
                # PowerShell takes all that follows as its script.
                end = None if _stem(args[shell]) in ("pwsh", "powershell") else position + 2
                if any(map(_TEMPLATE.search, args[position + 1 : end])):
                    return [
                        "a field in a shell's script would let a file's name run commands. Pass it after the "
                        """script, as in ["sh", "-c", 'wc "$1"', "sh", "{{ file }}"], or use a script file."""
                    ]
                break
        return []

    def advice(self) -> list[str]:
        return problems_raised_by(self._program)

    def test(self) -> str:
        return f"{self._program()} is there. It was not run."

    def plan(self, outputs: Sequence[Recipe], fields: Mapping[str, Any]) -> list[Message]:
        if not outputs:
            return [Message(self._arguments({**fields}))]
        arguments, seen, messages = self._arguments({**fields, "file": _FILE}), Counter[str](), []
        for output in outputs:
            seen[output.name] += 1
            key = f"{output.name} {seen[output.name]}" if len(outputs) > 1 else ""
            messages.append(Message(arguments, (output,), key=key))
        return messages

    def _arguments(self, fields: dict[str, Any]) -> list[list[str]]:
        """Each argument, split at the places where the output's path goes."""
        arguments, options_ended = [], False
        for written in self.settings.args[1:]:
            text = render(written, fields)
            if "\0" in text:
                raise DispatcherError(f'"{written}" gives a NUL character, which no argument can hold.')
            require_plain_names(written, fields)
            starts_with_field = render(written, fields, _with_marker).startswith("\0")
            if starts_with_field and text.startswith(_OPTION_STARTS) and not options_ended:
                raise DispatcherError(
                    f'"{written}" gives "{text[:100]}", which the program would take for an option, so it was '
                    f'not run. Put "--" before it in `args`, or join it to its option: "--name={written}".'
                )
            options_ended |= written == "--"
            arguments.append(text.split(_FILE))
        return arguments

    def describe(self, shipment: Shipment) -> dict[str, str]:
        name = shipment.files[0].name if shipment.files else ""
        return {"Command": shlex.join([self.settings.args[0], *map(name.join, shipment.request)])}

    def send(self, shipment: Shipment) -> list[Outcome]:
        program, settings = self._program(), self.settings
        with ExitStack() as stack:
            path, feed = "", None
            if shipment.files:
                spool = self.context.spool.folder
                scratch = tempfile.TemporaryDirectory(dir=spool, ignore_cleanup_errors=True)
                path = _copy(shipment.files[0], stack.enter_context(scratch))
                if all(len(pieces) == 1 for pieces in shipment.request):
                    feed = stack.enter_context(open(path, "rb"))
            arguments = [path.join(pieces) for pieces in shipment.request]
            _check_for_cmd(program, settings.args[1:], arguments)
            try:
                result = run_program([program, *arguments], self.context.home.root, feed, settings.timeout)
            except OSError as error:
                return [Failed(f"{program} can't be started: {error.strerror}.")]
        return [self._outcome(result)]

    def _outcome(self, result: ProgramExit) -> Outcome:
        name, output = self.settings.args[0], redact(result.last_words)
        quoted = f" It said: {output}" if output else ""
        if result.status == 0:
            return Done(output)
        if result.status == _TRY_LATER:
            return Retry(f"{name} asked to be tried later.{quoted}")
        if result.status is not None and result.status > 0:
            return Failed(f"{name} ended with exit status {result.status}.{quoted}")
        cause = (
            f"was ended by signal {-result.status}"
            if result.status
            else f"was stopped when its `timeout` of {format_duration(self.settings.timeout)} ran out"
        )
        return Failed(
            f"{name} {cause}. Check how much it did, then resubmit or discard this packet.{quoted}", True
        )

    def _program(self) -> str:
        written = self.settings.args[0]
        found = shutil.which(str(self.context.home.path(written)) if os.path.dirname(written) else written)
        if not found:
            raise DispatcherError(
                f'The program "{written}" can\'t be found, or may not be run. Give its full path as the first '
                "of `args`, and each argument by itself after that."
            )
        return os.path.abspath(found)


def _with_marker(value: str) -> str:
    return f"\0{value}"


def _stem(program: str) -> str:
    return PureWindowsPath(program).name.lower().removesuffix(".exe")


def _check_for_cmd(program: str, written: Sequence[str], arguments: Sequence[str]) -> None:
    """Windows hands a batch file's arguments to its shell, where no quoting is safe."""
    if _stem(program) == "cmd" or _stem(program).endswith((".bat", ".cmd")):
        for template, argument in zip(written, arguments, strict=False):
            if _TEMPLATE.search(template) and (found := _CMD_SYNTAX.search(argument)):
                raise DispatcherError(
                    f'"{template}" gives {found[0]!r}, which a batch file would take for a command, so it '
                    "was not run. Rename the file, or call the program itself."
                )


def _copy(file: File, folder: str) -> str:
    """The program may change or remove its copy, and other targets still need the stored one."""
    name = legal_path(without_separators(file.name), windows=os.name == "nt")
    path = long_path(os.path.abspath(os.path.join(folder, name)))
    with file.open() as stream, open(path, "xb") as out:
        shutil.copyfileobj(stream, out, CHUNK)
    return path
