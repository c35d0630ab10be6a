"""The paper's claims, each with a verdict that follows from the suite's records."""

from collections import Counter
from collections.abc import Iterator, Mapping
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
    return "" if set(found) == {NOT_RUN} else ", ".join(f"{found[v]} {v}" for v in VERDICTS if found[v])


def _scope(claim: Claim, scores: Scores) -> list[Unit]:
    """The units of the paper that the claim is about, if the suite has any of them."""
    if scores.task.kind == "labelled" and not scores.task.has_sources:
        return parts(scores).get(claim.key, [])
    units = [
        (dataset, setting)
        for dataset, setting in published.figures(claim.task)[display(TIMESURL), scores.metric.name]
        if (setting == claim.key != dataset if scores.task.has_sources else dataset.startswith(claim.key))
        and scores.results.groups.get(dataset) != "own"
    ]
    excerpt, _ = published.EXCERPTS.get(claim.key, ("", ""))
    if scores.group(excerpt) != "own" and not scores.shared([TIMESURL], units):
        return [(excerpt, "")]
    return units if set(datasets_of(units)) & set(scores.datasets) else []


def _judge(claim: Claim, scores: Scores) -> Judgement:
    table = scores.task.table + "-published" * (claim.rivals == (REPORTED,))
    unjudged = Judgement(claim, NOT_RUN, table=scores.task.table)
    if not scores.as_published:
        kind = "on validation data" if scores.options.get("validation") else "multivariate"
        return replace(unjudged, reason=f"These scores are {kind}, and the paper's are not.")
    if not (units := _scope(claim, scores)):
        return replace(unjudged, reason="The suite has none of the paper's data for this claim.")

    def partner(unit: Unit) -> Unit:
        return (unit[0], unit[0]) if scores.task.has_sources else unit

    effects = {r: found for r in claim.rivals if (found := effect(scores, TIMESURL, r, units, partner))}
    if not effects:
        absent = claim.rivals if scores.shared([TIMESURL], units) else (TIMESURL,)
        states = dict.fromkeys(scores.why_missing(method, map(partner, units)) for method in absent)
        who = listing((_name(m, scores) if absent is claim.rivals else display(m) for m in absent), 3)
        return replace(unjudged, reason=f"No scores of {who} ({', '.join(states)}).")

    verdict, rival, reason = _weigh(claim, effects, scores)
    shown = effects[rival]
    data = label(scores, claim.key, shown.units, units)
    data += "".join(f" ({what})" for name, what in published.EXCERPTS.values() if name == data)
    tuned = len(set(datasets_of(shown.units)) & set(scores.results.tuning_sets))
    if capped := [r for r, found in effects.items() if found.capped and verdict == SUPPORTED]:
        reason += f" A cap on training steps affects the comparison with {listing(map(display, capped), 3)}."
    if claim.task in published.NOT_COMPARABLE:
        reason += " The protocol is this project's own."
        reported = None
    elif rival in published.ABLATION_MEANS.keys() - {TIMESURL}:
        reported = Number(published.ABLATION_MEANS[TIMESURL]).minus(Number(published.ABLATION_MEANS[rival]))
    else:
        papers = effect(scores, REPORTED, display(rival) + PUBLISHED_MARK, shown.units, partner)
        reported = papers.number if papers and papers.units == shown.units else None
    return Judgement(
        claim, verdict, reason.strip(), shown, _name(rival, scores), data, tuned, reported, table
    )


def _name(rival: str, scores: Scores) -> str:
    return "no transfer" if scores.task.has_sources else display(rival)


def _weigh(claim: Claim, effects: dict[str, Effect], scores: Scores) -> tuple[str, str, str]:
    """The verdict, the rival that decides it, and the reason where the interval does not show it.

    Support needs every interval, so it takes no correction. One of several is enough to contradict, so that
    one is corrected for their number.
    """

    def names(methods: list[str]) -> str:
        return listing(map(display, methods), 3)

    def closest(rivals: list[str], coverage: int = -1) -> str:
        return min(rivals, key=lambda r: (coverage * len(effects[r].units), effects[r].gain))

    changed = [
        method for method in dict.fromkeys([TIMESURL, *effects]) if scores.results.overrides.get(method)
    ]
    fair = [] if TIMESURL in changed else [rival for rival in effects if rival not in changed]
    if ahead := [rival for rival in fair if effects[rival].side(claim.margin, len(fair)) < 0]:
        return CONTRADICTED, closest(ahead), f"It loses to {names(ahead)}." * (len(claim.rivals) > 1)
    beaten = [rival for rival in fair if effects[rival].side(claim.margin) > 0]
    if len(beaten) == len(claim.rivals):
        return SUPPORTED, closest(beaten, coverage=1), f"It beats all {len(beaten)}." * (len(beaten) > 1)

    rival = closest([rival for rival in effects if rival not in beaten] or beaten)
    reasons = [f"It beats {names(beaten)}."] if beaten else []
    if changed:
        reasons.append(
            f"The suite changed the settings of {names(changed)}, so this is no test of the claim."
        )
    elif effects[rival].half is None:
        reasons.append("An interval needs more data sets or seeds.")
    elif effects[rival].side(claim.margin) < 0:
        reasons.append(f"This loss may be chance among {len(fair)} comparisons.")
    elif claim.margin and effects[rival].side() < 0:
        reasons.append(f"It is lower, but perhaps by less than {claim.margin}.")
    if absent := [rival for rival in claim.rivals if rival not in effects]:
        reasons.append(f"No scores of {names(absent)}.")
    if few := [r for r in effects if len(effects[r].units) < len(effects[rival].units) / 2]:
        reasons.append(f"Few scores of {names(few)}.")
    return INCONCLUSIVE, rival, " ".join(reasons)
