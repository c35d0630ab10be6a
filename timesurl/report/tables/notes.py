"""The sentences under a table, all computed from the suite's results."""

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto

from timesurl import published
from timesurl.report.comparisons import Comparison, label, parts
from timesurl.report.effects import effect
from timesurl.report.methods import BANDS, PUBLISHED_MARK, TIMESURL, display, role
from timesurl.report.scores import STATUS_WORDS, Scores, count, listing, unique
from timesurl.report.table import CAPPED_MARK, ELSEWHERE_MARK, PRETRAINED_MARK, Note, Number, Table
from timesurl.results import CellResult

_MOST_REASONS = 8
_MOST_NAMED_SETS = 12
_BRIEF_CHARACTERS = 160


class Rank(IntEnum):
    """Which notes a table keeps where it has room for three. Those that explain a mark are among them."""

    ORACLE = auto()
    PRETRAINED = auto()
    SETTINGS = auto()
    CAPPED = auto()
    ELSEWHERE = auto()
    PROTOCOL = auto()
    DATA = auto()
    COVERAGE = auto()
    MISSING = auto()
    MIXED = auto()
    TUNING = auto()
    SEEDS = auto()
    DETAIL = auto()


def note(rank: Rank, text: str, brief: str = "") -> Note:
    """Unless it is a detail, it has a short form: the one given, or else its beginning."""
    short = textwrap.shorten(brief or text, _BRIEF_CHARACTERS, placeholder=" ...")
    return Note(text, "" if rank is Rank.DETAIL else short, rank)


def annotate(table: Table, scores: Scores) -> None:
    """Add what every table states: how its runs were made, and which are missing."""
    datasets = set(table.datasets or scores.datasets)
    cells = [cell for cell in scores.cells if cell.dataset in datasets]
    done = [cell for cell in cells if cell.status == "done"]
    if scores.options.get("validation"):
        table.title += " (validation scores)"
        text = "These are scores on validation data, for choosing settings. No test data was read."
        table.notes.append(note(Rank.PROTOCOL, text))
    if any(isinstance(entry, Number) and entry.capped for row in table.rows for entry in row):
        text = "A cap on training steps kept this run, or a run in this mean, below the published budget."
        table.notes.append(note(Rank.CAPPED, f"{CAPPED_MARK} {text}"))
    table.elsewhere = {display(cell.method) for cell in done if cell.origin}
    table.pretrained = {display(cell.method) for cell in done if role(cell.method) == "pretrained"}
    if table.pretrained:
        text = "Pretrained on large public collections, so it may have seen this data, even its test part."
        table.notes.append(note(Rank.PRETRAINED, f"{PRETRAINED_MARK} {text}"))
    table.notes += [
        *_settings(scores, cells),
        *_elsewhere(done),
        *_data(scores, datasets),
        *_missing(cells),
        *_mixed(done),
        *_seeds(done),
        *_roles(scores),
    ]


def _settings(scores: Scores, cells: list[CellResult]) -> Iterator[Note]:
    changes = defaultdict(list)
    for method in unique(cell.method for cell in cells):
        if params := scores.results.overrides.get(method):
            changes[", ".join(f"{name}={value}" for name, value in params.items())].append(display(method))
    if changes:
        stated = "; ".join(f"{', '.join(methods)} with {params}" for params, methods in changes.items())
        who = listing((method for methods in changes.values() for method in methods), 3)
        yield note(
            Rank.SETTINGS,
            f"Not the default settings, so no test of the paper's claims: this suite runs {stated}.",
            f"The suite changed the settings of {who}, so this is no test of the paper's claims.",
        )


def _elsewhere(done: list[CellResult]) -> Iterator[Note]:
    total = Counter(cell.method for cell in done)
    reused: dict[str, Counter[str]] = defaultdict(Counter)
    for cell in done:
        if cell.origin:
            reused[cell.origin][cell.method] += 1
    stated = [
        f"from {origin}: "
        + ", ".join(display(m) + f" ({n} of {total[m]} runs)" * (n < total[m]) for m, n in runs.items())
        for origin, runs in reused.items()
    ]
    if stated:
        partly = ", wholly or in part," * any(
            n < total[m] for runs in reused.values() for m, n in runs.items()
        )
        opening = f"{ELSEWHERE_MARK} Measured elsewhere{partly} and reused"
        yield note(Rank.ELSEWHERE, f"{opening} {'; '.join(stated)}.", f"{opening} from {listing(reused, 2)}.")


def _data(scores: Scores, datasets: set[str]) -> Iterator[Note]:
    for whole, (name, what) in published.EXCERPTS.items():
        if name in datasets and scores.group(name) != "own":
            yield note(
                Rank.DATA, f"{name} is {what}. It is not {whole}, and no published figure applies to it."
            )
    yield from (note(Rank.DATA, text) for name, text in scores.results.data_notes.items() if name in datasets)
    if tuned := [name for name in scores.results.tuning_sets if name in datasets and scores.as_published]:
        text = f"Test scores on {len(tuned)} of these data sets were used to tune the default settings"
        yield note(Rank.TUNING, f"{text}, so they are no independent check: {', '.join(tuned)}.", f"{text}.")


def unfinished(cells: Iterable[CellResult]) -> list[list[CellResult]]:
    """The cells without a score, grouped by status and reason. What a user can act on comes first."""
    groups = defaultdict(list)
    for cell in cells:
        if cell.status != "done":
            groups[cell.status, cell.reason].append(cell)
    order = ["unavailable", "failed", "unsupported", "pending"]
    return sorted(groups.values(), key=lambda group: order.index(group[0].status))


def _missing(cells: list[CellResult]) -> Iterator[Note]:
    groups = unfinished(cells)
    for group in groups[:_MOST_REASONS]:
        who, where = listing(display(cell.method) for cell in group), listing(cell.dataset for cell in group)
        status = STATUS_WORDS[group[0].status].capitalize()
        text = f"{status}: {who} on {where} ({count(len(group), 'run')}). {group[0].reason}"
        yield note(Rank.DETAIL, text.strip())
    if groups:
        statuses = Counter(STATUS_WORDS[cell.status] for group in groups for cell in group)
        stated = ", ".join(f"{number} {word}" for word, number in statuses.items())
        text = f"Runs without a score, of {len(cells)} planned: {stated}."
        yield note(Rank.MISSING, f"{text} report.html lists every reason.", text)


def library_versions(cells: Iterable[CellResult]) -> dict[str, list[str]]:
    """Each library's versions, among the cells that name it."""
    found = defaultdict(list)
    for library, version in unique(pair for cell in cells for pair in cell.versions.items()):
        found[library].append(version)
    return found


def _mixed(done: list[CellResult]) -> Iterator[Note]:
    """One note, if these runs were not all computed with the same versions and hardware, or may not be."""
    facts = {**library_versions(done), "hardware": unique(cell.hardware for cell in done if cell.hardware)}
    mixed = [f"{name} ({', '.join(values)})" for name, values in facts.items() if len(values) > 1]
    sentences = [f"These runs differ in {'; '.join(mixed)}."] if mixed else []
    if 0 < (unrecorded := sum(not (cell.versions or cell.hardware) for cell in done)) < len(done):
        sentences.append(f"Versions and hardware were not recorded for {unrecorded} of the {len(done)} runs.")
    if sentences:
        names = listing(name for name, values in facts.items() if len(values) > 1)
        yield note(Rank.MIXED, " ".join(sentences), names and f"These runs differ in {names}.")


def _seeds(done: list[CellResult]) -> Iterator[Note]:
    seeds = sorted({cell.seed for cell in done})
    if len(seeds) > 1:
        text = f"Means over up to {len(seeds)} seeds"
        rest = "A figure after ± is the standard deviation over seeds."
        yield note(Rank.SEEDS, f"{text} ({', '.join(map(str, seeds))}). {rest}", f"{text}.")
    elif seeds:
        yield note(Rank.SEEDS, f"One seed ({seeds[0]}), so the spread over seeds is unknown.")


def _roles(scores: Scores) -> Iterator[Note]:
    stated = [
        f"{BANDS[kind]}: {', '.join(names)}."
        for kind in ("variant", "addition", "pretrained", "control")
        if (names := [display(method) for method in scores.methods if role(method) == kind])
    ]
    if stated:
        yield note(Rank.DETAIL, f"These are not in the paper. {' '.join(stated)}")
    yield from _credits(scores, [method for method in scores.methods if role(method) == "published"])


def coverage(scores: Scores, blocks: Sequence[Comparison]) -> list[Note]:
    """Explains the entries of methods that are too incomplete for a main table."""
    if not any(why.startswith("(") for block in blocks for why in block.left_out.values()):
        return []
    text = (
        f"(n sets): the method finished n data sets, and not all of these; see {scores.task.table}-summary."
    )
    return [note(Rank.COVERAGE, text)]


def named_sets(scores: Scores, blocks: Sequence[Comparison]) -> list[Note]:
    """The data sets of each small block whose label does not name them."""
    return [
        note(Rank.DETAIL, f"{block.label}: {', '.join(block.datasets)}.")
        for block in blocks
        if scores.task.kind == "labelled" and 0 < len(block.datasets) <= _MOST_NAMED_SETS
    ]


def on_published(scores: Scores) -> list[Note]:
    """For a table that shows reported figures beside the measured ones."""
    found = list(_credits(scores, [scores.counterpart(method) for method in scores.methods]))
    if reason := published.NOT_COMPARABLE.get(scores.task.name):
        found.append(note(Rank.PROTOCOL, f"The two are not comparable. {reason}"))
    default, planned = "TS2Vec-B8" + PUBLISHED_MARK, parts(scores).get("UCR", [])
    units = scores.shared(["ts2vec", default], planned)
    if mean := scores.summary(default, units):
        text = "The reported TS2Vec figure on UCR takes the best of three batch sizes for each set."
        rest = f"With its default, TS2Vec's own paper (arXiv 2106.10466) gives {mean.text}"
        found.append(note(Rank.DATA, f"{text} {rest} on {label(scores, 'UCR', units, planned)}.", text))
    return found


def _credits(scores: Scores, columns: Sequence[str]) -> Iterator[Note]:
    cited = defaultdict(list)
    for column in unique(columns):
        if scores.shared([column], scores.units(scores.datasets)):
            name = column.removesuffix(PUBLISHED_MARK)
            cited[published.METHOD_CITATIONS.get(name, published.TASK_CITATIONS[scores.task.name])].append(
                name
            )
    if cited:
        stated = "; ".join(f"{', '.join(names)} from {work}" for work, names in cited.items())
        works = listing((work.split(" (")[0].split(" at ")[0] for work in cited), 2)
        yield note(
            Rank.DATA, f"Reported, not measured here: {stated}.", f"Reported figures are from {works}."
        )


def controls_ahead(scores: Scores, keys: Sequence[str] = ()) -> list[str]:
    """A sentence for each part in which a control beats TimesURL, TimesURL+ or the reported TimesURL."""
    rivals = [TIMESURL, "timesurl-plus"]
    if scores.task.name not in published.NOT_COMPARABLE:
        rivals.append(scores.counterpart(TIMESURL))
    findings = []
    for key, planned in parts(scores).items():
        for rival in rivals if key in keys or not keys else ():
            wins = defaultdict(list)
            for control in (method for method in scores.methods if role(method) == "control"):
                if (found := effect(scores, control, rival, planned)) and found.side() > 0:
                    wins[label(scores, key, found.units, planned)].append(
                        f"{display(control)} ({found.text})"
                    )
            for data, controls in wins.items():
                who = f"controls {listing(controls)} beat" if controls[1:] else f"control {controls[0]} beats"
                findings.append(f"On {data}, the {who} {display(rival)} in {scores.metric.label}.")
    return findings
