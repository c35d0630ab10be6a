"""The tables and rank plots of any task that has no table of its own in the paper."""

from timesurl.report import companions, layouts, notes, rank_plots
from timesurl.report.comparisons import by_part
from timesurl.report.drawing import Section
from timesurl.report.scores import Scores


def section(scores: Scores) -> Section:
    table = layouts.averages(scores, scores.task.title, by_part(scores))
    table.findings = notes.controls_ahead(scores)
    more = [
        *companions.on_all_sets(scores, table),
        companions.summary(scores),
        *companions.paired(scores),
        companions.by_dataset(scores),
    ]
    return Section(
        scores.task.title, table, more, *rank_plots.by_archive(f"ranks-{scores.task.table}", scores)
    )
