"""Tracking and reporting a sweep that reuses the reference run: `python -m benchmarks.tracking [DATA_SETS]`.

Three variants of TimesURL are ranked against the reference's twelve methods, on the first so many of the 41
data sets that all twelve have. The variants' records and training curves are made up, and nothing is trained
or downloaded. The time is the processor's, for the whole of a run's last step in a new process, with MLflow's
import and the creation of its database.
"""

import os
import random
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import yaml

from timesurl.bench.cells import Plan
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.plan.states import cell_states
from timesurl.bench.store import Store
from timesurl.bench.suite.settings import Settings
from timesurl.results import CellResult, SuiteResults
from timesurl.shipped import REFERENCE_RESULTS

SWEEP = {"like": "timesurl", "grid": {"mix_share": [0.1, 0.2, 0.3]}}
CURVES = ("loss", "reconstruction", "proxy_accuracy")
LAST_STEP = """
import atexit, gc, sys
gc.set_threshold(100_000)  # as the command line does
atexit.register(gc.freeze)
from pathlib import Path
from timesurl.bench.cells import Plan
from timesurl.tracking.update import update_outputs
update_outputs(Plan.read(Path(sys.argv[1])))
"""


def planned(reference: list[CellResult], n_datasets: int) -> Plan:
    methods = list(dict.fromkeys(cell.method for cell in reference))
    counts = Counter(cell.dataset for cell in reference)
    datasets = [name for name, count in counts.items() if count == len(methods)][:n_datasets]
    section = {"datasets": datasets, "methods": ["mine", *methods]}
    suite = {"reuse": ["reference"], "methods": {"mine": SWEEP}, "classification": section}
    Path("sweep.yaml").write_text(yaml.safe_dump(suite))
    plan = make_plan(Settings(suite="sweep.yaml"))
    fingerprints = {cell.dataset: cell.data_fingerprint for cell in reference}
    for key, data in plan.datasets.items():
        Store(plan.results).fingerprints.put(key, {"content": fingerprints[data.name]})
    return replace(plan, jobs={})


def make_up_the_sweep(plan: Plan) -> None:
    store, generator, states = Store(plan.results), random.Random(0), cell_states(plan)
    if any(state.status != "done" and not state.cell.method.startswith("mine") for state in states):
        raise SystemExit("the reference run does not match this code, so nothing can be reused from it")
    model = next(state.record for state in states if state.cell.method == "timesurl")
    model = {name: value for name, value in model.items() if name != "origin"}
    for state in states:
        if state.status == "pending":
            record = model | {"params": state.cell.params, "pretraining": state.key}
            curves = {name: [generator.random() for _ in range(200)] for name in CURVES}
            store.pretrainings.put(state.key, record | {"curves": curves})
            store.records.put(state.key, record | {"metrics": {"": {"accuracy": generator.random()}}})


def last_step_seconds(plan_file: Path) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-c", LAST_STEP, plan_file], check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main(n_datasets: str = "41") -> None:
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    reference = [cell for cell in SuiteResults.read(REFERENCE_RESULTS).cells if cell.task == "classification"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        plan = planned(reference, int(n_datasets))
        make_up_the_sweep(plan)
        plan.write(plan_file := Settings(suite="sweep.yaml").plan_file)
        print(f"{len(plan.cells):,} results, on {len(plan.datasets)} data sets")
        for occasion in ("into a new database", "again, with nothing new"):
            print(f"{occasion}: {last_step_seconds(plan_file):.1f} core-seconds", flush=True)
        shown = [cell.metrics for cell in SuiteResults.read(plan.folder / "results.jsonl").cells]
        if shown != [state.record["metrics"] for state in cell_states(plan)]:
            raise SystemExit("the scores that came back from MLflow differ from the records")


if __name__ == "__main__":
    main(*sys.argv[1:])
