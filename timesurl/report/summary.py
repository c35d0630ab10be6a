"""A suite's headline figures, as the tables give them. Draws nothing, so it is quick to import."""

from dataclasses import dataclass, field, replace

from timesurl.report import claims
from timesurl.report.comparisons import Comparison, by_part, comparisons, parts, ranks, whole
from timesurl.report.methods import TIMESURL, display, role, shown_names
from timesurl.report.scores import Scores, by_task
from timesurl.report.standings import standings
from timesurl.results import SuiteResults

_LEADERS = 3


@dataclass(frozen=True)
class Summary:
    """One method on one task. Two summaries are comparable if they have the same `data`."""

    task: str
    method: str  # its name in the suite
    data: str  # what the figures cover, such as "64 of 128 UCR data sets"
    datasets: int
    means: dict[str, float]  # by the metric's name
    rank: float | None  # the average rank, 1 being the best; None if there is no other method
    ranked: int  # the number of methods in that ranking
    # The same for each part of a table that has several: an archive, a data set or a source of transfer.
    parts: dict[str, "Summary"] = field(default_factory=dict)


def summaries(results: SuiteResults) -> list[Summary]:
    """One for each task and each method that has scores on data sets that it shares with the others."""
    found, names = [], {shown: name for name, shown in shown_names(results).items()}
    for scores in by_task(results).values():
        each = {
            key: _by_method(scores, comparisons(scores, key, units)) for key, units in parts(scores).items()
        }
        for method, summary in _by_method(scores, comparisons(scores, *whole(scores))).items():
            own = {key: part[method] for key, part in each.items() if method in part and len(each) > 1}
            found.append(replace(summary, method=names.get(method, method), parts=own))
    return found


def _by_method(scores: Scores, blocks: list[Comparison]) -> dict[str, Summary]:
    """Each measured method's figures, from the first block that has it."""
    found: dict[str, Summary] = {}
    for block in blocks:
        places = ranks(scores, block.methods, block.units)
        for method in block.methods:
            if method not in found and role(method) != "published":
                numbers = {m.name: scores.summary(method, block.units, m) for m in scores.metrics}
                found[method] = Summary(
                    scores.task.name,
                    method,
                    block.label,
                    len(block.datasets),
                    {name: number.value for name, number in numbers.items() if number},
                    places.get(method),
                    len(block.methods),
                )
    return found


def headline(results: SuiteResults) -> list[str]:
    """The best means of each table; then where the user's methods rank, or else the verdicts on the paper."""
    tasks = by_task(results)
    lines = [
        _leaders(scores, block) for scores in tasks.values() for block in by_part(scores) if block.methods
    ]
    places = [
        f"{scores.task.title}, {one.data}: {one.method} ranks {one.place}; "
        f"it beats {len(one.beats)} and loses to {len(one.loses_to)}"
        for scores in tasks.values()
        for one in standings(scores)[:_LEADERS]
        if one.place
    ]
    if not places and (tally := claims.tally(claims.judge(tasks))):
        lines.append(f"The paper's claims: {tally}")
    return lines + places or ["No scores yet."]


def _leaders(scores: Scores, block: Comparison) -> str:
    means = {method: number for method in block.methods if (number := scores.summary(method, block.units))}
    order = sorted(means, key=lambda method: -scores.metric.sign * means[method].value)
    own = [method for method in order if role(method) == "own"][:_LEADERS]
    shown = [method for method in order if method in (*order[:_LEADERS], *own, TIMESURL)]
    caveats = {method: " (may have seen the data)" * (role(method) == "pretrained") for method in shown}
    listed = ", ".join(f"{display(method)} {means[method].text}{caveats[method]}" for method in shown)
    rest = f" ({len(order) - len(shown)} more in the table)" if len(shown) < len(order) else ""
    kind = ", validation" if scores.options.get("validation") else ""
    if scores.results.overrides.keys() & set(shown):
        kind += ", changed settings"
    return f"{scores.task.title}, {block.label}{kind}, {scores.metric.label}: {listed}{rest}"
