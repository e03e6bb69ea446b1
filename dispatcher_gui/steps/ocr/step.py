"""The `ocr` step and its settings."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from dispatcher_gui.formats import registry
from dispatcher_gui.formats.documents import Pages
from dispatcher_gui.model.errors import DispatcherError, problems_raised_by
from dispatcher_gui.model.files import File
from dispatcher_gui.steps.contract import Step, StepPacket, StepSettings
from dispatcher_gui.steps.ocr.languages import language_files


def _names(value: object) -> object:
    """One name needs no brackets, and several may be written as Tesseract does: "deu+eng"."""
    return re.findall(r"[^\s+,]+", value) if isinstance(value, str) else value


class OcrSettings(StepSettings):
    """The keys of an `ocr` step."""

    languages: Annotated[list[str], BeforeValidator(_names)] = Field(
        ["eng"],
        min_length=1,
        title="Languages",
        description="Give Tesseract's names for the languages, such as eng, deu or fra, with the main one first.",
    )


class Ocr(Step[OcrSettings]):
    """Makes a scan or photo a searchable PDF, and turns its pages upright."""

    title = "Recognise text (OCR)"
    settings_model = OcrSettings

    def advice(self) -> list[str]:
        return problems_raised_by(self._language_files)

    def run(self, packet: StepPacket) -> StepPacket:
        return packet.with_files(*map(self._searchable, packet.packet.files))

    def _language_files(self) -> list[Path]:
        return language_files(self.settings.languages, self.context.home)

    def _searchable(self, file: File) -> File:
        data_type = registry.type_of(file)
        if not data_type or registry.is_archive(data_type):
            raise DispatcherError(
                f"{file.name} is not a PDF, TIFF, JPEG or PNG file, so its text can't be recognised. Unpack an "
                "archive first, or give this step a `when` to let such files through."
            )
        if Pages not in registry.format_of(data_type).reads:
            return file  # it is text or a table already
        from dispatcher_gui.steps.ocr.searchable_pdf import searchable_pdf

        return searchable_pdf(file, self._language_files(), self.context.rules, self.context.spool)
