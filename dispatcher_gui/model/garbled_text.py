"""Tells text that was read in the wrong code page, by words that nobody would write.

This only ever refuses a reading. It never proposes another, since a wrong proposal would garble good text.
"""

import re
import unicodedata
from functools import lru_cache
from itertools import filterfalse
from typing import NamedTuple

WESTERN = "cp1252"
_DOUBLE_BYTE = re.compile("cp9[345]|gb|big5|euc|shift|iso2022|johab|hz").match
_INTO_WORDS = bytes(
    byte if byte > 127 or chr(byte).isalpha() else ord("0" if chr(byte).isdigit() else " ")
    for byte in range(256)
)
_ASCII = bytes(range(128))
_ALWAYS_PLAUSIBLE = _ASCII + "äöüßéÖÜÉ€°".encode(WESTERN)
"""No word is garbled for having these, so text with no others needs no closer look."""
_POUND_BY_A_LETTER = re.compile(rb"\xa3(?:[A-Za-z\x80-\xff]|(?<=[A-Za-z\x80-\xff].))").search
_UTF_8_CHARACTER = (
    rb"[\xc2-\xf4](?:(?<=[\xc2-\xdf])|(?<=[\xe0-\xef])[\x80-\xbf]|(?<=[\xf0-\xf4])[\x80-\xbf]{2})[\x80-\xbf]"
)
_UTF_8_RUNS = re.compile(b"%b(?:%b)*" % (_UTF_8_CHARACTER, _UTF_8_CHARACTER)).findall

_ALPHABETS = [
    frozenset(letters)
    for letters in (
        "àâæçéèêëîïôœùûüÿ",  # French
        "äöüßéèëïáàóíúê",  # German and Dutch
        "áéíóúüñçàèòï",  # Spanish and Catalan
        "áâãàçéêíóôõúü",  # Portuguese
        "àèéìíîòóùú",  # Italian
        "åäöæøéèêëóòôüà",  # Danish, Norwegian and Swedish
        "áðéíóúýþæöø",  # Icelandic and Faroese
        "äöåõüšž",  # Finnish and Estonian
        "áäéíóôöúüýšžçâî",  # what other code pages have in the same places
    )
]
_LETTER = "[a-zß-öø-ÿœšž]"
_ACCENTED = "[ß-öø-ÿœšž]"
_MISPLACED = rf"""
    # Polish ł, ą and ż
      {_LETTER}[³¹¿]{_LETTER}(?<!m³[a-z]) | (?:[ayuió]|[wi]e)³ | ^³[aoóuy] | [a-z][³¹]{{2}}[a-z] | [a-z]³±
    | (?:we|ha|fa|tu|ia)£$ | £[auoóyê¹]{_LETTER} | [a-z]{{2}}¿$
    | [¿³]¹ | ^s¹$ | [aeiu]j¹$ | ^¿adn
    # Polish ś, ń and ę
    | [aeiuy]œ | œ[cwmrpæ0] | ^œl | [a-z]œ$
    | ñ[b-df-gj-np-tv-xz] | [a-z]{{2}}ñ$
    | (?:[csrd]z|[kj])ê | iê(?!n) | ê[kw] | êd[nz] | wê(?!r) | têp | oœn
    # Polish and Croatian ć
    | [aeioóyê]æ$ | [a-z]uæ[en] | iæ[aeu]$
    # Czech, Slovak, Slovene and Croatian č
    | è[aeouyáí] | èi(?!x) | [ae]è[a-z] | oè[jn][aeiou] | ..[ai]è$ | è(?:k|ní) | íè | ^è[lt]
    | úè | [ou]èn[áéý]
    # Czech ě, ů, ň and ř, and Slovak ľ
    | [ìù][a-z] | [a-z]{{2}}eò$
    | ø[áíý] | [áí]ø | ^pø[ei] | oø[ae] | [aeu]øi
    | oøi | køiv | tøe[bd] | itø(?:$|n) | (?:^|e)øa[dz] | uøa | vøe[nl] | ò(?:ov|uj|k[ayu])
    | spoò | (?:or|k)ù$ | [dlmtv]nì$ | åž | ståp[ce] | [a-z]¾a[dv] | ^[¼¾]av
    | {_LETTER}{{2}}[¾¼]{_LETTER} | ^¼u | [a-z]{{2}}[aeo]¾$
    # Hungarian ő and ű
    | [fzy]õ(?!e) | [a-z]õ$ | õ(?!e).*[áéíóú] | [zyvktn]û(?!t) | mû(?!r)
    # Romanian ă and ș, and Latvian ī and ā
    | ã[b-df-hj-lp-rtv-x] | [aeiouã][ºª][a-z] | ^[ºª][aeiot][a-z] | [a-z]î[gbjdv] | [a-z]â[jkv]
    # The letters of DOS, the Macintosh and ISO 8859, and the rules of DOS's boxes
    | {_LETTER}[‚„] | {_LETTER}[”†‡‹›¢]{_LETTER} | [a-z]{{2}}[±¶¡][a-z] | [aeiou]¤[aeiou] | [a-z]{{2}}aáe
    | [a-z]£[a-z]{{2}} | [a-z]{{2}}¢$ | [a-z][¡¢][a-z]{{3}} | [b-df-hj-np-tv-z]{{2}}‘[a-z]{{3}}
    | ä{{5}} | í{{4}}
    # Other scripts, whose letters become signs among accents
    | {_LETTER}[ˆ˜‰¯¸ƒ] | [ˆ˜‰¯¸ƒ]{_LETTER} | {_ACCENTED}[±¼½¾¹³¶¬÷‹] | [±¼¾¹³¶¬÷]{_ACCENTED}
    | [®¤¥¨ª¬¯]{_ACCENTED}[®¤¥¨ª¬¯] | [¡-¨ª¬¯][¨ª¬¯\xad]
"""
"""Where no Western language puts a character, by what it stands for in another code page."""
_MISPLACED_IN_ITS_CASE = r"""
    [a-zß-öø-ÿ][ŠŽŸŒ] | [a-zS]Æo | [a-z][À-ÖØ-Þ](?![A-Za-zß-ÿ]) | ^™[a-z]{2}
    # UTF-8, though a word in capitals may end in Ã, Ä or Å before a quotation mark
    | (?<![A-ZÀ-Þ])[ÂÃÄÅ][\xa0-¿ŒœŠšŸŽžƒˆ˜–-™] | [ÂÃÄÅ](?![”’»…\xa0®™–—]+$)[¡-³µ-¿ŒœŸƒˆ˜‚-„†-™‘–]
    | Â\xa0 | â[€‚„†ˆ] | ï[»¿] | ðŸ | [ÈÎÏÐÑ][€‚ƒ„†‡ˆ‰‹˜™š›œžŸ¡-¨¯-³¸¹¼-¿] | á[º»]
"""
_RARE_LANGUAGES = {
    # Turkish ğ, ş and ı are in the places of ð, þ and ý. Czech names end in ý.
    "Icelandic": (
        r"[ðþ]|ý(?!$)|(?<![nkvhl])ý",
        r"[ðþý].*[áéíóúæø]|[áéíóúæø].*[ðþý]|[rgf]ð|^þ(?:[jrv]|or)|ð.*son$|^(?:með|við|það|eða)$",
    ),
    # Hungarian ő is in the place of õ.
    "Estonian": (r"[aeiouöü].*õ(?!e)", r"õ.*ä|ä.*õ|[aei]õ[a-z]|õ[iu][a-z]|^[jkpv]õ[a-z]"),
}
"""For each, the words that are garbled in any other language, and the words that show the text to be in it."""


class _Verdict(NamedTuple):
    """What one word says of its text."""

    garbled: bool
    needs: frozenset[str] = frozenset()
    shows: frozenset[str] = frozenset()


_ORDINARY = _Verdict(False)


def garbled_word(data: bytes, encoding: str) -> bytes | None:
    """The first word of `data` that shows it not to be in this code page."""
    if encoding != WESTERN and (run := _mostly_utf_8(data)):
        return run
    if _DOUBLE_BYTE(encoding):  # their bytes must pair up, which other text rarely does
        return None
    unusual = data.translate(None, _ALWAYS_PLAUSIBLE if encoding == WESTERN else _ASCII)
    if not unusual or (encoding == WESTERN and not unusual.strip(b"\xa3") and not _POUND_BY_A_LETTER(data)):
        return None
    words = {*filterfalse(bytes.isascii, data.translate(_INTO_WORDS).split())}
    verdicts = {word: verdict for word in words if (verdict := _verdict(word, encoding)) != _ORDINARY}
    languages = {language for verdict in verdicts.values() for language in verdict.shows}
    wrong = {word for word, verdict in verdicts.items() if verdict.garbled or not verdict.needs <= languages}
    if not wrong:
        return None
    spaced = data.translate(_INTO_WORDS)
    start, end = next(each.span() for each in re.finditer(b"[^ ]+", spaced) if each[0] in wrong)
    return data[start:end]


def _mostly_utf_8(data: bytes) -> bytes | None:
    """UTF-8 that is too long, or too much of the text, to be chance. Western words have rules of their own."""
    runs: list[bytes] = _UTF_8_RUNS(data)
    if sum(map(len, runs)) > max(3, 0.6 * len(data.translate(None, _ASCII))):
        return runs[0]
    return next((run for run in runs if len(run) >= 16), None)


@lru_cache(maxsize=4096)
def _verdict(written: bytes, encoding: str) -> _Verdict:
    word = written.decode(encoding, "replace")
    if re.search("[\x80-\x9f\ufffd]", word):
        return _Verdict(True)
    if encoding != WESTERN:
        return _Verdict(_mixes_scripts_or_signs(word))
    lower = word.lower()
    accents = [{*re.findall(_ACCENTED, part)} for part in re.findall(f"{_LETTER}+", lower)]
    if (
        not all(any(each <= alphabet for alphabet in _ALPHABETS) for each in accents)
        or any(len(run) >= 6 for run in _UTF_8_RUNS(written))
        or re.search(_MISPLACED, lower, re.VERBOSE)
        or re.search(_MISPLACED_IN_ITS_CASE, word, re.VERBOSE)
    ):
        return _Verdict(True)
    return _Verdict(
        False,
        frozenset(name for name, (needs, _) in _RARE_LANGUAGES.items() if re.search(needs, lower)),
        frozenset(name for name, (_, shows) in _RARE_LANGUAGES.items() if re.search(shows, lower)),
    )


def _mixes_scripts_or_signs(word: str) -> bool:
    """As in Mьller, or in Gr”áe."""
    kinds = "".join([_kind(character) for character in word])
    return bool(re.search("LLXL|LXLL|[LX]S[LX]", kinds))


def _kind(character: str) -> str:
    """L for a Latin letter, X for one of another script, and S for a sign that has no place in a word."""
    if character.isalpha():
        return "L" if unicodedata.name(character, "").startswith(("LATIN", "MICRO")) else "X"
    return "S" if character in "‚„”†‡‰‹›±¶÷¸˛ˇ˘˙" or "\u2500" <= character <= "\u25a0" else " "
