"""The layouts of the paper's tables. Its methods come first, and the others are set apart after them."""

from collections.abc import Sequence
from dataclasses import replace

from timesurl import published
from timesurl.report.comparisons import Comparison, ranks
from timesurl.report.methods import BANDS, display, role
from timesurl.report.scores import Scores, Unit, datasets_of
from timesurl.report.table import Column, Entry, Number, Table, without_spread
from timesurl.report.tables import notes
from timesurl.tasks.metrics import Metric

BEST = "Bold is the best, and underlined the best of the paper's methods."


def mark_best(entries: Sequence[Entry], methods: Sequence[str], sign: int) -> list[Entry]:
    """Entries tie if they read the same."""
    shown = {i: sign * round(e.value, e.digits) for i, e in enumerate(entries) if isinstance(e, Number)}
    papers = {i: value for i, value in shown.items() if role(methods[i]) == "paper"}

    def leads(i: int, among: dict[int, float]) -> bool:
        return len(among) > 1 and among.get(i) == max(among.values())

    return [
        replace(e, best=leads(i, shown), papers_best=leads(i, papers) and not leads(i, shown))
        if isinstance(e, Number)
        else e
        for i, e in enumerate(entries)
    ]


def method_columns(scores: Scores, methods: Sequence[str], parts: Sequence[str] = ("",)) -> list[Column]:
    def band(method: str) -> str:
        if role(method) == "paper" and scores.task.name == "forecasting":
            direct = display(method) in published.END_TO_END
            return "End-to-end Forecasting" if direct else "Representation Learning"
        return BANDS[role(method)]

    return [Column(display(m), part, band(m), role(m) != "paper") for m in methods for part in parts]


def scored(
    scores: Scores,
    units: Sequence[Unit],
    metric: Metric,
    left_out: dict[str, str] | None = None,
    methods: Sequence[str] = (),
) -> list[Entry]:
    """Each method's mean on the units."""
    methods = methods or scores.methods
    entries = [(left_out or {}).get(m) or scores.entry(m, units, metric) for m in methods]
    return mark_best(entries, methods, metric.sign)


def interleaved(rows: Sequence[Sequence[Entry]]) -> list[Entry]:
    return [entry for entries in zip(*rows, strict=True) for entry in entries]


def averages(scores: Scores, title: str, blocks: Sequence[Comparison]) -> Table:
    """As the paper's Table 1: a column per method, and for each archive its means and its average rank."""
    methods = [m for m in scores.methods if any(m in (*b.methods, *b.left_out) for b in blocks)]
    rows = []
    for block in blocks:
        found: list[list[Entry]] = []
        for metric in scores.metrics:
            name = "ACC" if metric.name == "accuracy" else metric.label
            entries = map(without_spread, scored(scores, block.units, metric, block.left_out, methods))
            found.append([block.label, f"Avg. {name}", *entries])
        if places := ranks(scores, block.methods, block.units):
            ranked: list[Entry] = [Number(places[m], digits=2) if m in places else "" for m in methods]
            found.append([block.label, "Avg. Rank", *mark_best(ranked, methods, -1)])
        rows.append(found)
    columns = [Column("Data"), Column("Metric"), *method_columns(scores, methods)]
    legend = f"Ranks are by {scores.metric.label}, among all the methods with a score in that row. {BEST}"
    table = Table(scores.task.table, title, columns, rows, heads=2, legend=legend)
    table.notes = notes.coverage(scores, blocks)
    return table


def by_setting(scores: Scores, name: str, title: str, planned: list[Unit], mean: Comparison) -> Table:
    """As the paper's Tables 2 and 3: a row per data set and setting, and a column per method and metric."""

    def row(heads: Sequence[str], units: list[Unit], left_out: dict[str, str]) -> list[Entry]:
        entries = interleaved([scored(scores, units, metric, left_out) for metric in scores.metrics])
        return [*heads, *map(without_spread, entries)]

    datasets = datasets_of(planned)
    blocks = [[row(unit, [unit], {}) for unit in scores.units([dataset])] for dataset in datasets]
    if mean.units and len(planned) > 1:
        share = "" if mean.units == planned else f"{len(mean.units)} of {len(planned)} rows"
        blocks.append([row(["Avg.", share], mean.units, mean.left_out)])
    columns = method_columns(scores, scores.methods, [metric.label for metric in scores.metrics])
    legend = f"Errors are on the scale standardised by the training span; lower is better. {BEST}"
    columns = [Column("Data"), Column(scores.task.setting), *columns]
    return Table(name, title, columns, blocks, heads=2, legend=legend, datasets=datasets)


def by_method(scores: Scores, title: str, columns: list[Column], entries: list[list[Entry]]) -> Table:
    """As the paper's Tables 4 and 5: a row per method, given each column's entries."""
    blocks: dict[bool, list[list[Entry]]] = {False: [], True: []}
    for method, *row in zip(scores.methods, *entries, strict=True):
        blocks[role(str(method)) not in ("paper", "ablation")].append([display(str(method)), *row])
    return Table(scores.task.table, title, [Column("Method"), *columns], [b for b in blocks.values() if b])
