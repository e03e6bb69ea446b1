"""Makes a target's letterhead, stamp, password and key settings into the `Finishing` of one packet's outputs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

from dispatcher_gui.formats.finish import finished_output
from dispatcher_gui.model.deliveries import Message
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.expressions import render
from dispatcher_gui.model.field_markers import column_expression
from dispatcher_gui.model.files import File
from dispatcher_gui.model.masked_fields import fields_used
from dispatcher_gui.model.profiles import OutputSettings, TargetSettings
from dispatcher_gui.model.recipes import Finishing, KeyFile
from dispatcher_gui.system.context import Context
from dispatcher_gui.system.key_files import read_key_file
from dispatcher_gui.system.secrets import REFERENCE

_BLANK = "\0"


@dataclass(frozen=True)
class Finishings:
    """Makes the finishings for one batch. A letterhead, key or secret is read once for it."""

    context: Context
    _letterheads: dict[str, File] = field(default_factory=dict)
    _keys: dict[tuple[str, str], KeyFile] = field(default_factory=dict)
    _secrets: dict[str, str] = field(default_factory=dict)

    def for_packet(self, settings: TargetSettings, fields: Mapping[str, Any]) -> Finishing | None:
        if not (isinstance(settings, OutputSettings) and settings.finishing_keys):
            return None
        return Finishing(
            letterhead=self.letterhead(settings.letterhead) if settings.letterhead else None,
            stamp=" ".join(render(settings.stamp, fields).split()),
            password=self._password(settings.protect, fields) if settings.protect else "",
            recipients=tuple(self._key(path) for path in settings.encrypt_for),
            signer=self._key(settings.sign_with, settings.sign_password) if settings.sign_with else None,
            widths=tuple(settings.widths),
        )

    def check(self, finishing: Finishing, messages: Sequence[Message]) -> None:
        """Whatever a target has made of its outputs, nothing may leave without the protection that was set."""
        outputs = [output for message in messages for output in message.outputs]
        if finishing.password or finishing.uses_openpgp:
            if messages and not outputs:
                raise DispatcherError("This packet holds no file, so there is nothing to protect or encrypt.")
            if unprotected := [output.name for output in outputs if output.finishing is not finishing]:
                raise DispatcherError(f"This target can't protect or encrypt {unprotected[0]}.")
        for output in outputs:
            if output.finishing:
                finished_output.check(output, output.finishing, self.context.settings.rules)

    def letterhead(self, written: str) -> File:
        if written not in self._letterheads:
            path = self.context.home.templates / written
            try:
                self._letterheads[written] = File.of(f"The letterhead {path.name}", path.read_bytes(), "pdf")
            except OSError as error:
                raise DispatcherError(f"The letterhead {path} can't be read: {error.strerror}.") from None
        return self._letterheads[written]

    def _password(self, written: str, fields: Mapping[str, Any]) -> str:
        """Its errors quote neither a value nor the template, which may hold part of the password."""
        if REFERENCE.fullmatch(written):
            return self._secret(written)
        references: list[str] = []

        def secret(reference: str) -> str:
            references.append(reference)
            return self._secret(reference)

        try:
            password = render(written, {**fields, "secret": secret}, _mark_if_blank).strip()
        except DispatcherError:
            for reference in references:
                self._secret(reference)  # says which one isn't set
            raise DispatcherError(
                f"The password can't be worked out: {_described(written)} is missing, or can't be used in "
                "`protect`."
            ) from None
        if not password or _BLANK in password:
            raise DispatcherError(
                f"All or part of the password is blank. `protect` takes it from {_described(written)}. "
                "Fill that in, and resubmit."
            )
        return password

    def _secret(self, reference: str) -> str:
        if reference not in self._secrets:
            self._secrets[reference] = self.context.secret(reference)
        return self._secrets[reference]

    def _key(self, written: str, secret: str = "") -> KeyFile:
        if (written, secret) not in self._keys:
            self._keys[written, secret] = read_key_file(written, self.context.home, secret)
        return self._keys[written, secret]


def _mark_if_blank(value: str) -> str:
    return value.strip() or _BLANK


def _described(template: str) -> str:
    fields = sorted(reduce(column_expression, path) for path in fields_used(template))
    return " or ".join(f"{{{{ {field} }}}}" for field in fields) or "its setting"
