"""Table 5: what removing each part of TimesURL does."""

from statistics import fmean

from timesurl import published
from timesurl.report import notes, stats
from timesurl.report.drawing import Section
from timesurl.report.methods import removed_part
from timesurl.report.scores import Comparison, Scores
from timesurl.report.table import Number, Row, from_records

FULL = "timesurl"
_REPORTED, _REPORTED_CHANGE = "Published (30 UEA)", "Published change"
_CHANGE_COLUMNS = ["Change", "95 % interval", "Better / same / worse", "Removal"]
_FINDINGS = {
    "helps": "accuracy rises without {}",
    "does not hurt": "removing {} does not hurt: the mean is no lower",
    "unclear": "the mean is lower without {}, but these runs cannot tell that from chance",
    "hurts": "accuracy falls without {}",
}


def section(scores: Scores) -> Section:
    groups = scores.by_group()
    if len(groups) > 1:
        groups["this suite"] = scores.datasets
    comparisons = [scores.compare(group, datasets) for group, datasets in groups.items()]
    blocks = [_rows(scores, comparison) for comparison in comparisons]
    columns = ["Data", "Method", "Seeds", scores.metric.label, *_CHANGE_COLUMNS, _REPORTED, _REPORTED_CHANGE]
    table = from_records(scores.task.table, "Table 5. Ablations", columns, blocks)
    for comparison, rows in zip(comparisons, blocks, strict=True):
        for verdict, sentence in _FINDINGS.items():
            methods = [str(row["Method"]) for row in rows if row.get("Removal") == verdict]
            if methods:
                parts = " or ".join(map(removed_part, methods))
                table.findings.append(f"On {comparison.label}, {sentence.format(parts)}.")
    table.notes = [
        "Change is the variant minus the full method, paired by data set and seed, on the sets that all "
        "variants finished. Its t interval is over data sets, or over seeds where there is one set, and is "
        "not corrected for the number of variants. Hurts and helps need an interval that excludes zero.",
        *notes.coverage(comparisons),
        *notes.conditions(scores, scores.datasets),
    ]
    if _REPORTED in table.columns:
        table.notes.append(
            f"Published figures, not measured here: {published.TASK_CITATIONS[scores.task.name]}. They are "
            "means over all 30 UEA sets, and so not comparable with a mean over fewer."
        )
    return Section(scores.task.title, [table])


def _rows(scores: Scores, comparison: Comparison) -> list[Row]:
    rows = []
    for method in scores.methods:
        row: Row = {"Data": comparison.label, "Method": method}
        if method in comparison.left_out:
            row[scores.metric.label] = comparison.left_out[method]
        else:
            row[scores.metric.label] = scores.summary(method, comparison.units) or ""
            row["Seeds"] = scores.seeds(method, comparison.units)
            if method != FULL and FULL in comparison.methods:
                row |= _change(scores, method, comparison)
        if comparison.key == "UEA" and (mean := published.ABLATION_MEANS.get(method)):
            row[_REPORTED] = Number(mean)
            if method != FULL:
                row[_REPORTED_CHANGE] = Number(mean - published.ABLATION_MEANS[FULL], signed=True)
        rows.append(row)
    return rows


def _change(scores: Scores, method: str, comparison: Comparison) -> Row:
    variant, full = scores.runs(method), scores.runs(FULL)
    paired = [
        [value - full[unit][seed] for seed, value in variant[unit].items() if seed in full[unit]]
        for unit in comparison.units
    ]
    if not all(paired):
        return {"Change": "no paired seed yet"}
    by_dataset = [fmean(differences) for differences in paired]
    change = round(fmean(by_dataset), 9)
    half = stats.half_interval(by_dataset if len(paired) > 1 else paired[0])
    gain = scores.metric.sign * change
    if half is not None and abs(change) > half + 1e-9:
        verdict = "helps" if gain > 0 else "hurts"
    else:
        verdict = "does not hurt" if gain >= 0 else "unclear"
    return {
        "Change": Number(change, digits=scores.metric.digits, signed=True),
        "95 % interval": "one run" if half is None else f"[{change - half:+z.3f}, {change + half:+z.3f}]",
        "Better / same / worse": stats.win_tie_loss([scores.metric.sign * one for one in by_dataset]),
        "Removal": verdict,
    }
