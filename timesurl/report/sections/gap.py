"""How much of the gap to a method's reported score each of its variants and oracles closes.

This is the only table that shows an oracle's scores.
"""

from timesurl import published
from timesurl.report.comparisons import label, whole
from timesurl.report.effects import effect
from timesurl.report.methods import built_in, display, published_name, role
from timesurl.report.scores import Scores, unique
from timesurl.report.table import Row, Table, from_records, without_spread
from timesurl.report.tables import companions, notes

ORACLE_NOTE = (
    "An oracle takes the best test score of its grid on each data set. It is a bound on what tuning over "
    "that grid can give, not a result, and is never ranked."
)


def tables(scores: Scores) -> list[Table]:
    others = [method for method in scores.methods if role(method) == "variant"] + scores.oracles
    blocks = [
        _family(scores, built_in(name), [method for method in others if published_name(method) == name])
        for name in unique(map(published_name, others))
    ]
    columns = ["Data", "Method", "Role", scores.metric.label, "Change", "95 % interval", "Gap closed"]
    title = f"{scores.task.title}: the gap to the reported figures"
    table = from_records(f"{scores.task.table}-gap", title, columns, blocks, heads=3)
    table.legend = (
        "Change is the difference from the first row of its method, and the gap is the change of the "
        f"published row. {companions.INTERVALS}"
    )
    table.notes = [notes.note(notes.Rank.ORACLE, ORACLE_NOTE)] * bool(scores.oracles)
    table.notes += notes.on_published(scores)
    return [table] if blocks else []


def _family(scores: Scores, base: str, others: list[str]) -> list[Row]:
    """The rows cover what all of them finished."""
    key, planned = whole(scores)
    members = [method for method in (base, *others) if method in others or scores.means(method)]
    units = scores.shared(filter(scores.means, members), planned)
    reported = scores.counterpart(base)
    if scores.task.name not in published.NOT_COMPARABLE and scores.summary(reported, units):
        members.append(reported)
    gap = effect(scores, reported, base, units) if reported in members else None
    rows = []
    for method in members:
        row: Row = {
            "Data": label(scores, key, units, planned),
            "Method": display(method),
            "Role": role(method),
        }
        row[scores.metric.label] = without_spread(
            scores.summary(method, units) or scores.why_missing(method, planned)
        )
        if method != base and (change := effect(scores, method, base, units)):
            row |= {"Change": change.number, "95 % interval": change.interval}
            if gap and gap.gain > 0 and method != reported:
                row["Gap closed"] = f"{100 * change.gain / gap.gain:z.0f} %"
        rows.append(row)
    return rows
