"""What the release wrote opens whole, and counts as done. Its code is taken from this checkout's history."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import released_code
from tests.bench.helpers import DATASETS, fits, planned
from timesurl import TimesURLPlus
from timesurl.bench.driver import examine
from timesurl.bench.invocation import Invocation
from timesurl.bench.progress import cell_states
from timesurl.bench.settings import Settings
from timesurl.bench.store import Store
from timesurl.results import SuiteResults
from timesurl.tracking import runs as tracking
from timesurl.tracking.publish import write_results

SUITE = f"""
methods:
  toy: {{class: toys.Toy}}
  timesurl: {{params: {{n_steps: 2}}}}
  ts2vec: {{params: {{n_steps: 2}}}}
datasets: {DATASETS}
classification: {{datasets: [a], methods: [toy, timesurl, ts2vec]}}
transfer: {{sources: [a], targets: [b], methods: [toy]}}
forecasting: {{datasets: [Daphnet], methods: [timesurl, linear, last-value], horizons: [4, 8]}}
imputation: {{datasets: [Daphnet], methods: [interpolation]}}
"""
RELEASED_RUN = """
import numpy as np
from timesurl import TimesURLPlus
from timesurl.bench import fingerprints, planner, publish, runner, settings
plan = planner.make_plan(settings.Settings("suite.yaml"))
plan.write(settings.Settings("suite.yaml").plan_file)
for key in plan.available:
    fingerprints.download(plan, key)
for job in plan.jobs:
    runner.run_job(plan, job)
publish.write_results(plan, track_first=True)
X = np.random.default_rng(0).normal(size=(5, 12, 2))
(model := TimesURLPlus(2).fit(X)).save("model.safetensors")
np.savez("vectors.npz", X=X, vectors=model.transform(X))
"""


def scores(results):
    return {(c.task, c.dataset, c.source, c.method): c.metrics for c in results.cells}


def result_runs():
    with tracking.connection() as client:
        runs = client.search_runs([client.get_experiment_by_name("suite").experiment_id])
    return {run.info.run_id for run in runs if run.data.tags.get("stage") in ("evaluate", "pretrain")}


def test_a_run_of_the_release_is_kept_whole(lab, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{lab}/mlflow.db")
    Path("suite.yaml").write_text(SUITE)
    try:
        with released_code() as release:
            environment = os.environ | {"PYTHONPATH": str(release)}
            done = subprocess.run([sys.executable, "-P", "-c", RELEASED_RUN], env=environment)
    except (subprocess.CalledProcessError, FileNotFoundError):
        pytest.skip("needs git, and the project's history")
    assert done.returncode == 0
    before, runs, fitted = SuiteResults.read(Path("results/suite/results.jsonl")), result_runs(), fits()
    assert len(before.cells) == 9 and all(cell.metrics for cell in before.cells)

    assert "9 cells, 0 to run" in examine(Settings("suite.yaml"), Invocation())[0]
    plan = planned()
    pretrainings = [state.record["pretraining"] for state in cell_states(plan)]
    assert all(map(Store(plan.results).has_checkpoint, filter(None, pretrainings)))
    Path("colleague").mkdir()
    Path("colleague/results.jsonl").write_bytes(Path("results/suite/results.jsonl").read_bytes())
    assert scores(SuiteResults.read(write_results(plan, track_first=True))) == scores(before)
    assert result_runs() == runs and fits() == fitted

    saved = np.load("vectors.npz")
    np.testing.assert_array_equal(
        TimesURLPlus.load("model.safetensors").transform(saved["X"]), saved["vectors"]
    )

    Path("suite.yaml").write_text(f"{SUITE}reuse: [colleague/results.jsonl]")
    reused = SuiteResults.read(write_results(planned(results="fresh"), track_first=True))
    assert scores(reused) == scores(before) and {cell.origin for cell in reused.cells} == {
        "colleague/results.jsonl"
    }
