"""What the text of one cell is: missing, a number in either decimal convention, a date or a word.

The patterns here serve both Python and Arrow, so they have no look-arounds or back-references.
"""

import re
from collections import Counter
from collections.abc import Iterable

# The cells that mean no value, in lower case. The last two signs are the en dash and the em dash.
MISSING = {"", "?", ".", "..", "-", "--", "\u2013", "\u2014"}
MISSING |= {"nan", "null", "none", "na", "n/a", "n.a.", "#n/a", "<na>", "not available"}

# What may group the thousands, by decimal mark: the other mark, a space or an apostrophe.
THOUSANDS_MARKS = {".": "[, '\u2019\u00a0\u202f]", ",": "[. '\u2019\u00a0\u202f]"}
SIGN = "[-+\u2212]?"  # the last is the typographic minus
POINT_ZERO = r"[.,]0+$"  # what a spreadsheet adds to a whole number
CLOCK = (
    r"(?P<hours>\d\d?):(?P<minutes>\d\d)(?::(?P<seconds>\d\d(?:[.,]\d+)?))?"
    r"(?: ?(?P<half>[AaPp])\.?[Mm]\b\.?)?"  # AM or PM
)
# An English month: its first three letters, and perhaps the rest of its name.
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]*(?:ary|ber)|ch|il|e|y|ust|t)?"


def _number_pattern(decimal_mark: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{THOUSANDS_MARKS[decimal_mark]}\d{{3}})+)"  # 1234 or 1,234
    digits = rf"(?:{whole}(?:[{decimal_mark}]\d*)?|[{decimal_mark}]\d+)"  # 12, 12.5 or .5
    exponent = r"(?:[eE][-+]?\d+)?"
    infinity = "(?i:inf(?:inity)?)"
    return f"(?:{SIGN}(?:{digits}{exponent}|{infinity}))"


NUMBER = {decimal_mark: _number_pattern(decimal_mark) for decimal_mark in ".,"}

# These only tell a date from other cells. Whether it is a valid one shows when it is read.
_DATES = (
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([^\d.].*)?",  # 31/01/2024 14:30
    r"\d{4}[-/m]\d\d?",  # 2024-01
    r"\d\d?[-/]\d{4}",  # 01/2024
    r"\d{8}[T ]\d.*",  # 20240131T1430
    r"\d{4}\W?(q\d|w\d\d?(-\d)?)",  # 2024Q1, 2024-W05
    r"q\d\W?\d{4}",  # Q1 2024
    r"fy ?\d{4}",  # FY2024
    rf"([a-z]+,? )?\d{{1,4}}[a-z]{{0,2}}[-./ ]*{MONTH}([^a-z].*)?",  # Wednesday, 31st Jan 2024
    rf"([a-z]+,? )?{MONTH}[-.,/ ]+\d.*",  # January 31, 2024
)
_AMOUNT = r"[-+(]?[$€£¥<>]? ?[-+]?\d[\d., ]*\D{0,4}"  # a number with a unit: 12 kg, $5, 40%
_PATTERNS = {
    "number": re.compile("|".join(NUMBER.values()), re.IGNORECASE),
    "date": re.compile("|".join(_DATES), re.IGNORECASE),
    "clock": re.compile(CLOCK, re.IGNORECASE),
    "amount": re.compile(_AMOUNT, re.IGNORECASE),
}


def cell_kind(cell: str) -> str:
    """One of missing, number, date, clock, amount and word."""
    if cell.lower() in MISSING:
        return "missing"
    for kind, pattern in _PATTERNS.items():
        if pattern.fullmatch(cell):
            return kind
    return "word"


def column_kind(cells: Iterable[str]) -> str:
    """One of missing, number, date, clock and word.

    A column in which a fifth of the cells are numbers is meant as numbers. Its other cells are then errors
    that the user hears of, and the column is not left out as text.
    """
    counts = Counter(cell_kind(cell) for cell in cells)
    del counts["missing"]
    if not counts:
        return "missing"
    commonest, _ = counts.most_common(1)[0]
    if commonest in ("date", "clock"):
        return commonest
    numbers = counts["number"] + counts["amount"]
    return "number" if 5 * numbers >= counts.total() else "word"
