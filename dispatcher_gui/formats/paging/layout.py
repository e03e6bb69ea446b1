"""The pages of a table or of plain text."""

from dispatcher_gui.formats.documents import Sheet, Text
from dispatcher_gui.formats.paging.fonts import MissingCharacterError
from dispatcher_gui.formats.paging.page import Page
from dispatcher_gui.formats.paging.report_layout import report_pages
from dispatcher_gui.formats.paging.table_layout import table_pages
from dispatcher_gui.model.files import split_name
from dispatcher_gui.model.recipes import Options


def heading(part: Sheet | Text) -> str:
    return part.heading.partition("\n")[0] if isinstance(part, Sheet) else split_name(part.name)[0]


def lay_out(part: Sheet | Text, options: Options) -> list[Page]:
    try:
        if isinstance(part, Sheet):
            return table_pages(part, options)
        return report_pages(part.plain(), heading(part), options)
    except MissingCharacterError as error:
        name = f'The table "{part.name}"' if isinstance(part, Sheet) else part.name
        raise MissingCharacterError(error.character, name) from None
