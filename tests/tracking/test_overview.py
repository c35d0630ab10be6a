"""The runs that sum a suite up, and its saved views."""

import json
import math
import shutil
from pathlib import Path

import pytest

from tests.tracking.helpers import NOTE, cells, client, report_again, run_suite, runs, snapshot, write_sweep
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run.tracked import is_tracked, tracked_state
from timesurl.report.summary import summaries
from timesurl.results import CellResult, SuiteResults
from timesurl.tracking.connection import connection
from timesurl.tracking.experiment import Experiment
from timesurl.tracking.saved_views import VIEW_TAG, first_view, save_views

pytestmark = pytest.mark.usefixtures("project")
WIDE = "toy[width=6] classification summary"


def ids():
    return {name: run.info.run_id for stage in ("summary", "report") for name, run in runs(stage).items()}


def test_summaries_agree_with_the_tables_and_place_the_best_first(without_tables):
    write_sweep(widths=[4, 2, 6])
    plan = run_suite()
    found = sorted(runs("summary").values(), key=lambda run: run.data.metrics["place"])
    ranks = {one.method: one.rank for one in summaries(SuiteResults.read(plan.folder / "results.jsonl"))}
    assert [run.data.metrics["mean_rank"] for run in found] == sorted(ranks.values())
    for run in found:
        method = f"toy[width={run.data.params['width']}]"
        scores = [cell.metrics[""]["accuracy"] for cell in cells(plan) if cell.method == method]
        assert run.data.metrics["mean_accuracy"] == round(sum(scores) / 2, 3)
        assert run.data.metrics["mean_rank"] == ranks[method] and run.data.params["method"] == method


def test_a_rerun_keeps_the_summaries_their_notes_and_their_addresses(without_tables):
    write_sweep(datasets="a")
    run_suite()
    first, headline = ids(), runs("report")["suite report"].data.tags[NOTE]
    client().set_tag(first[WIDE], NOTE, "Best so far.")
    client().set_tag(first["suite report"], NOTE, f"Read this.\n{headline}\nSent to my group.")
    write_sweep(datasets="ab")
    run_suite()
    summary, note = runs("summary")[WIDE].data, runs("report")["suite report"].data.tags[NOTE]
    assert ids() == first and summary.tags[NOTE] == "Best so far."
    assert (summary.metrics["datasets"], summary.tags["dataset"]) == (2, "2 own data sets")
    assert note.startswith("Read this.") and note.endswith("Sent to my group.")
    assert "2 own data sets" in note and "1 own data set" in headline and "1 own data set" not in note

    write_sweep(widths=[6])
    report_again()
    assert runs("summary").keys() == {WIDE, "(superseded) toy[width=4] classification summary"}
    assert ids()[WIDE] == first[WIDE] and math.isnan(runs("summary")[WIDE].data.metrics["mean_rank"])
    before = snapshot()
    report_again()
    assert snapshot() == before


def test_the_reports_files_follow_the_suite_and_a_users_own_stay():
    write_sweep(widths=[4], more="clustering: {datasets: [a], methods: [toy]}")
    plan = run_suite()
    run_id = ids()["suite report"]
    client().log_text(run_id, "mine", "remarks.txt")
    folder = Path("mlartifacts", run_id, "artifacts")
    assert (folder / "tables/clustering.csv").exists()
    write_sweep(widths=[4])
    report_again()
    assert (folder / "remarks.txt").exists() and not (folder / "tables/clustering.csv").exists()
    shutil.rmtree("mlartifacts")
    report_again()
    for name in ("report.html", "results.jsonl", "tables/table1.csv"):
        assert (folder / name).read_bytes() == (plan.folder / name).read_bytes()


def test_a_suite_counts_as_tracked_until_mlflow_changes(without_tables, empty_database):
    write_sweep(widths=[4], datasets="a")
    plan = run_suite()
    state = tracked_state(plan, cell_states(plan))
    runs("evaluate")  # reading changes nothing
    assert is_tracked(plan, state) and not is_tracked(plan, "another state")
    client().delete_experiment(client().get_experiment_by_name("suite").experiment_id)
    assert not is_tracked(plan, state)
    report_again()
    assert is_tracked(plan, state) and len(runs("evaluate")) == 1
    shutil.copy(empty_database, "mlflow.db")
    assert not is_tracked(plan, state)


def saved(plan, cells):
    with connection() as connected:
        save_views(Experiment.open(connected, plan), SuiteResults("suite", cells, {}, {}, {}, []))
    tags = client().get_experiment_by_name("suite").tags
    views = [json.loads(value) for name, value in tags.items() if name.startswith(VIEW_TAG)]
    return first_view(tags), {view["name"]: json.loads(view["state"]) for view in views}


def test_each_task_has_views_with_its_scores_and_a_sweep_comes_first(without_tables):
    write_sweep(widths=[4], datasets="a")
    plan = report_again()
    errors = {"168": {"mse": 1.0}, "24": {"mse": 1.0}}
    results = [
        CellResult("forecasting", "d", "linear", 0, "done", metrics=errors),
        CellResult("imputation", "d", "m[k=1]", 0, "done", metrics={"0.125": {"mse": 1.0}}, params={"k": 1}),
        CellResult("transfer", "d", "m", 0, "done", source="e", metrics={"e": {"accuracy": 1.0}}),
    ]
    first, views = saved(plan, results)
    assert first == "timesurl-imputation-methods"
    assert views["Imputation: methods"]["compareRunCharts"][0]["xaxis"]["key"] == "k"
    assert views["Forecasting: results"]["selectedColumns"][:2] == ["metrics.`mse/24`", "metrics.`mse/168`"]
    assert views["Imputation: results"]["selectedColumns"][0] == "metrics.`mse/0.125`"
    assert views["Transfer: results"]["selectedColumns"][0] == "metrics.`accuracy`"
    assert all("tags.superseded = 'false'" in view["searchFilter"] for view in views.values())
    _, views = saved(plan, results[:1])
    assert views.keys() == {"Forecasting: methods", "Forecasting: results", "Loss curves", "Report"}
