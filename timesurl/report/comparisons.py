"""What can be compared with what: the parts of a task's table, and the methods that finished each."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from timesurl import published
from timesurl.report import stats
from timesurl.report.methods import role
from timesurl.report.scores import GROUPS, Scores, Unit, count, datasets_of, unique

WHOLE = "all"
# A main table gives up at most this share of its data sets to keep a method that lacks them.
_SPARE = 0.1


@dataclass(frozen=True)
class Comparison:
    """Methods that all have a score on every one of the units."""

    key: str  # an archive, a data set or a source of transfer
    label: str  # the same, with how much of it is covered
    methods: list[str]
    units: list[Unit]
    left_out: dict[str, str]  # method -> why

    @property
    def datasets(self) -> list[str]:
        return datasets_of(self.units)


def parts(scores: Scores) -> dict[str, list[Unit]]:
    """The units behind each mean of the task's table."""
    task, units = scores.task, scores.units(scores.datasets)
    if task.has_sources:
        moved = [(target, source) for target, source in units if target != source]
        return {source: [u for u in moved if u[1] == source] for source in unique(s for _, s in moved)}
    if task.kind == "anomaly":
        return {dataset: scores.units([dataset]) for dataset in scores.datasets}
    if task.kind == "long":
        appendix = published.APPENDIX_SETS.get(task.name, ())
        extra = [d for d in scores.datasets if d in appendix and scores.group(d) != "own"]
        sides = [d for d in scores.datasets if d not in extra], extra
        return {_joined(side): scores.units(side) for side in sides if side}
    groups = {group: [unit for unit in units if scores.group(unit[0]) == group] for group in GROUPS}
    return {group: members for group, members in groups.items() if members}


def _joined(datasets: Sequence[str]) -> str:
    return " + ".join(datasets) if len(datasets) <= 3 else count(len(datasets), "data set")


def whole(scores: Scores) -> tuple[str, list[Unit]]:
    """The task's parts together, without the paper's appendix."""
    found = list(parts(scores).items())
    if len(found) == 1 or scores.task.kind == "long":
        return found[0]
    return WHOLE, [unit for _, units in found for unit in units]


def compare(
    scores: Scores, key: str, planned: Sequence[Unit], among: Sequence[str] = (), spare: float = 1.0
) -> Comparison:
    """Methods join from the most complete down, unless that gives up over `spare` of the units, or all."""
    done = {method: scores.means(method).keys() & planned for method in among or scores.methods}
    order = sorted(done, key=lambda method: (role(method) == "published", -len(done[method])))
    shared, joined = set(planned), set()
    for method in order:
        if len(shared & done[method]) >= max(1, (1 - spare) * len(done[order[0]])):
            shared &= done[method]
            joined.add(method)
    units = [unit for unit in planned if joined and unit in shared]
    left_out = {
        method: _too_few(scores, own) if own else scores.why_missing(method, planned)
        for method, own in done.items()
        if method not in joined
    }
    methods = [method for method in done if method in joined]
    return Comparison(key, label(scores, key, units, planned), methods, units, left_out)


def _too_few(scores: Scores, own: Collection[Unit]) -> str:
    return "incomplete" if scores.task.setting else f"({count(len(datasets_of(own)), 'set')})"


def main(scores: Scores, key: str, planned: Sequence[Unit]) -> Comparison:
    """What a main table shows. Where it lists every setting, its mean covers all that it lists."""
    if scores.task.setting:
        return compare(scores, key, planned, spare=0)
    block = compare(scores, key, papers_share(scores, planned), spare=_SPARE)
    return replace(block, label=label(scores, key, block.units, planned))


def papers_share(scores: Scores, planned: Sequence[Unit]) -> Sequence[Unit]:
    """Those on which the suite runs all its methods of the paper, if it does so on most of the task's."""
    if scores.task.kind != "labelled":
        return planned
    papers, units = [m for m in scores.methods if role(m) == "paper"], scores.units(scores.datasets)
    shared = {unit for unit in units if all(scores.plans(method, unit) for method in papers)}
    if 2 * len(shared) <= len(units):
        return planned
    return [unit for unit in planned if unit in shared] or planned


def wide(scores: Scores, key: str, planned: Sequence[Unit]) -> list[Comparison]:
    """If the main table keeps to the paper's share, the methods that the suite runs on every data set."""
    if len(papers_share(scores, planned)) == len(planned):
        return []
    units = scores.units(scores.datasets)
    among = [m for m in scores.methods if role(m) == "published" or all(scores.plans(m, u) for u in units)]
    return [compare(scores, key, planned, among, _SPARE)] if among else []


def comparisons(scores: Scores, key: str, planned: Sequence[Unit]) -> list[Comparison]:
    """The main comparison and the wide one; then, if that takes in more methods, all on what they share."""
    first, everyone = main(scores, key, planned), compare(scores, key, planned)
    found = [first, *wide(scores, key, planned)]
    return [*found, everyone] if set(everyone.methods) - set(first.methods) else found


def by_part(scores: Scores) -> list[Comparison]:
    """The blocks of the main table."""
    return [main(scores, key, units) for key, units in parts(scores).items()]


def ranks(scores: Scores, methods: Sequence[str], units: Sequence[Unit]) -> dict[str, float]:
    """Average ranks, if there is more than one method to rank."""
    if len(methods) < 2:
        return {}
    return dict(zip(methods, stats.average_ranks(scores.array(methods, units)).tolist(), strict=True))


def label(scores: Scores, key: str, units: Sequence[Unit], planned: Sequence[Unit]) -> str:
    """Names the units, so that a part of an archive is never taken for all of it."""
    task = scores.task

    def share(covered: int, total: int, noun: str) -> str:
        return ("" if covered == total else f"{covered} of ") + count(total, noun)

    names = datasets_of(units)
    covered, total = len(names), len(datasets_of(planned))
    if task.has_sources:
        return share(covered, total, "target") + ("" if key == WHOLE else f" of {key}")
    if task.kind == "labelled" or key == WHOLE:
        noun = "data set" if key == WHOLE else f"{key} data set"
        return share(covered, published.ARCHIVE_SIZES.get(key, total), noun)
    if not units:
        return key
    settings = sum(dataset in names for dataset, _ in planned)
    part = f" ({share(len(units), settings, task.setting.lower())})" if len(units) < settings else ""
    return _joined(names) + part
