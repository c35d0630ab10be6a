"""What MLflow shows after a run: the cells' runs, the summaries, the report and the first page."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from benchmarks.common import released_code
from tests.bench.helpers import DATASETS, TIMESURL, call, compute, planned, write_suite
from timesurl.bench.progress import cell_states
from timesurl.bench.store import Store
from timesurl.report.summary import summaries
from timesurl.results import SuiteResults
from timesurl.tracking import runs as tracking
from timesurl.tracking.update import update_outputs

SWEEP = f"""
methods:
  toy: {{class: toys.Toy, params: {{script: "time.sleep(0.02)"}}, grid: {{width: [1, 6]}}}}
datasets: {DATASETS}
classification: {{datasets: [a, b], methods: [toy]}}
"""


@pytest.fixture(autouse=True)
def sweep(lab, empty_database, monkeypatch):
    # MLflow caches connections by address, and the default address is relative.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{shutil.copy(empty_database, lab / 'mlflow.db')}")
    Path("suite.yaml").write_text(SWEEP)


def runs(stage):
    with tracking.connection() as client:
        return {run.info.run_name: run for run in tracking.tracked_runs(client, "suite", stage)}


def ids(*stages):
    return {run.info.run_id for stage in stages for run in runs(stage).values()}


def assert_describes(run, state):
    cell, store = state.cell, Store("results")
    axes = {"task": "classification", "method": cell.method, "dataset": state.dataset, "seed": "0"}
    assert (
        run.data.params.items() >= (axes | {name: str(value) for name, value in cell.params.items()}).items()
    )
    assert [one.dataset.name for one in run.inputs.dataset_inputs] == [state.dataset]
    assert run.info.end_time - run.info.start_time == round(1000 * run.data.metrics["seconds"])
    assert run.data.tags["checkpoint"] == str(store.checkpoint(state.record["pretraining"]))


def assert_all_described(plan):
    results, pretrainings = runs("evaluate"), runs("pretrain")
    for state in cell_states(plan):
        result = results[f"{state.cell.method} classification {state.dataset} seed 0"]
        assert_describes(result, state)
        assert_describes(pretrainings[f"{state.cell.method} pretraining {state.dataset} seed 0"], state)
        assert result.data.tags["record"] == str(Store("results").records.path(state.key))


def test_runs_describe_their_cells_and_summaries_agree_with_the_tables():
    update_outputs(plan := compute()[0])
    assert_all_described(plan)
    results, found = SuiteResults.read(plan.folder / "results.jsonl"), runs("summary")
    assert len(found) == 2
    for summary in summaries(results):
        run = found[f"{summary.method} classification summary"]
        scores = [cell.metrics[""]["accuracy"] for cell in results.cells if cell.method == summary.method]
        assert run.data.metrics["mean_accuracy"] == pytest.approx(sum(scores) / 2)
        assert run.data.metrics["mean_rank"] == summary.rank
        assert summary.method == f"toy[width={run.data.params['width']}]" == run.data.params["method"]


def test_the_overview_follows_the_suite_and_is_never_doubled():
    update_outputs(plan := compute()[0])
    first = ids("summary", "report")
    update_outputs(plan)
    assert ids("summary", "report") == first
    shutil.rmtree("mlartifacts")
    update_outputs(plan)
    assert Path(runs("report")["suite report"].info.artifact_uri, "report.html").exists()
    Path("suite.yaml").write_text(SWEEP.replace("[1, 6]", "[6]"))
    update_outputs(planned())
    assert list(runs("summary")) == ["toy[width=6] classification summary"] and len(runs("evaluate")) == 4
    (folder,) = Path("mlartifacts").iterdir()
    for name in ("report.html", "results.jsonl", "tables/table1.csv"):
        assert (folder / name).read_bytes() == (plan.folder / name).read_bytes()


def test_reused_cells_say_where_they_came_from_and_may_be_dropped():
    update_outputs(compute(results="theirs")[0])
    Path("suite.yaml").write_text(f"{SWEEP}reuse: [theirs/suite/results.jsonl]")
    update_outputs(plan := planned())
    with tracking.connection() as client:
        tags = [run.data.tags for run in tracking.own_runs(client, plan) if "method" in run.data.tags]
    assert [(one["origin"], "checkpoint" in one) for one in tags] == [("suite/results.jsonl", False)] * 6
    assert {cell.origin for cell in SuiteResults.read(plan.folder / "results.jsonl").cells} == {
        "suite/results.jsonl"
    }
    Path("suite.yaml").write_text(SWEEP)
    update_outputs(planned())
    assert {cell.status for cell in SuiteResults.read(plan.folder / "results.jsonl").cells} == {"pending"}


def test_a_suite_continues_its_own_outputs_without_their_store():
    update_outputs(plan := compute()[0])
    before = SuiteResults.read(plan.folder / "results.jsonl").cells
    shutil.rmtree("results/store")
    Path("suite.yaml").write_text(f"{SWEEP}reuse: [results/suite/results.jsonl]")
    update_outputs(plan := planned())
    assert len(plan.reused) == 4 and SuiteResults.read(plan.folder / "results.jsonl").cells == before
    assert not any("origin" in record for record in plan.reused.values())


RELEASED_RUN = """
from timesurl.bench import fingerprints, planner, publish, runner, settings
plan = planner.make_plan(settings.Settings("suite.yaml"))
for key in plan.available:
    fingerprints.download(plan, key)
for job in plan.jobs:
    runner.run_job(plan, job)
publish.write_results(plan, track_first=True)
"""


def test_the_releases_runs_are_upgraded_in_place():
    write_suite({"x": {"script": "time.sleep(0.02)"}, "dropped": {"width": 2}})
    try:
        with released_code() as release:
            call(sys.executable, "-P", "-c", RELEASED_RUN, PYTHONPATH=str(release))
    except (subprocess.CalledProcessError, FileNotFoundError):
        pytest.skip("needs git, and the project's history")
    before, earlier = ids("evaluate", "pretrain"), runs("evaluate")
    write_suite({"x": {"script": "time.sleep(0.02)"}})
    update_outputs(plan := planned())
    assert ids("evaluate", "pretrain") == before and len(before) == 8
    assert_all_described(plan)
    for name, run in runs("evaluate").items():
        assert run.data.metrics == earlier[name].data.metrics
        assert (
            run.data.params["method"] == name.split()[0] and run.data.tags["timesurl.format_version"] == "2"
        )
    assert Path(runs("report")["suite report"].info.artifact_uri, "report.html").exists()


@contextmanager
def serving(folder):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    command = [*TIMESURL, "ui", f"--port={port}"]
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert f"http://127.0.0.1:{port}" in server.stdout.readline()
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_fresh_browser_lands_on_the_scores_and_finds_the_report_of_a_moved_project():
    playwright = pytest.importorskip("playwright.sync_api")
    update_outputs(compute()[0])
    Path("moved").mkdir()
    for name in ("mlflow.db", "mlartifacts", "results"):
        shutil.move(name, "moved")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    with serving("moved") as address, playwright.sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page(
            viewport={"width": 1800, "height": 900}
        )
        page.set_default_timeout(120_000)
        page.route(lambda url: not url.startswith((address, "blob:", "data:")), lambda route: route.abort())
        page.goto(address)
        page.get_by_role("link", name="toy[width=6] classification summary").wait_for()
        page.get_by_role("columnheader", name="mean_accuracy").first.wait_for()
        page.locator("label:has(input[value=CHART])").click()
        page.get_by_text("width vs. mean_accuracy").first.wait_for()
        assert page.request.get(f"{address}/ajax-api/3.0/mlflow/assistant/config").status == 404
        page.get_by_role("link", name="suite report").click()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_text("report.html").click()
        page.frame_locator("iframe").get_by_text("toy[width=6]").first.wait_for(state="attached")


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} cannot be used" in call(*TIMESURL, "ui", f"--port={port}", ok=False)
