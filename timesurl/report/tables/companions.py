"""The tables that go with a task's main one: all means, paired differences, reported figures, each set."""

from collections.abc import Sequence

from timesurl import published
from timesurl.report import stats
from timesurl.report.comparisons import (
    Comparison,
    by_part,
    comparisons,
    label,
    papers_share,
    parts,
    ranks,
    whole,
    wide,
)
from timesurl.report.effects import effect, protagonists
from timesurl.report.methods import display, role
from timesurl.report.scores import Scores, Unit, datasets_of
from timesurl.report.table import Column, Entry, Number, Row, Table, from_records, without_spread
from timesurl.report.tables import layouts, notes

INTERVALS = (
    "Each t interval is over data sets, or over seeds where there is one set, and is not corrected for the "
    "number of comparisons."
)


def _scopes(scores: Scores) -> dict[str, list[Unit]]:
    """All the parts of the main table together, and then each on its own."""
    return dict([whole(scores)]) | parts(scores)


def main_and_wide(scores: Scores, title: str) -> list[Table]:
    """A task's table of averages and, if that leaves data sets out, the same layout on all of them."""
    main = layouts.averages(scores, title, by_part(scores))
    main.findings = notes.controls_ahead(scores)
    blocks = [block for key, units in parts(scores).items() for block in wide(scores, key, units)]
    if not blocks:
        return [main]
    table = layouts.averages(scores, f"{scores.task.title}: the methods that run on every data set", blocks)
    table.name += "-wide"
    table.datasets = datasets_of(unit for block in blocks for unit in parts(scores)[block.key])
    main.datasets = datasets_of(u for part in parts(scores).values() for u in papers_share(scores, part))
    text = f"These are the data sets on which the suite runs all the paper's methods; {table.name} has more."
    main.notes.append(notes.note(notes.Rank.COVERAGE, text))
    return [main, table]


def summary(scores: Scores, more: Sequence[Comparison] = ()) -> Table:
    """A row per method, in a block for each choice of data sets on which methods can be compared."""
    found = [block for key, units in _scopes(scores).items() for block in comparisons(scores, key, units)]
    blocks = []
    for block in [*found, *more]:
        methods = block.methods or list(block.left_out)
        rows: dict[str, Row] = {
            method: {"Data": block.label, "Method": display(method), "Role": role(method)}
            for method in methods
        }
        for metric in scores.metrics:
            entries = [block.left_out.get(m) or scores.entry(m, block.units, metric) for m in methods]
            for method, entry in zip(methods, layouts.mark_best(entries, methods, metric.sign), strict=True):
                rows[method][metric.label] = entry
        papers = [method for method in block.methods if role(method) == "paper"]
        for column, among in {"Rank (all)": block.methods, "Rank (paper)": papers}.items():
            for method, rank in ranks(scores, among, block.units).items():
                rows[method][column] = Number(rank, digits=2)
        for method in block.methods:
            rows[method]["Seeds"] = "" if role(method) == "published" else scores.seeds(method, block.units)
        blocks.append(list(rows.values()))
    labels = [metric.label for metric in scores.metrics]
    columns = ["Data", "Method", "Role", "Seeds", *labels, "Rank (all)", "Rank (paper)"]
    table = from_records(
        f"{scores.task.table}-summary", f"{scores.task.title}: means and ranks", columns, blocks
    )
    table.legend = (
        "A block covers what all its methods finished. Rank (all) is the average rank among its rows, and "
        f"Rank (paper) among the paper's methods. {layouts.BEST}"
    )
    table.notes = notes.named_sets(scores, [*found, *more])
    return table


def paired(scores: Scores) -> list[Table]:
    """The user's methods, or else TimesURL, against each of the others."""
    words = {1: "beats", 0: "unclear", -1: "loses"}
    blocks: list[list[Row]] = [
        [
            {
                "Data": label(scores, key, found.units, units),
                "Method": display(one),
                "Against": display(other),
                "Difference": found.number,
                "95 % interval": found.interval,
                "Over": found.over,
                "Better / same / worse": found.record,
                "Result": words[found.side()],
            }
            for other in scores.methods
            if other != one and (found := effect(scores, one, other, units))
        ]
        for key, units in _scopes(scores).items()
        for one in protagonists(scores)
    ]
    columns = [
        "Data",
        "Method",
        "Against",
        "Difference",
        "95 % interval",
        "Over",
        "Better / same / worse",
        "Result",
    ]
    title = f"{scores.task.title}: paired differences"
    table = from_records(f"{scores.task.table}-paired", title, columns, blocks, heads=3)
    table.legend = (
        f"The method's {scores.metric.label} minus the other's, on all that both finished. {INTERVALS}"
    )
    return [table] if table.blocks else []


def against_published(scores: Scores) -> list[Table]:
    """Each method's mean beside the reported one, both on the units that have the two."""
    reason = published.NOT_COMPARABLE.get(scores.task.name)
    blocks = []
    for key, planned in parts(scores).items():
        rows = []
        for method in scores.methods:
            theirs = scores.counterpart(method)
            # A data set that nobody could run, such as Yahoo, still shows what was reported for it.
            units = scores.shared([method, theirs], planned) or scores.shared([theirs], planned)
            for metric in scores.metrics:
                if reported := scores.summary(theirs, units, metric):
                    ours = without_spread(scores.entry(method, units, metric))
                    row: Row = {"Data": label(scores, key, units, planned), "Method": display(method)}
                    row |= {"Metric": metric.label, "Measured": ours, "Reported": reported}
                    if isinstance(ours, Number) and not reason:
                        row["Difference"] = ours.minus(reported)
                    rows.append(row)
        blocks.append(rows)
    columns = ["Data", "Method", "Metric", "Measured", "Reported", "Difference"]
    title = f"{scores.task.title}: measured and reported"
    table = from_records(f"{scores.task.table}-published", title, columns, blocks)
    table.legend = "Both figures of a row cover the same data."
    table.notes = notes.on_published(scores)
    return [table] if table.blocks else []


def _heads(scores: Scores) -> list[Column]:
    setting = "Pretrained on" if scores.task.has_sources else scores.task.setting
    return [Column(name) for name in ("Data", setting) if name]


def by_dataset(scores: Scores, suffix: str = "datasets") -> Table:
    heads = _heads(scores)
    rows: list[list[Entry]] = [
        [
            *unit[: len(heads)],
            *layouts.interleaved([layouts.scored(scores, [unit], m) for m in scores.metrics]),
        ]
        for unit in scores.units(scores.datasets)
    ]
    labels = [metric.label for metric in scores.metrics] if len(scores.metrics) > 1 else [""]
    columns = [*heads, *layouts.method_columns(scores, scores.methods, labels)]
    title = f"{scores.task.title} by data set" + f": {scores.metric.label}" * (len(labels) == 1)
    return Table(f"{scores.task.table}-{suffix}", title, columns, [rows], len(heads), layouts.BEST)


def published_by_dataset(scores: Scores) -> list[Table]:
    heads, units = _heads(scores), scores.units(scores.datasets)
    methods = [method for method in scores.methods if scores.shared([scores.counterpart(method)], units)]
    blocks = []
    for metric in scores.metrics:
        rows: list[list[Entry]] = []
        for unit in units:
            theirs: list[Entry] = [
                scores.summary(scores.counterpart(m), [unit], metric) or "" for m in methods
            ]
            if any(theirs):
                ours = [without_spread(scores.entry(method, [unit], metric)) for method in methods]
                rows.append([*unit[: len(heads)], metric.label, *layouts.interleaved([ours, theirs])])
        blocks += [rows] if rows else []
    columns = [*heads, Column("Metric"), *layouts.method_columns(scores, methods, ["measured", "reported"])]
    title = f"{scores.task.title}: measured and reported, by data set"
    table = Table(f"{scores.task.table}-published-datasets", title, columns, blocks, len(heads) + 1)
    table.notes = notes.on_published(scores)
    return [table] if blocks else []


def records(scores: Scores) -> list[Table]:
    """Wins, ties and losses for every pair of methods."""
    methods, planned = [m for m in scores.methods if scores.means(m)], scores.units(scores.datasets)

    def record(one: str, other: str) -> str:
        if one == other or not (units := scores.shared([one, other], planned)):
            return ""
        values = scores.array([one, other], units)
        return stats.win_tie_loss(values[:, 0] - values[:, 1])

    rows: list[list[Entry]] = [[display(one), *(record(one, other) for other in methods)] for one in methods]
    columns = [Column("Method"), *layouts.method_columns(scores, methods)]
    table = Table(
        f"{scores.task.table}-pairs", f"{scores.task.title}: wins, ties and losses", columns, [rows]
    )
    table.legend = "The row against the column, on all the data sets that both finished."
    return [table] if len(methods) > 1 else []
