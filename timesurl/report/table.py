"""A table, and its CSV and Markdown forms. Every string in it is treated as plain text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from timesurl.files import spreadsheet_text

CAPPED_MARK, ELSEWHERE_MARK, PRETRAINED_MARK = "†", "‡", "§"
_MOST_BRIEFS = 3


@dataclass(frozen=True)
class Number:
    value: float
    spread: float | None = None  # standard deviation over seeds
    digits: int = 3
    signed: bool = False
    best: bool = False
    papers_best: bool = False  # the best of the paper's methods, where another method is better
    capped: bool = False

    @property
    def text(self) -> str:
        return f"{self.value:{'+' if self.signed else ''}z.{self.digits}f}"

    @property
    def mark(self) -> str:
        return CAPPED_MARK if self.capped else ""

    @property
    def spread_text(self) -> str:
        return "" if self.spread is None else f"{self.spread:.{self.digits}f}"

    def minus(self, other: "Number") -> "Number":
        """The difference of the two as they are shown, so that a row adds up."""
        gap = round(self.value, self.digits) - round(other.value, self.digits)
        return Number(gap, digits=self.digits, signed=True)


Entry = Number | str
Row = dict[str, Entry]


def without_spread(entry: Entry) -> Entry:
    return replace(entry, spread=None) if isinstance(entry, Number) else entry


@dataclass(frozen=True)
class Column:
    name: str
    part: str = ""  # tells apart neighbours with one name, such as a method's MSE and MAE
    band: str = ""  # a heading over several names, such as "Controls"
    apart: bool = False  # whether it is to the right of the paper's columns

    @property
    def title(self) -> str:
        return f"{self.name} {self.part}".strip()


@dataclass(frozen=True)
class Heading:
    text: str
    first: int
    span: int


@dataclass(frozen=True)
class Note:
    text: str
    brief: str = ""  # its short form, if it matters enough to be printed under a table in a paper
    rank: int = 9  # the lowest come first


@dataclass
class Table:
    name: str  # the stem of its files
    title: str
    columns: list[Column]
    blocks: list[list[list[Entry]]]  # runs of rows between rules
    heads: int = 1  # how many columns name the row
    legend: str = ""  # how to read it, after the title
    number: str = ""  # in the paper, such as "Table 1"
    findings: list[str] = field(default_factory=list)  # what the numbers say
    notes: list[Note] = field(default_factory=list)
    datasets: list[str] = field(default_factory=list)  # those that it is about, unless it is about all
    elsewhere: set[str] = field(default_factory=set)  # the names of methods that another run measured
    pretrained: set[str] = field(default_factory=set)  # and of those that may have seen the data

    @property
    def rows(self) -> list[list[Entry]]:
        return [row for block in self.blocks for row in block]

    @property
    def full_title(self) -> str:
        return f"{self.number}. {self.title}" if self.number else self.title

    @property
    def numeric(self) -> list[bool]:
        rows = self.rows
        return [
            bool(column.band or column.part) or any(isinstance(row[i], Number) for row in rows)
            for i, column in enumerate(self.columns)
        ]

    @property
    def footnotes(self) -> list[str]:
        return [note.text for note in sorted(self.notes, key=lambda note: note.rank)]

    @property
    def briefs(self) -> list[str]:
        ranked = sorted(self.notes, key=lambda note: note.rank)
        return [note.brief for note in ranked if note.brief][:_MOST_BRIEFS]

    @property
    def remarks(self) -> list[str]:
        return [*filter(None, [self.legend]), *self.findings, *self.footnotes]

    def marked(self, name: str) -> str:
        return name + ELSEWHERE_MARK * (name in self.elsewhere) + PRETRAINED_MARK * (name in self.pretrained)

    def headings(self, chosen: Sequence[int] = ()) -> list[list[Heading]]:
        """The rows of the head over the chosen columns: bands, names and parts, as far as there are any."""
        columns = [self.columns[i] for i in chosen] or self.columns
        two_rows = any(column.part for column in columns)
        paths = [
            (c.band, "", c.name) if two_rows and not c.part else (c.band, self.marked(c.name), c.part)
            for c in columns
        ]
        rows = []
        for level in range(3):
            keys = [path[: level + 1] for path in paths]
            runs = groupby(range(len(keys)), keys.__getitem__)
            rows.append([Heading(key[-1], places[0], len(places)) for key, run in runs if (places := [*run])])
        return [row for row in rows if any(heading.text for heading in row)]

    @property
    def ruled(self) -> list[int]:
        """The columns that have a rule to their left, because the paper's methods end there."""
        apart = [column.apart for column in self.columns]
        return [i for i in range(self.heads + 1, len(apart)) if apart[i] and not apart[i - 1]]


def from_records(name: str, title: str, columns: list[str], blocks: list[list[Row]], heads: int = 2) -> Table:
    """A table from rows keyed by column, without the columns that no row fills."""
    used = [column for column in columns if any(row.get(column) for block in blocks for row in block)]
    rows = [[[row.get(column, "") for column in used] for row in block] for block in blocks if block]
    return Table(name, title, [Column(column) for column in used or columns], rows, heads)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which a spreadsheet takes no string for a formula: such a string gets a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(spreadsheet_text, row) for row in rows)
    return out.getvalue()


def to_csv(table: Table) -> str:
    """Numbers stay numbers, with spreads and marks in columns of their own. The first row has the notes."""
    rows = table.rows
    columns: list[list[object]] = []
    for i, name in enumerate(column.title for column in table.columns):
        entries = [row[i] for row in rows]
        columns.append([name, *(_rounded(e.value) if isinstance(e, Number) else e for e in entries)])
        spreads = [e.spread if isinstance(e, Number) else None for e in entries]
        if any(spread is not None for spread in spreads):
            columns.append([f"{name} sd", *("" if s is None else _rounded(s) for s in spreads)])
        if any(marks := [e.mark if isinstance(e, Number) else "" for e in entries]):
            columns.append([f"{name} capped", *marks])
    columns.append(["Notes", one_line(" ".join(table.remarks)), *[""] * len(rows)])
    return csv_text(zip(*columns, strict=False))


def _rounded(value: float) -> float:
    return round(value, 6)


def one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _markdown(entry: Entry) -> str:
    if isinstance(entry, str):
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", one_line(entry))
    form = "**{}**" if entry.best else "<ins>{}</ins>" if entry.papers_best else "{}"
    text = form.format(entry.text) + entry.mark
    return text if entry.spread is None else f"{text} ± {entry.spread_text}"


def without_repeats(block: list[list[Entry]]) -> list[list[Entry]]:
    """The rows, with their first entry only where it changes."""
    return [["" if i and row[0] == block[i - 1][0] else row[0], *row[1:]] for i, row in enumerate(block)]


def to_markdown(table: Table) -> str:
    def line(cells: Iterable[str]) -> str:
        return f"| {' | '.join(cells)} |"

    names = [_markdown(replace(c, name=table.marked(c.name)).title) for c in table.columns]
    header = line(f"*{name}*" if c.apart else name for name, c in zip(names, table.columns, strict=True))
    rule = "|" + "".join("---:|" if numeric else "---|" for numeric in table.numeric)
    body = [line(_markdown(table.marked(e) if isinstance(e, str) else e) for e in row) for row in table.rows]
    remarks = [f"- {_markdown(remark)}" for remark in table.remarks]
    return "\n".join([f"**{_markdown(table.full_title)}**", "", header, rule, *body, "", *remarks, ""])
