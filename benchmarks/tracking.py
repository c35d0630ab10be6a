"""Tracking and reporting a week-long run's records: `python -m benchmarks.tracking [RECORDS]`.

It fills a temporary store with random accuracies of ten methods on the 158 classification sets, and gives
each stage's CPU time as a multiple of the time that writing those records took. A sample of the records is
also tracked through MLflow's client alone, as it is for a server.
"""

import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from benchmarks.common import cpu_seconds
from timesurl.bench.plan import Plan
from timesurl.bench.planner import make_plan
from timesurl.bench.settings import Settings
from timesurl.bench.store import Store
from timesurl.report.build import build
from timesurl.results import SuiteResults
from timesurl.tracking import runs as tracking
from timesurl.tracking import writer as run_writers
from timesurl.tracking.overview import log_overview
from timesurl.tracking.publish import track_suite, write_results

METHODS = "timesurl, timesurl-plus, ts2vec, infots, tloss, tnc, tstcc, tst, untrained, minirocket"
SAMPLE = 500


def planned(n_records: int) -> Plan:
    Path("many.yaml").write_text(
        f"seeds: {list(range(n_records // 1580 + 1))}\n"
        f"classification: {{datasets: [UCR, UEA], methods: [{METHODS}]}}"
    )
    plan = make_plan(Settings(suite="many.yaml"))
    return replace(plan, cells=sorted(plan.cells, key=lambda cell: cell.seed)[:n_records], jobs={})


def fill(plan: Plan) -> list[float]:
    store, generator = Store(plan.results), random.Random(0)
    for key in plan.datasets:
        store.fingerprints.put(key, {"content": key})
    accuracies, fingerprints = [generator.random() for _ in plan.cells], {key: key for key in plan.datasets}
    common = {"status": "done", "reason": "", "pretraining": "", "example": {}, "device": "cpu"}
    usage = {"seconds": 1.0, "cpu_seconds": 1.0, "peak_memory_mb": 500, "precision": "float32"}
    origin = {"code_version": "0", "data_fingerprint": "0", "all_params": dict.fromkeys("abcdefghijkl", "0")}
    for cell, accuracy in zip(plan.cells, accuracies, strict=True):
        metrics = {"metrics": {"": {"accuracy": accuracy}}}
        store.records.put(plan.record_keys(cell, fingerprints)[0], common | usage | origin | metrics)
    return accuracies


def summarise(plan: Plan, results: SuiteResults) -> None:
    with tracking.connection() as client:
        log_overview(client, plan, results)


def client_seconds(plan: Plan) -> float:
    """For all the records, scaled up from a sample."""
    sample = replace(plan, name="sample", cells=plan.cells[:SAMPLE])
    with patch.object(run_writers, "_has_known_columns", return_value=False):
        return cpu_seconds(track_suite, sample) * len(plan.cells) / len(sample.cells)


def main(n_records: str = "15000") -> None:
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        plan, began = planned(int(n_records)), time.process_time()
        accuracies, writing = fill(plan), time.process_time() - began
        path = plan.folder / "results.jsonl"
        stages: dict[str, Callable[[], object]] = {
            "tracking": lambda: track_suite(plan),
            "tracking again": lambda: track_suite(plan),
            "aggregating": lambda: write_results(plan),
            "the report": lambda: build(SuiteResults.read(path), plan.folder),
            "the summary runs": lambda: summarise(plan, SuiteResults.read(path)),
        }
        spent = {}
        for name, stage in stages.items():
            spent[name] = seconds = cpu_seconds(stage)
            print(f"{name}: {seconds:.1f} core-seconds, {seconds / writing:.1f} times writing", flush=True)
        plain = client_seconds(plan)
        print(f"through the client: {plain:.0f} core-seconds, {plain / spent['tracking']:.0f} times tracking")
        found = [cell.metrics[""]["accuracy"] for cell in SuiteResults.read(path).cells]
        if found != accuracies:
            raise SystemExit("the scores that came back from MLflow differ from the records")
        print(f"all {len(found):,} scores came back from MLflow")


if __name__ == "__main__":
    main(*sys.argv[1:])
