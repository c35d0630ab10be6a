"""What each release wrote opens whole, and counts as done. Its code comes from this checkout's history."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks.common import released_code
from tests.bench.helpers import DATASETS, fits, planned
from tests.tracking.helpers import NOTE, all_runs, client, report_again
from timesurl import TimesURLPlus
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run.driver import examine
from timesurl.bench.run.invocation import Invocation
from timesurl.bench.store import Store
from timesurl.bench.suite.settings import Settings
from timesurl.results import SuiteResults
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
from timesurl.bench import fingerprints, planner, settings
{imports}
plan = planner.make_plan(settings.Settings("suite.yaml"))
plan.write(settings.Settings("suite.yaml").plan_file)
for key in plan.available:
    fingerprints.download(plan, key)
for job in plan.jobs:
    run_job(plan, job)
{last_step}
X = np.random.default_rng(0).normal(size=(5, 12, 2))
(model := TimesURLPlus(2).fit(X)).save("model.safetensors")
np.savez("vectors.npz", X=X, vectors=model.transform(X))
"""
RELEASES = {
    "bb9e0d5": {
        "imports": "from timesurl.bench.runner import run_job; from timesurl.bench import publish",
        "last_step": "publish.write_results(plan, track_first=True)",
    },
    "24dfb2e": {
        "imports": "from timesurl.bench.supervisor import run_job; from timesurl.outputs import update",
        "last_step": "update.build = lambda results, folder: None; update.update_outputs(plan)",
    },
}


def scores(results):
    return {(c.task, c.dataset, c.source, c.method): c.metrics for c in results.cells}


def annotated_runs():
    """By id, after a user has added to each."""
    for run in all_runs():
        client().set_tag(run.info.run_id, NOTE, f"{run.data.tags.get(NOTE, '')}\n\nMy note.")
        client().log_metric(run.info.run_id, "f1/macro", 0.5)
    return {run.info.run_id: run for run in all_runs()}


def assert_upgraded_in_place(earlier):
    now = {run.info.run_id: run for run in all_runs()}
    assert len(now) == 9 + 5 + 8 + 1  # results, pretrainings, summaries and the report
    for run_id, then in earlier.items():
        run = now[run_id]
        assert (run.data.tags["timesurl.format_version"], run.data.tags["superseded"]) == ("3", "false")
        assert run.info.run_name == then.info.run_name and run.data.params.items() >= then.data.params.items()
        assert run.data.tags[NOTE].endswith("My note.") and run.data.metrics["f1/macro"] == 0.5
        if run.data.tags["stage"] in ("evaluate", "pretrain"):
            usage = {name: run.data.metrics[name] for name in ("seconds", "peak_memory_mb")}
            assert run.data.metrics == then.data.metrics | usage
            assert run.data.params["method"] == run.info.run_name.split()[0] and run.inputs.dataset_inputs
    (report,) = all_runs("tags.stage = 'report'")
    assert report.data.tags[NOTE].count("Imputation, ") == 1
    assert Path(report.info.artifact_uri, "report.html").exists()


@pytest.mark.parametrize("commit", RELEASES)
def test_a_run_of_a_release_is_kept_whole(commit, lab, empty_database, monkeypatch):
    monkeypatch.setattr("benchmarks.common.RELEASE", commit)
    shutil.copy(empty_database, "mlflow.db")
    Path("suite.yaml").write_text(SUITE)
    try:
        with released_code() as release:
            environment = os.environ | {"PYTHONPATH": str(release)}
            script = RELEASED_RUN.format(**RELEASES[commit])
            done = subprocess.run([sys.executable, "-P", "-c", script], env=environment)
    except (subprocess.CalledProcessError, FileNotFoundError):
        pytest.skip("needs git, and the project's history")
    assert done.returncode == 0
    before, runs, fitted = SuiteResults.read(Path("results/suite/results.jsonl")), annotated_runs(), fits()
    assert len(before.cells) == 9 and all(cell.metrics for cell in before.cells)

    assert "9 cells, 0 to run" in examine(Settings("suite.yaml"), Invocation())[0]
    plan = planned()
    pretrainings = [state.record["pretraining"] for state in cell_states(plan)]
    assert all(map(Store(plan.results).has_checkpoint, filter(None, pretrainings)))
    Path("colleague").mkdir()
    Path("colleague/results.jsonl").write_bytes(Path("results/suite/results.jsonl").read_bytes())
    assert scores(SuiteResults.read(report_again().folder / "results.jsonl")) == scores(before)
    assert fits() == fitted
    assert_upgraded_in_place(runs)

    saved = np.load("vectors.npz")
    np.testing.assert_array_equal(
        TimesURLPlus.load("model.safetensors").transform(saved["X"]), saved["vectors"]
    )

    Path("suite.yaml").write_text(f"{SUITE}reuse: [colleague/results.jsonl]")
    reused = SuiteResults.read(write_results(planned(results="fresh"), track_first=True))
    assert scores(reused) == scores(before) and {cell.origin for cell in reused.cells} == {
        "colleague/results.jsonl"
    }
