"""The two forms of table that the tasks share: a row per method with its ranks, and a column per method."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from timesurl.report.methods import role
from timesurl.report.scores import Comparison, Scores, Unit
from timesurl.report.stats import average_ranks
from timesurl.report.table import Entry, Number, Row, Table, from_records

RANKS_NOTE = (
    "Means and ranks cover what all the compared methods finished. Rank (paper) is among the paper's methods "
    "and Rank (all) among all rows; ties are averaged. Bold is the best of its block."
)


def mark_best(entries: Sequence[Entry], sign: int) -> list[Entry]:
    shown = [sign * round(entry.value, entry.digits) for entry in entries if isinstance(entry, Number)]
    return [
        replace(entry, best=len(shown) > 1 and sign * round(entry.value, entry.digits) == max(shown))
        if isinstance(entry, Number)
        else entry
        for entry in entries
    ]


def leaderboard(
    name: str,
    title: str,
    scores: Scores,
    comparisons: Sequence[Comparison],
    *,
    comparable: bool = True,
    ranked: bool = True,
) -> Table:
    """A block per comparison. Unless `comparable`, no difference from the published figure is given."""
    labels = [metric.label for metric in scores.metrics]
    reported = "Published" + (f" {labels[0]}" if len(labels) > 1 else "")
    reported += "" if comparable else " (not comparable)"
    blocks = []
    for comparison in comparisons:
        methods, units = comparison.methods, comparison.units
        rows: dict[str, Row] = {
            method: {"Data": comparison.label, "Method": method, "Role": role(method)}
            for method in [*methods, *comparison.left_out]
        }
        for metric, label in zip(scores.metrics, labels, strict=True):
            entries = [scores.summary(method, units, metric) or "undefined" for method in methods]
            for method, entry in zip(methods, mark_best(entries, metric.sign), strict=True):
                rows[method][label] = entry
        for column, rivals in {
            "Rank (paper)": [m for m in methods if role(m) == "paper"],
            "Rank (all)": methods,
        }.items():
            if ranked and len(rivals) > 1:
                for method, rank in zip(rivals, average_ranks(scores.array(rivals, units)), strict=True):
                    rows[method][column] = Number(float(rank), digits=2)
        for method, row in rows.items():
            if method in comparison.left_out:
                row[labels[0]] = comparison.left_out[method]
            elif role(method) != "published":
                row["Seeds"] = scores.seeds(method, units)
            theirs, ours = scores.counterpart(method), scores.means(method)
            # A data set that nobody could run, such as Yahoo, still shows what was published for it.
            if both := [unit for unit in units or [(comparison.key, "")] if unit in theirs]:
                row[reported] = Number(fmean(theirs[unit] for unit in both), digits=scores.metric.digits)
                if comparable and method in methods:
                    gap = fmean(ours[unit] - theirs[unit] for unit in both)
                    row["Difference"] = Number(gap, digits=scores.metric.digits, signed=True)
                if len(both) < len(units):
                    row["Published for"] = f"{len(both)} of {len(units)}"
        blocks.append(list(rows.values()))
    columns = ["Data", "Method", "Role", "Seeds", *labels, "Rank (paper)", "Rank (all)"]
    table = from_records(name, title, [*columns, reported, "Difference", "Published for"], blocks)
    if ranked:
        table.notes.append(RANKS_NOTE)
    if "Difference" in table.columns:
        table.notes.append("Difference is measured minus published, on the same data.")
    if "Published for" in table.columns:
        table.notes.append(
            "Where figures were published for only part of a block, both their mean and the difference "
            "cover just that part."
        )
    return table


def matrix(
    name: str,
    title: str,
    scores: Scores,
    datasets: Sequence[str],
    setting: str = "",
    means: Sequence[Comparison] = (),
) -> Table:
    """A block per data set, with each published row under its measured one. `setting` heads that column."""
    reported = {
        (m, metric): scores.counterpart(m, metric) for m in scores.methods for metric in scores.metrics
    }

    def rows(heads: list[str], units: list[Unit], left_out: dict[str, str]) -> list[list[Entry]]:
        found: list[list[Entry]] = []
        for metric in scores.metrics:
            measured = [
                left_out.get(method)
                or scores.summary(method, units, metric)
                or scores.why_missing(method, units)
                for method in scores.methods
            ]
            found.append([*heads, metric.label, *mark_best(measured, metric.sign)])
            theirs: list[Entry] = [
                Number(fmean(column[unit] for unit in units), digits=metric.digits)
                if all(unit in column for unit in units)
                else ""
                for column in (reported[method, metric] for method in scores.methods)
            ]
            if any(theirs):
                found.append([*heads, f"{metric.label}, published", *theirs])
        return found

    blocks = [
        [row for unit in scores.units([dataset]) for row in rows(list(unit[: 1 + bool(setting)]), [unit], {})]
        for dataset in datasets
    ]
    for mean in means:
        if mean.units:
            heads = [mean.label, "mean"] if setting else [f"Mean of {mean.label}"]
            blocks.append(rows(heads, mean.units, mean.left_out))
    heads = ["Data", *([setting] if setting else []), "Metric"]
    return Table(name, title, [*heads, *scores.methods], blocks, appendix=True, heads=len(heads))
