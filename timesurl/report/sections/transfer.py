"""The transfer table: an encoder pretrained on one data set classifies the others."""

from timesurl.report.comparisons import compare, label, parts
from timesurl.report.figures.drawing import Section
from timesurl.report.scores import Scores, Unit
from timesurl.report.table import Column, Entry, Number, Table, without_spread
from timesurl.report.tables import companions, layouts, notes


def section(scores: Scores) -> Section:
    blocks = [_rows(scores, source, planned) for source, planned in parts(scores).items()]
    columns = [Column("Data"), Column("Accuracy"), *layouts.method_columns(scores, scores.methods)]
    table = Table(scores.task.table, "Transfer learning results", columns, blocks, heads=2)
    table.legend = (
        "With transfer, the encoder is pretrained on the named source; without, on each target itself. All "
        "means of a source cover the same targets, never the source itself."
    )
    table.findings = notes.controls_ahead(scores)
    more = [
        companions.summary(scores),
        *companions.paired(scores),
        *companions.against_published(scores),
        companions.by_dataset(scores, "targets"),
        *companions.published_by_dataset(scores),
    ]
    return Section(scores.task.title, table, more)


def _rows(scores: Scores, source: str, planned: list[Unit]) -> list[list[Entry]]:
    block = compare(scores, source, planned)
    # A target counts once every method also has its score without transfer.
    direct = scores.shared(block.methods, [(target, target) for target in block.datasets])
    moved = [(target, source) for target, _ in direct] or block.units
    direct = [(target, target) for target, _ in moved]
    after, before = (
        [without_spread(entry) for entry in layouts.scored(scores, units, scores.metric, block.left_out)]
        for units in (moved, direct)
    )
    change = [
        one.minus(other) if isinstance(one, Number) and isinstance(other, Number) else ""
        for one, other in zip(after, before, strict=True)
    ]
    data = label(scores, source, moved, planned)
    return [[data, "With transfer", *after], [data, "Without", *before], [data, "Change", *change]]
