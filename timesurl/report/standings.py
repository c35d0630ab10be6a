"""Where a user's own methods rank, and whom they beat."""

from dataclasses import dataclass

from timesurl.report.comparisons import comparisons, ranks, whole
from timesurl.report.effects import effect
from timesurl.report.methods import display, role
from timesurl.report.scores import Scores, Unit, datasets_of
from timesurl.report.table import Entry


@dataclass(frozen=True)
class Standing:
    method: str
    data: str
    mean: Entry
    rank: float | None
    place: str  # by average rank, such as "2 of 15"
    beats: list[str]
    loses_to: list[str]
    undecided: int


def standings(scores: Scores) -> list[Standing]:
    """The best first. Methods that were ranked on fewer data sets, or on none, follow."""
    key, planned = whole(scores)
    own = [method for method in scores.methods if role(method) == "own"]
    found: dict[str, Standing] = {}
    blocks = comparisons(scores, key, planned) if own else []
    for block in blocks:
        places = ranks(scores, block.methods, block.units)
        for method in sorted(block.methods, key=lambda method: places.get(method, 0)):
            if method in own and method not in found:
                rank = places.get(method)
                found[method] = Standing(
                    display(method),
                    block.label,
                    scores.entry(method, block.units),
                    rank,
                    "" if rank is None else _place(rank, list(places.values())),
                    *_outcomes(scores, method, planned, block.units),
                )
    unranked = [
        Standing(
            display(method), "", blocks[0].left_out[method], None, "", *_outcomes(scores, method, planned, [])
        )
        for method in own
        if method not in found
    ]
    return [*found.values(), *unranked]


def _place(rank: float, everyone: list[float]) -> str:
    tied = " (tied)" * (everyone.count(rank) > 1)
    return f"{1 + sum(other < rank for other in everyone)} of {len(everyone)}{tied}"


def _outcomes(
    scores: Scores, method: str, planned: list[Unit], ranked_on: list[Unit]
) -> tuple[list[str], list[str], int]:
    """Whom it beats, who beats it, and how many others the data cannot tell from it."""
    sides: dict[int, list[str]] = {1: [], -1: [], 0: []}
    for other in scores.methods:
        if other != method and (found := effect(scores, method, other, planned)):
            same = datasets_of(found.units) == datasets_of(ranked_on)
            sides[found.side()].append(display(other) + ("" if same else f" (over {found.over})"))
    return sides[1], sides[-1], len(sides[0])
