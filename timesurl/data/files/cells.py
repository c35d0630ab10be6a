"""What the text of one cell is: missing, a number in either decimal convention, a date or a word.

The patterns here serve both Python and Arrow, so they have no look-arounds or back-references.
"""

import re
from collections import Counter
from collections.abc import Iterable

MISSING = {"", "?", ".", "..", "-", "--", "\u2013", "\u2014", "nan", "null", "none"}
MISSING |= {"na", "n/a", "n.a.", "#n/a", "<na>", "not available"}
GROUPS = {".": "[, '\u2019\u00a0\u202f]", ",": "[. '\u2019\u00a0\u202f]"}  # of thousands, by decimal mark
NUMBER = {
    mark: "(?:[-+\u2212]?"
    rf"(?:(?:(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
    r"|(?i:inf(?:inity)?)))"
    for mark, group in GROUPS.items()
}
POINT_ZERO = r"[.,]0+$"  # what a spreadsheet adds to a whole number
CLOCK = r"(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:[.,]\d+)?))?(?: ?(?P<half>[AaPp])\.?[Mm]\b\.?)?"
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]*(?:ary|ber)|ch|il|e|y|ust|t)?"
_KINDS = {
    "number": "|".join(NUMBER.values()),
    "date": r"(((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?\d{1,4}[-/.]\d\d?[-/.]\d{1,4}([^\d.].*)?"
    r"|\d{4}[-/m]\d\d?|\d\d?[-/]\d{4}|\d{8}[T ]\d.*|\d{4}\W?(q\d|w\d\d?(-\d)?)|q\d\W?\d{4}|fy ?\d{4}"
    rf"|([a-z]+,? )?(\d{{1,4}}[a-z]{{0,2}}[-./ ]*{MONTH}([^a-z].*)?|{MONTH}[-.,/ ]+\d.*))",
    "clock": CLOCK,
    "amount": r"[-+(]?[$€£¥<>]? ?[-+]?\d[\d., ]*\D{0,4}",  # a number with a unit: 12 kg, $5, 40%
}
_PATTERNS = {name: re.compile(pattern, re.IGNORECASE) for name, pattern in _KINDS.items()}


def kind(cell: str) -> str:
    """One of missing, number, date, clock, amount and word."""
    found = (name for name, pattern in _PATTERNS.items() if pattern.fullmatch(cell))
    return "missing" if cell.lower() in MISSING else next(found, "word")


def column_kind(cells: Iterable[str]) -> str:
    """A column with a fair share of numbers is meant as numbers, so its other cells are errors, not text."""
    counts = Counter(map(kind, cells))
    del counts["missing"]
    commonest = max(counts, key=counts.__getitem__, default="missing")
    if commonest in ("missing", "date", "clock"):
        return commonest
    return "number" if 5 * (counts["number"] + counts["amount"]) >= counts.total() else "word"
