"""A table, and its CSV, Markdown and LaTeX forms. Every string in it is treated as plain text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Number:
    value: float
    spread: float | None = None  # standard deviation over seeds
    digits: int = 3
    signed: bool = False
    best: bool = False

    @property
    def text(self) -> str:
        return f"{self.value:{'+' if self.signed else ''}z.{self.digits}f}"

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
    appendix: bool = False

    @property
    def rows(self) -> list[list[Entry]]:
        return [row for block in self.blocks for row in block]

    @property
    def numeric(self) -> list[bool]:
        rows = self.rows
        return [any(isinstance(row[i], Number) for row in rows) for i in range(len(self.columns))]

    @property
    def remarks(self) -> list[str]:
        return self.findings + self.notes


def from_records(name: str, title: str, columns: list[str], blocks: list[list[Row]]) -> Table:
    """A table from rows keyed by column, without the columns that no row fills."""
    used = [column for column in columns if any(row.get(column) for block in blocks for row in block)]
    rows = [[[row.get(column, "") for column in used] for row in block] for block in blocks if block]
    return Table(name, title, used or columns, rows)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """CSV in which a spreadsheet takes no string for a formula: such a string gets a leading apostrophe."""
    out = io.StringIO()
    csv.writer(out, lineterminator="\n").writerows(
        [f"'{item}" if isinstance(item, str) and re.match(r"\s*[-=+@]", item) else item for item in row]
        for row in rows
    )
    return out.getvalue()


def to_csv(table: Table) -> str:
    """Numbers stay numbers, with spreads in columns of their own. The first row carries the notes."""
    rows = table.rows
    columns: list[list[object]] = []
    for i, name in enumerate(table.columns):
        entries = [row[i] for row in rows]
        columns.append([name, *(_rounded(e.value) if isinstance(e, Number) else e for e in entries)])
        spreads = [e.spread if isinstance(e, Number) else None for e in entries]
        if any(spread is not None for spread in spreads):
            columns.append([f"{name} sd", *("" if s is None else _rounded(s) for s in spreads)])
    columns.append(["Notes", _one_line(" ".join(table.remarks)), *[""] * len(rows)])
    return csv_text(zip(*columns, strict=False))


def _rounded(value: float) -> float:
    return round(value, 6)


def _one_line(text: str) -> str:
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", text)


def _markdown(entry: Entry) -> str:
    if isinstance(entry, str):
        return re.sub(r"[\\`*_\[\]<>|&$~]", r"\\\g<0>", _one_line(entry))
    text = f"**{entry.text}**" if entry.best else entry.text
    return text if entry.spread is None else f"{text} ± {entry.spread_text}"


def to_markdown(table: Table) -> str:
    header, *body = (f"| {' | '.join(map(_markdown, row))} |" for row in [table.columns, *table.rows])
    rule = "|" + "".join("---:|" if numeric else "---|" for numeric in table.numeric)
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
    }
)
_LATEX_ROWS_PER_PAGE = 40


def _latex(entry: Entry) -> str:
    if isinstance(entry, str):
        return re.sub(r"-(?=-)", "-{}", _one_line(entry).translate(_LATEX_ESCAPES))
    text = rf"\textbf{{{entry.text}}}" if entry.best else f"${entry.text}$"
    return text if entry.spread is None else rf"{text}\,{{\scriptsize$\pm${entry.spread_text}}}"


def _latex_row(row: Sequence[Entry]) -> str:
    return " & ".join(map(_latex, row)) + r" \\"


def to_latex(table: Table) -> str:
    """Page-sized tabulars, shrunk to the line's width. Unlike a longtable, these fit a two-column paper."""
    body = [
        (r"\midrule" if i == 0 else "", _latex_row(row if i == 0 else ["", *row[1:]]), _latex_row(row))
        for block in table.blocks
        for i, row in enumerate(block)
    ]
    lines = [r"% Needs \usepackage{booktabs,graphicx}", r"\begin{center}"]
    for start in range(0, len(body), _LATEX_ROWS_PER_PAGE):
        first, *rest = body[start : start + _LATEX_ROWS_PER_PAGE]
        lines += [
            rf"\textbf{{{_latex(table.title)}{' (continued)' if start else ''}}}\par\nopagebreak\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join('r' if numeric else 'l' for numeric in table.numeric)}}}",
            r"\toprule",
            _latex_row(table.columns),
            rf"\midrule {first[2]}",
            *(f"{rule} {row}".lstrip() for rule, row, _ in rest),
            r"\bottomrule",
            r"\end{tabular}}\par\medskip",
        ]
    remarks = [rf"\noindent {_latex(remark)}\par" for remark in table.remarks]
    return "\n".join([*lines, r"\end{center}", r"{\footnotesize\raggedright", *remarks, "}", ""])
