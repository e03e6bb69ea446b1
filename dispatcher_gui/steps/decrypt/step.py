"""The `decrypt` step and its settings."""

import re
from pathlib import Path
from typing import Self

from msgspec.structs import replace
from pydantic import Field, model_validator

from dispatcher_gui.formats.openpgp import detection
from dispatcher_gui.model.errors import DispatcherError, problems_raised_by
from dispatcher_gui.model.files import File
from dispatcher_gui.model.forms import FilePath, FilePaths, Secret
from dispatcher_gui.model.names import without_openpgp_ending
from dispatcher_gui.steps.contract import Step, StepPacket, StepSettings
from dispatcher_gui.system.key_files import read_key_file

_ARMOURED = re.compile(r"(.+\.\w+)\.asc", re.IGNORECASE)
"""A name that ends in .asc alone is that of a text file, and keeps it."""


class DecryptSettings(StepSettings):
    """The keys of a `decrypt` step."""

    key: FilePath = Field(
        "",
        title="Your secret key",
        description="The file of your own PGP key. Leave it blank for a zip, PDF or Office file.",
    )
    password: Secret = Field(
        "",
        title="Password",
        description="The password of your key or, if you give no key, the password of the file.",
    )
    signed_by: FilePaths = Field(
        [],
        title="Signed by",
        description="The file of the sender's public PGP key. A file that wasn't signed with it is refused.",
    )

    @model_validator(mode="after")
    def _has_something_to_open_with(self) -> Self:
        if not (self.key or self.password or self.signed_by):
            raise ValueError("set `key` for OpenPGP files, or `password` for zip, PDF and Office files")
        return self


class Decrypt(Step[DecryptSettings]):
    """Opens a PGP file with your key, or a zip, PDF or Office file with its password."""

    title = "Decrypt"
    settings_model = DecryptSettings

    @property
    def private_files(self) -> tuple[Path, ...]:
        return tuple(map(self.context.home.path, filter(None, [self.settings.key, *self.settings.signed_by])))

    def advice(self) -> list[str]:
        return problems_raised_by(lambda: self.context.secret(self.settings.password))

    def load(self) -> str:
        return self.context.secret(self.settings.password)

    def run(self, packet: StepPacket) -> StepPacket:
        return packet.with_files(*map(self._opened, packet.packet.files))

    def _opened(self, file: File) -> File:
        settings, context = self.settings, self.context
        with file.open() as stream:
            head = stream.read(1024)
        if detection.is_message(head):
            from dispatcher_gui.formats.openpgp.messages import decrypted

            key = (
                replace(read_key_file(settings.key, context.home), password=context.loaded)
                if settings.key
                else None
            )
            signers = [read_key_file(path, context.home) for path in settings.signed_by]
            opened = decrypted(file, _inner_name(file.name), key, context.loaded, signers, context.spool)
        elif settings.key or settings.signed_by:
            raise DispatcherError(
                f"{file.name} is not an OpenPGP file, so it is neither encrypted nor signed. To let such files "
                "through, give this step a `when`, such as \"ext == 'pgp'\"."
            )
        else:
            from dispatcher_gui.steps.decrypt.password_files import without_password

            opened = without_password(file, context.loaded, context.rules, context.spool)
        # What the source says about its files, such as their type and encoding, is about what was inside.
        return replace(opened, data_type=file.data_type, encoding=file.encoding, reading=file.reading)


def _inner_name(name: str) -> str:
    return armoured[1] if (armoured := _ARMOURED.fullmatch(name)) else without_openpgp_ending(name)
