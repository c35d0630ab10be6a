"""The tables and rank plots of any task that has no table of its own in the paper."""

from timesurl.report import notes, rank_plots, tabulation
from timesurl.report.drawing import Section
from timesurl.report.scores import Scores


def section(scores: Scores) -> Section:
    task, by_group = scores.task, scores.comparisons_by_group()
    shown = [block for widest_last in by_group.values() for block in reversed(widest_last)]
    conditions, by_set = notes.conditions(scores, scores.datasets), f"{task.title} by data set"
    table = tabulation.leaderboard(task.table, task.title, scores, shown)
    table.findings = notes.controls_ahead(scores, [block for found in by_group.values() for block in found])
    better = "higher" if scores.metric.higher_is_better else "lower"
    table.notes += [f"Ranks are by {scores.metric.label}; {better} is better."]
    table.notes += notes.coverage(shown, by_set) + conditions
    pooled = scores.comparisons("this suite", scores.datasets)
    setting = "Pretrained on" if task.has_sources else task.setting
    by_dataset = tabulation.matrix(f"{task.table}-datasets", by_set, scores, scores.datasets, setting, pooled)
    by_dataset.notes = conditions
    return Section(
        task.title, [table, by_dataset], rank_plots.by_group(f"ranks-{task.table}", scores, by_group)
    )
