"""A table as LaTeX floats, each of which fits a page."""

import re
import textwrap
from collections.abc import Iterator
from itertools import groupby
from math import ceil

from timesurl.report.table import (
    CAPPED_MARK,
    ELSEWHERE_MARK,
    PRETRAINED_MARK,
    Entry,
    Heading,
    Table,
    one_line,
    without_repeats,
)

_ESCAPES = str.maketrans(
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
        ELSEWHERE_MARK: r"\textsuperscript{\ddag}",
        PRETRAINED_MARK: r"\textsuperscript{\S}",
    }
)
_LINES_PER_FLOAT = 50
_HEAD_LINES = 4
_MOST_CHARACTERS = 150  # in a row. Shrunk to the width of a page, more would be too small to read.
_HEADING_CHARACTERS = 10


def _text(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", one_line(text).translate(_ESCAPES))


def _entry(table: Table, entry: Entry) -> str:
    if isinstance(entry, str):
        return _text(table.marked(entry))
    text = rf"\textbf{{{entry.text}}}" if entry.best else f"${entry.text}$"
    text = (rf"\underline{{{text}}}" if entry.papers_best else text) + _text(entry.mark)
    return text if entry.spread is None else rf"{text}\,{{\scriptsize$\pm${entry.spread_text}}}"


def _lines(heading: str, span: int = 1) -> list[str]:
    """A heading's lines. A swept method's name also breaks before its parameters."""
    width = max(_HEADING_CHARACTERS, 7 * span)
    pieces = re.split(r"(?<=\w)(?=\[)|(?<=,)(?=\w)", one_line(heading))
    return [line for piece in pieces for line in textwrap.wrap(piece, width, break_long_words=False)]


def _panels(table: Table) -> list[list[int]]:
    """The columns of each tabular. A table that is too wide is cut, first where the paper's columns end."""
    rows = table.rows

    def width(i: int) -> float:
        entries = (row[i] for row in rows)
        sizes = [len(e) if isinstance(e, str) else len(e.text) + len(e.spread_text) for e in entries]
        return 1.5 + max([*sizes, *map(len, _lines(table.columns[i].part or table.columns[i].name))])

    widths = [width(i) for i in range(len(table.columns))]
    heads, rest = list(range(table.heads)), range(table.heads, len(widths))
    if sum(widths) <= _MOST_CHARACTERS:
        return [[*heads, *rest]]
    room = max(_MOST_CHARACTERS - sum(widths[: table.heads]), _MOST_CHARACTERS / 2)
    panels = []
    for _, side in groupby(rest, lambda i: table.columns[i].apart):
        names = [list(run) for _, run in groupby(side, lambda i: table.columns[i].name)]
        size = ceil(len(names) / ceil(sum(widths[i] for run in names for i in run) / room))
        panels += [sum(names[start : start + size], heads) for start in range(0, len(names), size)]
    return panels


def _tabular(table: Table, chosen: list[int], blocks: list[list[list[Entry]]]) -> Iterator[str]:
    numeric = table.numeric
    ruled = [place > table.heads and i in table.ruled for place, i in enumerate(chosen)]
    gaps = [r"@{\hspace{2em}}" * rule for rule in [*ruled[1:], False]]
    aligns = ["c" if numeric[i] else "l" for i in chosen]

    def heading(one: Heading) -> str:
        align = aligns[one.first] if one.span == 1 else "c"
        lines = r"\\".join(_text(line) + r"\strut" for line in _lines(one.text, one.span))
        form = align + gaps[one.first + one.span - 1]
        return rf"\multicolumn{{{one.span}}}{{{form}}}{{\shortstack[{align}]{{{lines}}}}}"

    yield rf"\begin{{tabular}}{{{''.join(map(str.__add__, aligns, gaps))}}}\toprule"
    *upper, last = table.headings(chosen)
    for row in upper:
        spans = [(one.first + 1, one.first + one.span) for one in row if one.text]
        rules = [rf"\cmidrule(l{{3pt}}r{{{'2em' if gaps[b - 1] else '3pt'}}}){{{a}-{b}}}" for a, b in spans]
        yield " & ".join(map(heading, row)) + r" \\" + "".join(rules)
    yield " & ".join(map(heading, last)) + r" \\"
    for block in blocks:
        yield r"\midrule"
        yield from (
            " & ".join(_entry(table, row[i]) for i in chosen) + r" \\" for row in without_repeats(block)
        )
    yield r"\bottomrule\end{tabular}"


def _pages(table: Table) -> list[list[list[list[Entry]]]]:
    """The blocks of each page. Only a block that is longer than a page is cut."""
    most = _LINES_PER_FLOAT - _HEAD_LINES
    pages: list[list[list[list[Entry]]]] = [[]]
    for block in table.blocks:
        size = ceil(len(block) / ceil(len(block) / most))
        for start in range(0, len(block), size):
            piece = block[start : start + size]
            if sum(map(len, pages[-1])) + len(piece) > most:
                pages.append([])
            pages[-1].append(piece)
    return pages


def _floats(table: Table) -> list[list[str]]:
    """The tabulars of each float."""
    floats: list[list[str]] = []
    used = _LINES_PER_FLOAT
    for chosen in _panels(table):
        for blocks in _pages(table):
            lines = _HEAD_LINES + sum(map(len, blocks))
            if used + lines > _LINES_PER_FLOAT:
                floats.append([])
                used = 0
            floats[-1].append("\n".join(_tabular(table, chosen, blocks)))
            used += lines
    return floats


def to_latex(table: Table) -> str:
    """`table*` floats, which span both columns of a two-column paper. They shrink to fit, and never grow."""
    lines, floats = [r"% Needs \usepackage{booktabs,graphicx}"], _floats(table)
    title = _text(table.title)
    for place, tabulars in enumerate(floats):
        caption = rf"\caption[{{{title}}}]{{{title}. {_text(table.legend)}}}\label{{tab:{table.name}}}"
        if place:
            caption = (
                rf"\addtocounter{{table}}{{-1}}\caption[{{{title} (continued)}}]{{{title} (continued).}}"
            )
        lines += [
            rf"\begin{{table*}}[{'p' if len(floats) > 1 else 'tp'}]",
            r"\centering\small\setlength{\tabcolsep}{4pt}",
            caption + r"\smallskip",
            r"\resizebox*{!}{\ifdim\totalheight>0.78\textheight0.78\textheight\else\totalheight\fi}{%",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{\begin{tabular}{@{}l@{}}",
            "\\\\\\noalign{\\medskip}\n".join(tabulars),
            r"\end{tabular}}}\par\smallskip",
            r"{\footnotesize\raggedright",
            *(rf"{_text(brief)}\par" for brief in table.briefs),
            r"}\end{table*}",
        ]
    if len(floats) > 2:  # LaTeX can hold back only so many floats
        lines.append(r"\clearpage")
    return "\n".join([*lines, ""])
