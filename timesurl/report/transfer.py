"""The transfer table: an encoder pretrained on one data set classifies the others."""

from statistics import fmean

from timesurl.report import notes, tabulation
from timesurl.report.drawing import Section
from timesurl.report.scores import Comparison, Scores, common, unique
from timesurl.report.table import Number, Row, from_records

_SIDES = ["With transfer", "Without", "Change"]
_REPORTED = ["Published with", "Published without", "Published change"]


def section(scores: Scores) -> Section:
    sources = unique(cell.source for cell in scores.cells if cell.source != cell.dataset)
    blocks, comparisons = [], []
    for source in sources:
        planned = unique(c.dataset for c in scores.cells if c.source == source and c.dataset != source)
        finished = {
            method: [
                t for t in planned if (t, source) in scores.means(method) and (t, t) in scores.means(method)
            ]
            for method in scores.methods
        }
        methods, targets = common(finished, planned)
        rows: list[Row] = []
        for method in scores.methods:
            row: Row = {"Source": source, "Method": method}
            if method in methods:
                row |= {
                    "Targets": f"{len(targets)} of {len(planned)}",
                    **_means(scores, method, source, targets),
                }
            else:
                row[_SIDES[0]] = scores.why_missing(method, [(t, s) for t in planned for s in (source, t)])
            rows.append(row)
        blocks.append(rows)
        units = [(target, source) for target in targets]
        comparisons.append(Comparison(source, f"transfer from {source}", methods, units, {}))

    conditions = notes.conditions(scores, scores.datasets) + notes.credits(scores, scores.datasets)
    columns = ["Source", "Method", "Targets", "Seeds", *_SIDES, *_REPORTED, "Difference"]
    table = from_records(scores.task.table, "Transfer. Mean accuracy on the targets", columns, blocks)
    table.findings = notes.controls_ahead(scores, comparisons)
    table.notes = [
        "Without transfer, the encoder is pretrained on the target itself. All means of a source cover the "
        "same targets, never the source itself. Difference is measured minus published, with transfer.",
        *notes.coverage(comparisons, "Transfer by target"),
        *conditions,
    ]
    by_target = tabulation.matrix(
        f"{scores.task.table}-targets", "Transfer by target", scores, scores.datasets, "Pretrained on"
    )
    by_target.notes = conditions
    return Section(scores.task.title, [table, by_target])


def _means(scores: Scores, method: str, source: str, targets: list[str]) -> Row:
    moved, own = [(target, source) for target in targets], [(target, target) for target in targets]
    after, before = scores.summary(method, moved), scores.summary(method, own)
    assert after and before
    row: Row = {"Seeds": scores.seeds(method, moved + own)}
    row |= zip(_SIDES, [after, before, Number(after.value - before.value, signed=True)], strict=True)
    reported = scores.counterpart(method)
    if all(unit in reported for unit in moved + own):
        with_it, without = (fmean(reported[unit] for unit in units) for units in (moved, own))
        theirs = [Number(with_it), Number(without), Number(with_it - without, signed=True)]
        row |= zip(_REPORTED, theirs, strict=True)
        row["Difference"] = Number(after.value - with_it, signed=True)
    return row
