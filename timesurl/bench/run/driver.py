"""What the Snakefile does before any job starts: plan, check, lock, and match the markers to the store.

Snakemake decides by files. The store knows better, so a plan has jobs only for what the store lacks, and
stale markers are removed. A dry run keeps its markers in a temporary folder, and changes nothing else.
"""

import atexit
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

from timesurl.bench.cells import Plan
from timesurl.bench.keys.fingerprints import current_fingerprints
from timesurl.bench.plan.bundles import method_seconds
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.plan.states import CellState, cell_states
from timesurl.bench.run.check import Finding, findings
from timesurl.bench.run.disk import remove_abandoned, watch_space
from timesurl.bench.run.invocation import Invocation
from timesurl.bench.run.lock import lock_results
from timesurl.bench.run.tracked import is_tracked, tracked_state
from timesurl.bench.slurm.cluster import Cluster
from timesurl.bench.store import Store
from timesurl.bench.suite.settings import Settings, check_owner
from timesurl.errors import TimesURLError

PUBLISHED = ("report.html", "metrics.csv", "results.jsonl")  # the files that the marker `reported` stands for


def prepare(settings: Settings, invocation: Invocation) -> tuple[Plan, Path]:
    """The plan, with jobs for the selected cells that are not finished, and the folder of its markers."""
    cluster, work = Cluster(settings, invocation.on_slurm, invocation.overrides), settings.plan_file.parent
    plan, states = _survey(settings, cluster, writing=not invocation.only_looking)
    if invocation.reporting:
        return plan, work
    found = findings(plan, cluster) if invocation.on_slurm and settings.checks_first else []
    print(_summary(plan, states, found, by_method=invocation.only_looking), file=sys.stderr)
    if refusal := _refusal(found):
        if not invocation.only_looking:
            raise TimesURLError(f"{refusal}\nTo run without this check, add check=false to --config.")
        print(f"warning: {refusal}", file=sys.stderr)
    if invocation.only_looking:
        work = Path(tempfile.mkdtemp())
        atexit.register(shutil.rmtree, work, ignore_errors=True)
    else:
        remove_abandoned(Store(plan.results).root, plan.folder)
        plan.write(settings.plan_file)
    _match_markers(plan, states, work)
    if (work / "reported").exists():  # Snakemake will compute nothing, and may call no `onsuccess`
        atexit.register(closing_words, plan.folder)
    return plan, work


def examine(settings: Settings, invocation: Invocation) -> tuple[str, str]:
    """The run's summary, and what would stop it, if anything."""
    cluster = Cluster(settings, invocation.on_slurm, invocation.overrides)
    plan, states = _survey(settings, cluster, writing=False)
    found = findings(plan, cluster)
    return _summary(plan, states, found, by_method=True), _refusal(found)


def _survey(settings: Settings, cluster: Cluster, writing: bool) -> tuple[Plan, list[CellState]]:
    states: list[CellState] = []

    def unfinished(plan: Plan, selected: list[int]) -> list[int]:
        # Only now that the suite is known to be sound may anything be written.
        check_owner(settings)
        if writing:
            watch_space(Path(plan.results), Path.cwd())
            lock_results(plan.results)
        needed = {key for index in selected for key in (plan.cells[index].data, plan.cells[index].source)}
        states.extend(cell_states(plan, current_fingerprints(plan, needed, store=writing)))
        return [index for index in selected if not states[index].finished]

    return make_plan(settings, cluster, unfinished), states


@cache
def closing_words(folder: Path) -> None:
    """Print the headline scores and the report's path, once."""
    headline = folder / "summary.txt"
    scores = headline.read_text(encoding="utf-8") if headline.exists() else ""
    print(f"\n{scores}The report is {folder / 'report.html'}", file=sys.stderr)


def _refusal(found: list[Finding]) -> str:
    certain = [finding.text for finding in found if finding.certain]
    return "\n- ".join(["this would stop the run:", *certain]) if certain else ""


def _summary(plan: Plan, states: list[CellState], found: list[Finding], by_method: bool) -> str:
    jobs, hours = plan.jobs.values(), sum(job.seconds for job in plan.jobs.values()) / 3600
    left = [states[index] for index in {index for job in jobs for index in job.cells}]
    lines = [f"Suite {plan.name}: {len(states):,} cells, {len(left):,} to run in {len(jobs):,} jobs."]
    lines.append(f"Estimated time: {_hours(hours)} hours of one CPU core.")
    if by_method:
        shares = sorted(method_seconds(jobs).items(), key=lambda share: -share[1])
        lines += [f"{_hours(seconds / 3600):>10}  {method}" for method, seconds in shares]
    if jobs:
        minutes, memory = max(job.minutes for job in jobs), max(job.memory_mb for job in jobs)
        lines.append(
            f"On a cluster, no job asks for more than {_hours(minutes / 60)} hours or {memory / 1000:.1f} GB "
            "at its first attempt."
        )
    if capped := sum(bool(state.cell.steps_capped) for state in left):
        lines.append(f"{capped:,} cells train for fewer steps than their published budget.")
    if reused := sum("origin" in state.record for state in states):
        lines.append(f"{reused:,} cells are taken from other runs.")
    lines += dict.fromkeys(state.record["reason"] for state in states if state.status == "unavailable")
    warnings = [f"warning: {finding.text}" for finding in found if not finding.certain]
    return "\n".join([*lines, *plan.notes, *warnings])


def _hours(hours: float) -> str:
    return f"{hours:,.{1 if hours >= 1 or not hours else 2 if hours >= 0.1 else 4}f}"


def _match_markers(plan: Plan, states: list[CellState], work: Path) -> None:
    for marker in work.glob("*.done"):
        marker.unlink()
    real, state = plan.folder / "work" / "reported", tracked_state(plan, states)
    valid = not plan.jobs and real.exists() and real.read_text() == state and is_tracked(plan, state)
    if not (valid and all((plan.folder / file).exists() for file in PUBLISHED)):
        (work / "reported").unlink(missing_ok=True)
    elif work != real.parent:
        shutil.copy2(real, work / "reported")
        (work / "shown").symlink_to(real.parent / "shown")
