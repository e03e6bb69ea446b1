"""The step that reads values from a document."""

from collections.abc import Sequence
from importlib import import_module

from msgspec.structs import replace

from dispatcher_gui.formats.cells.addresses import place_of
from dispatcher_gui.formats.contract import Conversion
from dispatcher_gui.formats.documents import chosen
from dispatcher_gui.formats.paged_files import is_paged, pages_in, require_text
from dispatcher_gui.model.errors import DispatcherError
from dispatcher_gui.model.files import File
from dispatcher_gui.model.recipes import Options
from dispatcher_gui.steps.contract import Step, StepPacket
from dispatcher_gui.steps.fields.doubts import trusted_values
from dispatcher_gui.steps.fields.labels import Sighting
from dispatcher_gui.steps.fields.readers import PageReader
from dispatcher_gui.steps.fields.settings import FieldRule, FieldsSettings
from dispatcher_gui.steps.fields.values import Texts, page_fields, with_whole_fields


class FieldsStep(Step[FieldsSettings]):
    """Reads values, such as an account number, from a PDF, text report, workbook or recognised scan."""

    title = "Read fields"
    settings_model = FieldsSettings
    sets_fields = True

    @classmethod
    def prepare(cls) -> None:
        """A PDF whose fields are read is usually split next."""
        import_module("dispatcher_gui.formats.pdf.pages")
        import_module("dispatcher_gui.formats.pdf.parts")

    def run(self, packet: StepPacket) -> StepPacket:
        file, rules = packet.file, self.settings.read
        if not is_paged(file) and (found := self._from_sheets(file)) is not None:
            fields = page_fields(rules, found, file.reading)
            return with_whole_fields(replace(packet, page_fields=fields), "sheet")
        if rule := next((rule for rule in rules if rule.cell), None):
            raise DispatcherError(
                f'{file.name} is not a workbook or CSV file, so the field "{rule.name}" can\'t be read '
                f"{rule.looked_for}."
            )
        lines = self.settings.lines_per_page
        pages = pages_in(file, self.context.rules, self.context.spool, lines)
        found = texts_by_rule(rules, pages.read(PageReader(rules)))
        if any(
            rule.required and not rule.barcode and not any(texts)
            for rule, texts in zip(rules, found, strict=True)
        ):
            require_text(pages, file.name)
        fields = {**packet.page_fields, **page_fields(rules, found, file.reading)}
        packet = replace(packet, page_fields=fields, lines_per_page=lines or packet.lines_per_page)
        return packet if self.context.before_split else with_whole_fields(packet)

    def _from_sheets(self, file: File) -> list[Texts] | None:
        """None if the file has no sheets."""
        from dispatcher_gui.formats.grid_pages import GridPage, tabs_in

        rules = self.settings.read
        conversion = Conversion(file.name, Options(), self.context.rules, self.context.spool)
        if not (tabs := tabs_in(file, conversion)):
            return None
        if rule := next((rule for rule in rules if rule.area or rule.line or rule.barcode), None):
            raise DispatcherError(
                f'{file.name} is a table without pages, so the field "{rule.name}" can\'t be read '
                f"{rule.looked_for}. Use `cell`, `after` or `pattern`."
            )
        sheets = {tab.name: GridPage(tab, file.name) for tab in tabs}
        shown = [tab.name for tab in tabs if not tab.is_hidden or file.reading.hidden == "include"]
        reader = PageReader(rules)
        found = texts_by_rule(
            rules, [reader(sheets[name]) if name in shown else [[]] * len(rules) for name in sheets]
        )
        for position, rule in enumerate(rules):
            sheet, _, address = rule.cell.rpartition("!")
            if place := place_of(address):
                wanted = chosen([*sheets], sheet.strip("'"), file.name)[:1] if sheet else shown[:1]
                found[position] = [
                    [page.cell(place)] if name in wanted else [] for name, page in sheets.items()
                ]
        return found


def texts_by_rule(rules: Sequence[FieldRule], pages: Sequence[list[list[Sighting]]]) -> list[Texts]:
    """Turns each page's results for all the rules into each rule's results for all the pages."""
    return [
        trusted_values([page[position] for page in pages], rule.after)
        if rule.after
        else [[each.text for each in page[position]] for page in pages]
        for position, rule in enumerate(rules)
    ]
