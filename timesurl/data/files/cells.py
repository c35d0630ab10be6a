"""What the text of one cell is: missing, a number in either decimal convention, a date or a word."""

import re
from collections import Counter
from collections.abc import Iterable
from unicodedata import normalize

MISSING = frozenset(
    {"", "?", "-", "--", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "<na>"}
)

_SPACES = " '\u2019\u00a0\u202f"  # these group thousands in either convention
_MONTH = (
    r"(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:[a-z]*(?:ary|ber)|ch|il|e|y|ust|t)?(?![a-z])"
)


def _grammar(mark: str, group: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}{_SPACES}]\d{{3}})+)"
    return rf"[-+\u2212]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"


_POINT, _COMMA = _grammar(".", ","), _grammar(",", ".")
NUMBER = {".": re.compile(_POINT), ",": re.compile(_COMMA)}
TO_PYTHON = {
    ".": str.maketrans("\u2212", "-", "," + _SPACES),
    ",": str.maketrans("\u2212,", "-.", "." + _SPACES),
}
# These search a column joined by newlines: for a number that only one mark explains, or that both do.
PROOF = {
    ".": re.compile(rf"^(?=.*\.)(?!{_COMMA}$){_POINT}$", re.MULTILINE),
    ",": re.compile(rf"^(?=.*,)(?!{_POINT}$){_COMMA}$", re.MULTILINE),
}
EITHER = re.compile(r"^[-+\u2212]?[1-9]\d{0,2}[.,]\d{3}$", re.MULTILINE)

CLOCK = re.compile(r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)?( ?[ap]m)?", re.IGNORECASE)
MONTH_NAME = re.compile(_MONTH, re.IGNORECASE)
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}}(?![\d.])|\d{{4}}[-/]\d\d?$|\d\d?/\d{{4}}$|\d{{8}}T\d"
    rf"|(?:[a-z]+,? )?(?:\d\d?[a-z]{{0,2}}[-. ]*{_MONTH}|{_MONTH}[-., ]+\d)",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"[-+(]?[$€£¥<>]? ?[-+]?\d[\d., ]*\D{0,4}")  # a number with a unit: 12 kg, $5, 40%


def kind(cell: str) -> str:
    """One of missing, number, date, clock, amount and word."""
    if cell.lower() in MISSING:
        return "missing"
    if any(pattern.fullmatch(cell) for pattern in NUMBER.values()):
        return "number"
    if _DATE.match(cell):
        return "date"
    return "clock" if CLOCK.fullmatch(cell) else "amount" if _AMOUNT.fullmatch(cell) else "word"


def column_kind(cells: Iterable[str]) -> str:
    """A column with a fair share of numbers is meant as numbers, so its other cells are errors, not text."""
    counts = Counter(map(kind, cells))
    del counts["missing"]
    if not counts:
        return "missing"
    commonest = counts.most_common(1)[0][0]
    if commonest in ("date", "clock"):
        return commonest
    return "number" if 5 * (counts["number"] + counts["amount"]) >= counts.total() else "word"


def plain(name: object) -> str:
    """A column name or class as it is compared."""
    return " ".join(normalize("NFKC", str(name)).split()).casefold()
