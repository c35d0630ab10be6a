"""report.html: one page that needs no other file and no network."""

import struct
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterable
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from timesurl import published
from timesurl.report import claims
from timesurl.report.figures.drawing import DPI, Plot, Section
from timesurl.report.methods import display
from timesurl.report.scores import STATUS_WORDS, Scores, count, unique
from timesurl.report.standings import standings
from timesurl.report.tables import companions, notes
from timesurl.results import CellResult, SuiteResults

_PIXELS_PER_INCH = 100  # on the page, so that a figure's lettering is about the size of the text


def render(
    results: SuiteResults,
    tasks: dict[str, Scores],
    sections: dict[str, Section],
    figure2: list[Plot],
    images: dict[str, bytes],
) -> str:
    """The page, given each task's scores and section, and each plot's PNG by name."""
    environment = Environment(
        loader=PackageLoader("timesurl.report", "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    done = [cell for cell in results.cells if cell.status == "done"]
    judgements = claims.judge(tasks)
    script = (files("timesurl.report") / "templates" / "page.js").read_text("utf-8")
    environment.filters["display"] = display
    return environment.get_template("report.html").render(
        results=results,
        tasks=tasks,
        sections=sections,
        figure2=figure2,
        judgements=judgements,
        tally=claims.tally(judgements),
        standings={name: found for name, scores in tasks.items() if (found := standings(scores))},
        intervals=companions.INTERVALS,
        reused=Counter(cell.origin for cell in done if cell.origin),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        images={name: _inline(png) for name, png in images.items()},
        statuses=Counter(STATUS_WORDS.get(cell.status, "done") for cell in results.cells),
        words=STATUS_WORDS,
        missing=[g for task in tasks for g in notes.unfinished(c for c in results.cells if c.task == task)],
        caveats=published.CAVEATS,
        provenance=_provenance(results),
        parameters=_distinct(
            (cell.method, ", ".join(f"{k}={v}" for k, v in cell.params.items() if k != "random_state"))
            for cell in done
        ),
        caps=_distinct(
            (cell.method, "{}: at most {:,} of {:,} steps".format(cell.dataset, *cell.steps_capped))
            for cell in done
            if cell.steps_capped
        ),
        fingerprints=_distinct((cell.dataset, cell.data_fingerprint) for cell in done),
        code_versions=_distinct((cell.method, cell.code_version) for cell in done),
    )


def _inline(png: bytes) -> dict[str, str | int]:
    [width] = struct.unpack_from(">I", png, 16)
    return {"data": b64encode(png).decode(), "width": width * _PIXELS_PER_INCH // DPI}


def _distinct(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    found = defaultdict(list)
    for name, value in unique(pairs):
        if value:
            found[name].append(value)
    return {name: "\n".join(values) for name, values in found.items()}


def _provenance(results: SuiteResults) -> dict[str, str]:
    done = [cell for cell in results.cells if cell.status == "done"]
    versions = notes.library_versions(done).items()
    facts = {
        "Scores computed with": _credited(
            done, [f"{name} {' and '.join(found)}" for name, found in versions]
        ),
        "Hardware": _credited(done, unique(cell.hardware for cell in done if cell.hardware)),
        "Results collected with": ", ".join(
            f"{name} {version}" for name, version in results.provenance.items()
        ),
        "Devices": ", ".join(unique(cell.device for cell in done if cell.device)),
        "Precision": ", ".join(unique(cell.precision for cell in done if cell.precision)),
        "Sets used to tune the defaults": ", ".join(results.tuning_sets),
    }
    if done:
        seconds = sum(cell.seconds for cell in done)
        total = f"{seconds / 3600:.1f} hours" if seconds >= 3600 else f"{seconds / 60:.1f} minutes"
        facts["Time of all runs"] = f"{total}, counting a shared pretraining once for each run that uses it"
    if peak := max((cell.peak_memory_mb for cell in done), default=0):
        facts["Largest peak memory"] = f"{peak:.0f} MB"
    return {name: value for name, value in facts.items() if value}


def _credited(done: list[CellResult], recorded: list[str]) -> str:
    unrecorded = sum(not (cell.versions or cell.hardware) for cell in done)
    return ", ".join([*recorded, f"not recorded for {count(unrecorded, 'run')}"] if unrecorded else recorded)
