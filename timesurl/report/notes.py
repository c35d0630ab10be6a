"""The sentences under a table, all computed from the suite's results."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from statistics import fmean

from timesurl import published
from timesurl.report.methods import published_name, role
from timesurl.report.scores import STATUS_WORDS, Comparison, Scores, count, unique
from timesurl.results import CellResult

_MOST_REASONS = 8
_MOST_NAMED_SETS = 12


def listing(names: Iterable[str], most: int = 6) -> str:
    names = unique(names)
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def unfinished(cells: Iterable[CellResult]) -> list[list[CellResult]]:
    """The cells without a score, grouped by status and reason. What a user can act on comes first."""
    groups = defaultdict(list)
    for cell in cells:
        if cell.status != "done":
            groups[cell.status, cell.reason].append(cell)
    order = ["unavailable", "failed", "unsupported", "pending"]
    return sorted(groups.values(), key=lambda group: order.index(group[0].status))


def missing(scores: Scores, datasets: Collection[str]) -> list[str]:
    groups = unfinished(cell for cell in scores.cells if cell.dataset in datasets)
    notes = [
        f"{STATUS_WORDS[group[0].status].capitalize()}: {listing(cell.method for cell in group)} "
        f"on {listing(cell.dataset for cell in group)} ({count(len(group), 'run')}). "
        f"{group[0].reason}".strip()
        for group in groups[:_MOST_REASONS]
    ]
    if rest := sum(map(len, groups[_MOST_REASONS:])):
        notes.append(f"Without a score for other reasons, which report.html lists: {count(rest, 'run')}.")
    return notes


def conditions(scores: Scores, datasets: Collection[str]) -> list[str]:
    """What every table states: seeds, changed parameters or data, tuning sets, versions and missing runs."""
    cells = [cell for cell in scores.cells if cell.dataset in datasets]
    seeds = sorted({cell.seed for cell in cells if cell.status == "done"})
    notes = []
    if len(seeds) > 1:
        notes.append(
            f"Means over the finished seeds among {', '.join(map(str, seeds))}; ± is the standard deviation "
            "over seeds. A method without randomness runs once."
        )
    elif seeds:
        notes.append(f"One seed ({seeds[0]}), so the spread over seeds is unknown.")
    changes = defaultdict(list)
    for method in unique(cell.method for cell in cells):
        if params := scores.results.overrides.get(method):
            changes[", ".join(f"{name}={value}" for name, value in params.items())].append(method)
    if changes:
        stated = "; ".join(f"{', '.join(methods)} with {params}" for params, methods in changes.items())
        notes.append(f"Not the default settings: this suite runs {stated}.")
    if scores.options.get("validation"):
        notes.append("These are scores on validation spans, for choosing settings. No test span was read.")
    if tuned := [name for name in scores.results.tuning_sets if name in datasets]:
        notes.append(
            f"Test scores on {len(tuned)} of these data sets guided the default settings, so they are no "
            f"independent check: {', '.join(tuned)}."
        )
    notes += [note for name, note in scores.results.data_notes.items() if name in datasets]
    return (
        notes + mixed_origins([cell for cell in cells if cell.status == "done"]) + missing(scores, datasets)
    )


def library_versions(cells: Iterable[CellResult]) -> dict[str, list[str]]:
    """Each library's versions, among the cells that name it."""
    found = defaultdict(list)
    for library, version in unique(pair for cell in cells for pair in cell.versions.items()):
        found[library].append(version)
    return found


def mixed_origins(done: Sequence[CellResult]) -> list[str]:
    """One note, if these runs were not all computed with the same versions and hardware, or may not be."""
    facts = {**library_versions(done), "hardware": unique(cell.hardware for cell in done if cell.hardware)}
    mixed = [f"{name} ({listing(values)})" for name, values in facts.items() if len(values) > 1]
    sentences = [f"These runs differ in {'; '.join(mixed)}."] if mixed else []
    if 0 < (unrecorded := sum(not (cell.versions or cell.hardware) for cell in done)) < len(done):
        sentences.append(f"Versions and hardware were not recorded for {unrecorded} of the {len(done)} runs.")
    return [" ".join(sentences)] if sentences else []


def coverage(comparisons: Sequence[Comparison], appendix: str = "") -> list[str]:
    """Name each block's data sets. Long lists are left to the `appendix`, if there is one."""
    names = {block.label: unique(name for name, _ in block.units) for block in comparisons if block.units}
    named = {label: sets for label, sets in names.items() if len(sets) <= _MOST_NAMED_SETS or not appendix}
    notes = [f"The sets of {label}: {', '.join(sets)}." for label, sets in named.items()]
    return notes + ([f"“{appendix}” names every set."] if len(named) < len(names) else [])


def credits(scores: Scores, datasets: Collection[str]) -> list[str]:
    """Where the published figures that a table of these data sets shows come from."""
    cited = defaultdict(list)
    for name in unique([*map(published_name, scores.methods), *scores.borrowed]):
        if any(dataset in datasets for dataset, _ in scores.reported(name)):
            cited[published.METHOD_CITATIONS.get(name, published.TASK_CITATIONS[scores.task.name])].append(
                name
            )
    stated = "; ".join(f"{', '.join(names)} from {work}" for work, names in cited.items())
    return [f"Published figures, not measured here: {stated}."] if cited else []


def controls_ahead(scores: Scores, comparisons: Sequence[Comparison], reported: bool = True) -> list[str]:
    """A sentence for each control that beats TimesURL, as measured or as reported, on the same units."""
    rivals = {f"the measured {method}": scores.means(method) for method in ("timesurl", "timesurl-plus")}
    if reported:
        rivals["the published TimesURL"] = scores.reported("TimesURL")
    metric, findings = scores.metric, []
    for control in (method for method in scores.methods if role(method) == "control"):
        widest = {block.key: block for block in comparisons if control in block.methods}  # the later one
        for rival, theirs in rivals.items():
            wins = []
            for comparison in widest.values():
                if not all(unit in theirs for unit in comparison.units):
                    continue
                ours, other = (
                    round(fmean(values[unit] for unit in comparison.units), metric.digits)
                    for values in (scores.means(control), theirs)
                )
                if metric.sign * (ours - other) > 0:
                    both = " against ".join(f"{mean:.{metric.digits}f}" for mean in (ours, other))
                    wins.append(f"{comparison.label}, {both}")
            if wins:
                findings.append(f"The control {control} beats {rival}. {metric.label} on {'; '.join(wins)}.")
    return findings
