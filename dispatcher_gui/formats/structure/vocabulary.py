"""Words that reports use for columns, titles and totals. They tip the balance where a row's shape leaves doubt."""

import re

from dispatcher_gui.formats.documents import Row

_words = re.compile(r"[^\W\d_]+|[%$€£]").findall
_AMOUNT_WORDS = """
    $ % amount amt balance bedrag betrag brutto chf cost costs count credit credits debit debits due eur fee
    freight gbp gross haben hours importe importo kg kwota menge montant net netto paid pay pcs preis price
    prix qty quantity rate revenue salary saldo sales shipping solde soll sum summe tax total umsatz units
    usd value vat weight wert £ €
"""
_IDENTIFIER_WORDS = """
    account acct beleg code doc document id invoice konto no nr num number nummer order phone postcode ref
    reference sku year zip
"""
_OTHER_COLUMN_WORDS = """
    actual address age article artikel branch buchungstag budget category city client company country
    currency customer data date datum day department dept description details email employee fecha first
    item kunde last libellé mail memo model month naam name nom nombre note notes omschrijving ort part
    party payee period product region role size status store street style supplier surname text time town
    type unit vendor verwendungszweck week währung zone
"""
_AMOUNTS, _IDENTIFIERS = set(_AMOUNT_WORDS.split()), set(_IDENTIFIER_WORDS.split())
_COLUMN_WORDS = _AMOUNTS | _IDENTIFIERS | set(_OTHER_COLUMN_WORDS.split())

_TOTAL = (
    r"(?:grand |sub[- ]?|sous-|report |overall )?tota(?:ls?|le[sn]?|al|ux|lt)(?: g[eé]n[eé]ral[e]?)?|sum|summ?a"
    r"|(?:zwischen|gesamt|end)?summe|(?:ins)?gesamt(?:betrag|ergebnis)?|ergebnis|somme|soma|eindtotaal"
    r"|razem|celkem|toplam|yhteensä|összesen|i alt|итого|всего|合計|合计|小計|小计|总计"
)
_total_word = re.compile(rf"(?<!\w)(?:{_TOTAL})(?!\w)|^\*{{1,4}}$", re.I)
_ASCII_STEMS = ("tot", "sum", "som", "gesamt", "ergebnis", "razem", "celkem", "toplam", "i alt", "*")
TOTAL_STEMS = (*_ASCII_STEMS, "yhteensä", "összesen", "итого", "всего", "計", "计")
"""Every label of a total has one of these in it, in lower case."""
_FILLER_WORDS = """
    all employees excl for ht in incl invoices items lines of out payments receipts records rows the to
    transactions ttc
"""
_FILLERS = set(_FILLER_WORDS.split())

is_title_text = re.compile(
    r":\s|:$|\b(?:report|statement|export|list|listing|ledger|summary|page \d|printed|generated|as (?:of|at)"
    r"|ltd|limited|inc|llc|plc|gmbh|bericht|seite \d|rapport|confidential)\b|[^\W\d_]{3} (?:19|20)\d\d\b",
    re.I,
).search
is_closing_text = re.compile(
    r"\W*(?:(?:closing|ending|final) balance|balance (?:due|[bc]/f|brought|carried)"
    r"|(?:anfangs|end|schluss)saldo|(?:alter|neuer) kontostand|end of (?:report|file|list|statement|data)"
    r"|page \d|(?:printed|generated|exported|created) (?:on|by|at|\d)|(?:record|row) count|(?:average|count)\W*$"
    r"|net (?:income|profit|loss)\W*$|number of (?:rows|records|items|transactions)"
    r"|\d+ (?:rows?|records?|items?|transactions?)\b|total:? \d+ [a-z]+$|(?:trailer|trl|eof)\W*$)",
    re.I,
).match
is_balance = re.compile(
    r"\W*(?:kontostand|saldo|solde|balance)(?: final| as (?:of|at)| am| au| al| per| vom)?[\W\d]*$", re.I
).match
"""It closes a table only where a date should stand. Elsewhere it may be an item, as beside a deposit."""
is_closing_balance = re.compile(
    r"\W*(?:(?:closing|ending) balance|(?:end|schluss)saldo|neuer kontostand)\W*$", re.I
).match
"""It closes a table even in a row that has a date, as a transaction has."""
is_carried_amount = re.compile(
    r"\W*(?:(?:balance |total )?(?:(?:carried|brought) (?:forward|over)|[bc]/f)|übertrag|à reporter|suma y sigue"
    r"|opening balance|anfangssaldo)\W*$",
    re.I,
).match
"""Whether it labels an amount that comes from, or goes to, another page or statement."""
is_subtotal = re.compile(r"\W*(?:sub|sous|zwischen|小)", re.I).match
is_certain_total = re.compile(
    r"\W*(?:(?:grand |sub[- ]?|sous-|report |overall )totals?|totals?:|total (?:g[eé]n[eé]ral|eur|usd|gbp|chf)"
    r"|(?:zwischen|gesamt|end)summe|gesamtergebnis|eindtotaal)\W*$",
    re.I,
).match
"""Whether it labels a total, and can't be a name, as "Total" can."""


def words_of(text: str) -> set[str]:
    return set(_words(text.casefold()))


def is_column_name(cell: str) -> bool:
    return not _COLUMN_WORDS.isdisjoint(words_of(cell))


def is_only_column_words(cell: str) -> bool:
    """As "Unit price" is, and "see note" is not."""
    return bool(words := words_of(cell)) and words <= _COLUMN_WORDS


def count_column_names(row: Row) -> int:
    return sum(map(is_column_name, row))


def names_amount(name: str) -> bool:
    return not _AMOUNTS.isdisjoint(words_of(name))


def names_identifier(name: str) -> bool:
    return "#" in name or not _IDENTIFIERS.isdisjoint(words_of(name))


def may_mention_total(text: str) -> bool:
    """Many times quicker than `total_subject`, and true wherever that finds something."""
    text = text.lower()
    return any(map(text.__contains__, _ASCII_STEMS if text.isascii() else TOTAL_STEMS))


def total_subject(cell: str) -> set[str] | None:
    """The words that say what a label is the total of: {"acme"} for "Total for Acme", and none for "Total due".

    None if it is no such label.
    """
    rest, found = _total_word.subn(" ", cell.strip())
    return words_of(rest) - _FILLERS - _AMOUNTS if found else None
