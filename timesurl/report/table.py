"""A table, and its CSV, Markdown and LaTeX forms. Every string in it is treated as plain text."""

import csv
import io
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from math import ceil

from timesurl.files import spreadsheet_text

CAPPED_MARK = "†"
CAPPED_NOTE = (
    f"{CAPPED_MARK} A cap on training steps kept this run, or a run in this mean, below the method's "
    "published budget."
)


@dataclass(frozen=True)
class Number:
    value: float
    spread: float | None = None  # standard deviation over seeds
    digits: int = 3
    signed: bool = False
    best: bool = False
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


Entry = Number | str
Row = dict[str, Entry]


@dataclass
class Table:
    name: str  # the stem of its files
    title: str
    columns: list[str]
    blocks: list[list[list[Entry]]]  # runs of rows that share their first entry
    findings: list[str] = field(default_factory=list)  # what the numbers say
    notes: list[str] = field(default_factory=list)  # how to read them
    appendix: bool = False  # folded away on the page
    heads: int = 0  # with a column per method: how many columns come before those

    @property
    def rows(self) -> list[list[Entry]]:
        return [row for block in self.blocks for row in block]

    @property
    def right_aligned(self) -> list[bool]:
        """Columns of numbers, unless they have spreads: a number without one would then be out of line."""
        rows = self.rows
        columns = [[row[i] for row in rows] for i in range(len(self.columns))]
        spreads = [{entry.spread for entry in column if isinstance(entry, Number)} for column in columns]
        return [found == {None} for found in spreads]

    @property
    def footnotes(self) -> list[str]:
        marked = any(isinstance(entry, Number) and entry.capped for row in self.rows for entry in row)
        return [CAPPED_NOTE, *self.notes] if marked else self.notes

    @property
    def remarks(self) -> list[str]:
        return self.findings + self.footnotes


def from_records(name: str, title: str, columns: list[str], blocks: list[list[Row]]) -> Table:
    """A table from rows keyed by column, without the columns that no row fills."""
    used = [column for column in columns if any(row.get(column) for block in blocks for row in block)]
    rows = [[[row.get(column, "") for column in used] for row in block] for block in blocks if block]
    return Table(name, title, used or columns, rows)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which a spreadsheet takes no string for a formula: such a string gets a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(map(spreadsheet_text, row) for row in rows)
    return out.getvalue()


def to_csv(table: Table) -> str:
    """Numbers stay numbers, with spreads and marks in columns of their own. The first row has the notes."""
    rows = table.rows
    columns: list[list[object]] = []
    for i, name in enumerate(table.columns):
        entries = [row[i] for row in rows]
        columns.append([name, *(_rounded(e.value) if isinstance(e, Number) else e for e in entries)])
        spreads = [e.spread if isinstance(e, Number) else None for e in entries]
        if any(spread is not None for spread in spreads):
            columns.append([f"{name} sd", *("" if s is None else _rounded(s) for s in spreads)])
        if any(marks := [e.mark if isinstance(e, Number) else "" for e in entries]):
            columns.append([f"{name} capped", *marks])
    columns.append(["Notes", _one_line(" ".join(table.remarks)), *[""] * len(rows)])
    return csv_text(zip(*columns, strict=False))


def _rounded(value: float) -> float:
    return round(value, 6)


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _markdown(entry: Entry) -> str:
    if isinstance(entry, str):
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", _one_line(entry))
    text = (f"**{entry.text}**" if entry.best else entry.text) + entry.mark
    return text if entry.spread is None else f"{text} ± {entry.spread_text}"


def to_markdown(table: Table) -> str:
    rows: list[Sequence[Entry]] = [table.columns, *table.rows]
    header, *body = (f"| {' | '.join(map(_markdown, row))} |" for row in rows)
    rule = "|" + "".join("---:|" if right else "---|" for right in table.right_aligned)
    remarks = [f"- {_markdown(remark)}" for remark in table.remarks]
    return "\n".join([f"**{_markdown(table.title)}**", "", header, rule, *body, "", *remarks, ""])


_LATEX_ESCAPES = str.maketrans(
    {
        **{char: f"\\{char}" for char in "#$%&_{}"},
        # The \\ that ends a row would take a following [ or * as its argument.
        **{char: f"{{{char}}}" for char in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\`{}",
        "±": r"$\pm$",
        CAPPED_MARK: r"\textsuperscript{\dag}",
    }
)
_LATEX_ROWS_PER_PAGE = 36
_LATEX_METHODS_PER_PART = 5


def _latex(entry: Entry) -> str:
    if isinstance(entry, str):
        return re.sub(r"-(?=-)", "-{}", _one_line(entry).translate(_LATEX_ESCAPES))
    text = rf"\textbf{{{entry.text}}}" if entry.best else f"${entry.text}$"
    text += _latex(entry.mark)
    return text if entry.spread is None else rf"{text}\,{{\scriptsize$\pm${entry.spread_text}}}"


def _latex_parts(table: Table) -> Iterator[list[int]]:
    """The columns of each tabular. A table with a column per method is cut up, to stay legible."""
    if not table.heads:
        yield list(range(len(table.columns)))
        return
    methods = range(table.heads, len(table.columns))
    width = ceil(len(methods) / ceil(len(methods) / _LATEX_METHODS_PER_PART))
    for start in range(0, len(methods), width):
        yield [*range(table.heads), *methods[start : start + width]]


def _latex_heading(text: str, align: str) -> str:
    lines = textwrap.wrap(_one_line(text), 11, break_long_words=False)
    return rf"\shortstack[{align}]{{" + r"\\".join(map(_latex, lines)) + r"\strut}"


def to_latex(table: Table) -> str:
    """Page-sized tabulars, shrunk to the line's width. Unlike a longtable, these fit a two-column paper."""
    rows = [(i == 0, row) for block in table.blocks for i, row in enumerate(block)]
    aligns = ["r" if right else "l" for right in table.right_aligned]
    lines = [r"% Needs \usepackage{booktabs,graphicx}", r"\begin{center}\setlength{\tabcolsep}{4pt}"]
    title = _latex(table.title)
    for columns, start in product(_latex_parts(table), range(0, len(rows), _LATEX_ROWS_PER_PAGE)):
        lines += [
            rf"\textbf{{{title}}}\par\nopagebreak\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(aligns[i] for i in columns)}}}",
            r"\toprule",
            " & ".join(_latex_heading(table.columns[i], aligns[i]) for i in columns) + r" \\",
        ]
        for place, (opens, row) in enumerate(rows[start : start + _LATEX_ROWS_PER_PAGE]):
            head = rf"\midrule {_latex(row[0])}" if opens or place == 0 else ""
            lines.append(" & ".join([head, *(_latex(row[i]) for i in columns[1:])]) + r" \\")
        lines += [r"\bottomrule", r"\end{tabular}}\par\medskip"]
        title = f"{_latex(table.title)} (continued)"
    remarks = [rf"\noindent {_latex(remark)}\par" for remark in table.remarks]
    return "\n".join([*lines, r"\end{center}", r"{\footnotesize\raggedright", *remarks, "}", ""])
