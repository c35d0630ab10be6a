"""The tables and rank plots of any task that has no table of its own in the paper."""

from timesurl.report.figures import rank_plots
from timesurl.report.figures.drawing import Section
from timesurl.report.scores import Scores
from timesurl.report.tables import companions


def section(scores: Scores) -> Section:
    table, *more = companions.main_and_wide(scores, scores.task.title)
    more += [companions.summary(scores), *companions.paired(scores), companions.by_dataset(scores)]
    return Section(
        scores.task.title, table, more, *rank_plots.by_archive(f"ranks-{scores.task.table}", scores)
    )
