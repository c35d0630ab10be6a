"""Table 1: classification."""

from statistics import fmean

from timesurl.report import notes, rank_plots, stats, tabulation
from timesurl.report.drawing import Section
from timesurl.report.scores import Comparison, Scores
from timesurl.report.table import Entry, Table

_BY_SET = "Table 1 by data set"


def section(scores: Scores) -> Section:
    stem, by_group = scores.task.table, scores.comparisons_by_group()
    blocks = [block for found in by_group.values() for block in found]
    conditions = notes.conditions(scores, scores.datasets) + notes.credits(scores, scores.datasets)

    shown = [block for widest_last in by_group.values() for block in reversed(widest_last)]
    shown += _held_out(scores)
    table = tabulation.leaderboard(stem, "Table 1. Classification accuracy", scores, shown)
    table.findings = notes.controls_ahead(scores, blocks)
    table.notes += notes.coverage(shown, _BY_SET) + _ts2vec_default(scores, blocks) + conditions
    pooled = scores.comparisons("this suite", scores.datasets)
    by_dataset = tabulation.matrix(f"{stem}-datasets", _BY_SET, scores, scores.datasets, means=pooled)
    by_dataset.notes = conditions
    plots = rank_plots.by_group("ranks", scores, by_group)
    return Section(
        scores.task.title,
        [table, *_pairs(scores, conditions), by_dataset],
        plots + rank_plots.pairwise(scores) + rank_plots.accuracy_against_time(scores),
    )


def _held_out(scores: Scores) -> list[Comparison]:
    """Where a suite mixes in tuning sets, the independent check: the archives' other sets together."""
    archives = [name for name in scores.datasets if scores.group(name) in ("UCR", "UEA")]
    others = [name for name in archives if name not in scores.results.tuning_sets]
    if not 1 < len(others) < len(archives):
        return []
    ran = [method for method in scores.methods if any((name, "") in scores.means(method) for name in others)]
    return [scores.compare("Not used for tuning", others, ran)] if ran else []


def _ts2vec_default(scores: Scores, comparisons: list[Comparison]) -> list[str]:
    default = scores.reported("TS2Vec-B8")
    means = [
        f"{fmean(default[unit] for unit in comparison.units):.3f} on {comparison.label}"
        for comparison in comparisons
        if comparison.key == "UCR"
        and "ts2vec" in comparison.methods
        and all(unit in default for unit in comparison.units)
    ]
    note = (
        "The published TS2Vec figure on UCR takes the best of three batch sizes for each set. With its "
        f"default, TS2Vec's own paper (arXiv 2106.10466) gives {' and '.join(means)}."
    )
    return [note] if means else []


def _pairs(scores: Scores, conditions: list[str]) -> list[Table]:
    methods = [method for method in scores.methods if scores.means(method)]

    def record(one: str, other: str) -> str:
        units = [unit for unit in scores.means(one) if unit in scores.means(other)]
        if one == other or not units:
            return ""
        values = scores.array([one, other], units)
        return stats.win_tie_loss(values[:, 0] - values[:, 1])

    blocks: list[list[list[Entry]]] = [[[one, *(record(one, other) for other in methods)]] for one in methods]
    note = "Wins / ties / losses of the row against the column, on all the data sets that both finished."
    title = "Table 1 by pair of methods"
    table = Table(
        f"{scores.task.table}-pairs",
        title,
        ["Method", *methods],
        blocks,
        [],
        [note, *conditions],
        appendix=True,
        heads=1,
    )
    return [table] if len(methods) > 1 else []
