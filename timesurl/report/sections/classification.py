"""Table 1: classification."""

from dataclasses import replace

from timesurl import published
from timesurl.report.comparisons import WHOLE, Comparison, main, wide
from timesurl.report.figures import rank_plots
from timesurl.report.figures.drawing import Section
from timesurl.report.scores import Scores
from timesurl.report.tables import companions


def section(scores: Scores) -> Section:
    table, *more = companions.main_and_wide(scores, "Time series classification results")
    table.number = "Table 1"
    more += [
        companions.summary(scores, _held_out(scores)),
        *companions.paired(scores),
        *companions.against_published(scores),
        companions.by_dataset(scores),
        *companions.published_by_dataset(scores),
        *companions.records(scores),
    ]
    first, later = rank_plots.by_archive("ranks", scores)
    later += rank_plots.pairwise(scores) + rank_plots.accuracy_against_time(scores)
    return Section(scores.task.title, table, more, first, later)


def _held_out(scores: Scores) -> list[Comparison]:
    """Where a suite mixes in tuning sets, the independent check: the archives' other sets together."""
    archives = [name for name in scores.datasets if scores.group(name) in published.ARCHIVE_SIZES]
    others = [name for name in archives if name not in scores.results.tuning_sets]
    if not 1 < len(others) < len(archives):
        return []
    units = scores.units(others)
    blocks = [main(scores, WHOLE, units), *wide(scores, WHOLE, units)]
    return [replace(block, label=f"{block.label} not used for tuning") for block in blocks if block.units]
