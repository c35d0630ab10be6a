"""The paper's claims, each with a verdict that follows from the suite's records."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from timesurl import published
from timesurl.report.comparisons import label, parts
from timesurl.report.effects import Effect, effect
from timesurl.report.methods import PUBLISHED_MARK, TIMESURL, built_in, display, removed_part
from timesurl.report.scores import Scores, Unit, datasets_of, listing
from timesurl.report.table import Number

VERDICTS = SUPPORTED, CONTRADICTED, INCONCLUSIVE, NOT_RUN = (
    "supported",
    "contradicted",
    "inconclusive",
    "not run",
)
REPORTED = display(TIMESURL) + PUBLISHED_MARK
# The paper gives no tolerances. The second is the larger loss that it calls competitive, rounded up.
_REPRODUCED_WITHIN, _COMPETITIVE_WITHIN = 0.01, 0.05
_SOURCES = ("CBF", "CinCECGTorso")


@dataclass(frozen=True)
class Claim:
    """That TimesURL is better than each of the rivals, or at most `margin` worse."""

    task: str
    key: str  # the archive, data set or source of transfer
    text: str
    rivals: tuple[str, ...]
    margin: float = 0.0


@dataclass(frozen=True)
class Judgement:
    claim: Claim
    verdict: str
    reason: str = ""
    effect: Effect | None = None  # TimesURL minus the rival that decides
    rival: str = ""
    data: str = ""  # what that effect covers
    partial: bool = False  # whether the verdict rests on less than the paper's data
    tuned: int = 0  # how many of those data sets were used to tune the defaults
    reported: Number | None = None  # the same effect in the paper
    table: str = ""  # the name of the table that shows the scores


def _claims() -> Iterator[Claim]:
    def baselines(task: str) -> tuple[str, ...]:
        return tuple(m for m in map(built_in, published.papers_methods(task)) if m != TIMESURL)

    for archive in ("UEA", "UCR"):
        text = f"TimesURL is more accurate on {archive} than every baseline."
        yield Claim("classification", archive, text, baselines("classification"))
    for archive in ("UEA", "UCR"):
        text = f"It reaches its reported accuracy on {archive}, within {_REPRODUCED_WITHIN}."
        yield Claim("classification", archive, text, (REPORTED,), _REPRODUCED_WITHIN)
    for task in ("imputation", "forecasting"):
        yield Claim(task, "ETT", f"It has the lowest {task} error on ETT.", baselines(task))
    for name in ("Yahoo", "KPI"):
        yield Claim("anomaly", name, f"It has the highest F1 for anomalies in {name}.", baselines("anomaly"))
    for variant in published.ABLATION_MEANS:
        if variant != TIMESURL:
            yield Claim(
                "ablation", "UEA", f"It is less accurate without {removed_part(variant)}.", (variant,)
            )
    for source in _SOURCES:
        text = f"Transfer from {source} costs at most {_COMPETITIVE_WITHIN} of accuracy."
        yield Claim("transfer", source, text, (TIMESURL,), _COMPETITIVE_WITHIN)


def judge(tasks: Mapping[str, Scores]) -> list[Judgement]:
    return [
        _judge(claim, tasks[claim.task])
        if claim.task in tasks
        else Judgement(claim, NOT_RUN, f"The suite has no {claim.task} section.")
        for claim in _claims()
    ]


def tally(judgements: list[Judgement]) -> str:
    """How many claims have each verdict, unless none was run."""
    found = Counter(judgement.verdict for judgement in judgements)
    counts = ", ".join(f"{found[verdict]} {verdict}" for verdict in VERDICTS if found[verdict])
    partial = any(judgement.partial for judgement in judgements)
    return "" if set(found) == {NOT_RUN} else counts + " (on part of the paper's data)" * partial


def _scope(claim: Claim, scores: Scores) -> list[Unit]:
    """The units of the paper that the claim is about, if the suite has any of them."""
    if scores.task.kind == "labelled" and not scores.task.has_sources:
        return parts(scores).get(claim.key, [])
    units = [
        (dataset, setting)
        for dataset, setting in published.figures(claim.task)[display(TIMESURL), scores.metric.name]
        if (setting == claim.key != dataset if scores.task.has_sources else dataset.startswith(claim.key))
        and "own" not in map(scores.results.groups.get, (dataset, setting))
    ]
    excerpt, _ = published.EXCERPTS.get(claim.key, ("", ""))
    if scores.group(excerpt) != "own" and not scores.shared([TIMESURL], units):
        return [(excerpt, "")]
    return units if set(datasets_of(units)) & set(scores.datasets) else []


def _judge(claim: Claim, scores: Scores) -> Judgement:
    unjudged = Judgement(claim, NOT_RUN, table=scores.task.table)
    if not scores.as_published:
        kind = "on validation data" if scores.options.get("validation") else "multivariate"
        return replace(unjudged, reason=f"These scores are {kind}, and the paper's are not.")
    if not (units := _scope(claim, scores)):
        return replace(unjudged, reason="The suite has none of the paper's data for this claim.")

    partner = _partner(scores)
    effects = {r: found for r in claim.rivals if (found := effect(scores, TIMESURL, r, units, partner))}
    if not effects:
        absent = claim.rivals if scores.shared([TIMESURL], units) else (TIMESURL,)
        states = dict.fromkeys(scores.why_missing(method, map(partner, units)) for method in absent)
        who = listing((_name(m, scores) if absent is claim.rivals else display(m) for m in absent), 3)
        return replace(unjudged, reason=f"No scores of {who} ({', '.join(states)}).")

    verdict, rival, reasons = _weigh(claim, effects, scores)
    shown = effects[rival]
    narrowest = min(effects, key=lambda r: len(effects[r].units)) if verdict == SUPPORTED else rival
    if len(covered := effects[narrowest].units) < len(shown.units):
        reasons.append(f"{display(narrowest)} has only {label(scores, claim.key, covered, units)}.")
    if verdict == SUPPORTED and (capped := [r for r, found in effects.items() if found.capped]):
        reasons.append(f"A cap on training steps affects the comparison with {_names(capped)}.")
    if claim.task in published.NOT_COMPARABLE:
        reasons.append("The protocol is this project's own.")
    datasets = datasets_of(shown.units)
    if altered := [name for name in datasets if name in scores.results.data_notes]:
        reasons.append(f"See the table's note on {listing(altered, 3)}.")
    excerpt = "".join(f" ({what})" for name, what in published.EXCERPTS.values() if name in datasets)
    return Judgement(
        claim,
        verdict,
        " ".join(reasons),
        shown,
        _name(rival, scores),
        label(scores, claim.key, shown.units, units) + excerpt,
        partial=bool(excerpt) or len(covered) < published.ARCHIVE_SIZES.get(claim.key, len(units)),
        tuned=len(set(datasets) & set(scores.results.tuning_sets)),
        reported=_reported(scores, rival, shown.units),
        table=scores.task.table + "-published" * (rival == REPORTED),
    )


def _reported(scores: Scores, rival: str, units: list[Unit]) -> Number | None:
    means = published.ABLATION_MEANS
    if rival != TIMESURL and rival in means:
        return Number(means[TIMESURL]).minus(Number(means[rival]))
    papers = effect(scores, REPORTED, display(rival) + PUBLISHED_MARK, units, _partner(scores))
    comparable = scores.task.name not in published.NOT_COMPARABLE
    return papers.number if papers and papers.units == units and comparable else None


def _partner(scores: Scores) -> Callable[[Unit], Unit]:
    """A transferred encoder's rival is the one that was pretrained on the target."""
    return lambda unit: (unit[0], unit[0]) if scores.task.has_sources else unit


def _names(methods: Iterable[str]) -> str:
    return listing(map(display, methods), 3)


def _name(rival: str, scores: Scores) -> str:
    return "no transfer" if scores.task.has_sources else display(rival)


def _weigh(claim: Claim, effects: dict[str, Effect], scores: Scores) -> tuple[str, str, list[str]]:
    """The verdict, the rival that decides it, and what that rival's interval does not show.

    Support needs every interval, so it takes no correction. One of several is enough to contradict, so that
    one is corrected for their number.
    """

    def closest(rivals: list[str]) -> str:
        return min(rivals, key=lambda rival: effects[rival].gain)

    changed = [
        method for method in dict.fromkeys([TIMESURL, *effects]) if scores.results.overrides.get(method)
    ]
    fair = [] if TIMESURL in changed else [rival for rival in effects if rival not in changed]
    if ahead := [rival for rival in fair if effects[rival].side(claim.margin, len(fair)) < 0]:
        return CONTRADICTED, closest(ahead), [f"It loses to {_names(ahead)}."] * (len(claim.rivals) > 1)
    beaten = [rival for rival in fair if effects[rival].side(claim.margin) > 0]
    if len(beaten) == len(claim.rivals):
        return SUPPORTED, closest(beaten), [f"It beats all {len(beaten)}."] * (len(beaten) > 1)

    unbeaten = [rival for rival in effects if rival not in beaten] or beaten
    half = max(len(effects[rival].units) for rival in unbeaten) / 2
    few = [rival for rival in effects if len(effects[rival].units) < half]
    rival = closest([rival for rival in unbeaten if rival not in few])
    reasons = [f"It beats {_names(beaten)}."] if beaten else []
    if changed:
        reasons.append(
            f"The suite changed the settings of {_names(changed)}, so this is no test of the claim."
        )
    elif effects[rival].half is None:
        reasons.append("An interval needs more data sets, or more seeds of one set.")
    elif effects[rival].side(claim.margin) < 0:
        reasons.append(f"This loss may be chance among {len(fair)} comparisons.")
    elif claim.margin and effects[rival].side() < 0:
        reasons.append(f"It is lower, but perhaps by less than {claim.margin}.")
    if absent := [rival for rival in claim.rivals if rival not in effects]:
        reasons.append(f"No scores of {_names(absent)}.")
    if few:
        reasons.append(f"Few scores of {_names(few)}.")
    return INCONCLUSIVE, rival, reasons
