"""Table 5: what removing each part of TimesURL does."""

from timesurl import published
from timesurl.report.comparisons import Comparison, by_part
from timesurl.report.figures.drawing import Section
from timesurl.report.methods import TIMESURL
from timesurl.report.scores import Scores
from timesurl.report.table import Column, Entry, Number, Table
from timesurl.report.tables import companions, layouts, notes


def section(scores: Scores) -> Section:
    blocks = by_part(scores)
    columns, entries = [], []
    for block in blocks:
        names = ["Avg. Accuracy", "Change"]
        columns += [Column(block.label, name) if len(blocks) > 1 else Column(name) for name in names]
        entries += _columns(scores, block)
    data = " and ".join(block.label for block in blocks)
    table = layouts.by_method(scores, f"Ablation results on {data}", columns, entries)
    table.number, table.notes = "Table 5", notes.coverage(scores, blocks)
    table.legend = "Change is the row's accuracy minus TimesURL's, as both are shown."
    more = [*companions.paired(scores), *_reported(scores, blocks), companions.summary(scores)]
    return Section(scores.task.title, table, [*more, companions.by_dataset(scores)])


def _columns(scores: Scores, block: Comparison) -> list[list[Entry]]:
    means = layouts.scored(scores, block.units, scores.metric, block.left_out)
    return [means, _changes(dict(zip(scores.methods, means, strict=True)))]


def _changes(means: dict[str, Entry]) -> list[Entry]:
    full = means.get(TIMESURL)
    return [
        mean.minus(full)
        if method != TIMESURL and isinstance(mean, Number) and isinstance(full, Number)
        else ""
        for method, mean in means.items()
    ]


def _reported(scores: Scores, blocks: list[Comparison]) -> list[Table]:
    """The paper gives only means over all of UEA, so the two sides are shown and not subtracted."""
    block = next((block for block in blocks if block.key == "UEA"), None)
    if block is None or not scores.as_published:
        return []
    known = published.ABLATION_MEANS
    theirs: dict[str, Entry] = {m: Number(known[m]) if m in known else "" for m in scores.methods}
    sides = "Measured", "Reported"
    columns = [Column(side, name) for side in sides for name in ("Avg. Accuracy", "Change")]
    entries = [*_columns(scores, block), list(theirs.values()), _changes(theirs)]
    table = layouts.by_method(scores, f"{scores.task.title}: measured and reported", columns, entries)
    table.name += "-published"
    table.legend = f"Measured on {block.label}. The paper reports only the mean over all of UEA."
    table.notes = [notes.note(notes.Rank.DATA, f"Reported in {published.TASK_CITATIONS[scores.task.name]}.")]
    return [table]
