"""What the runs of results and pretrainings hold, and that the tables show only what was computed."""

import shutil
from pathlib import Path

import pytest
from mlflow import MlflowClient

from tests.bench.helpers import DATASETS, compute, metrics, planned, write_suite
from tests.tracking.helpers import (
    CURVES,
    NOTE,
    all_runs,
    cells,
    client,
    report_again,
    run_suite,
    runs,
    snapshot,
    write_sweep,
)
from timesurl.bench.plan.states import cell_states
from timesurl.bench.store import Store
from timesurl.errors import InputError, TimesURLError
from timesurl.tracking.publish import track_suite, write_results

pytestmark = pytest.mark.usefixtures("project")
FIRST = "toy[width=4] classification a seed 0"


def test_a_score_that_a_user_logs_over_never_reaches_the_tables(caplog):
    write_sweep(widths=[4], datasets="a")
    plan = run_suite()
    (computed,), run_id = metrics().value, runs("evaluate")[FIRST].info.run_id
    client().log_metric(run_id, "accuracy", 0.125, step=7)
    with pytest.raises(TimesURLError, match=r"MLflow has accuracy = 0\.125 .* but its record has"):
        write_results(plan)
    report_again()
    assert list(metrics().value) == [computed] and "had accuracy = 0.125" in caplog.text
    assert client().get_run(run_id).data.metrics["accuracy"] == pytest.approx(computed)
    assert 0.125 in [point.value for point in client().get_metric_history(run_id, "accuracy")]


def test_a_users_own_metrics_tags_and_notes_stay_in_mlflow_and_out_of_the_tables(without_tables):
    write_sweep(datasets="a")
    before = cells(run_suite())
    for run in all_runs():
        run_id = run.info.run_id
        client().log_metric(run_id, "f1/macro", 0.5)
        client().log_metric(run_id, "mean_accuracy/mine", 0.25)
        client().log_param(run_id, "reviewer", "me")
        client().set_tag(run_id, "verdict", "odd")
        client().set_tag(run_id, NOTE, "My note.")
        client().update_run(run_id, name=f"my {run.info.run_name}")
    edited = snapshot()
    assert cells(report_again()) == before and snapshot() == edited


def test_a_run_that_a_user_has_reopened_is_kept(without_tables):
    write_sweep(widths=[4], datasets="a")
    run_suite()
    before = snapshot()
    client().update_run(runs("evaluate")[FIRST].info.run_id, status="RUNNING")
    report_again()
    assert snapshot() == before


def test_runs_describe_their_cells_and_link_to_their_curves():
    write_sweep()
    track_suite(plan := compute()[0])
    store, results, pretrainings = Store("results"), runs("evaluate"), runs("pretrain")
    for state in cell_states(plan):
        cell, key = state.cell, state.record["pretraining"]
        result = results[f"{cell.method} classification {state.dataset} seed 0"]
        pretraining = pretrainings[f"{cell.method} pretraining {state.dataset} seed 0"]
        axes = {"task": "classification", "method": cell.method, "dataset": state.dataset, "seed": "0"}
        for run in (result, pretraining):
            assert run.data.params.items() >= (axes | {"width": str(cell.params["width"])}).items()
            assert [one.dataset.name for one in run.inputs.dataset_inputs] == [state.dataset]
            assert run.data.tags["checkpoint"] == str(store.checkpoint(key))
        assert result.data.tags["record"] == str(store.records.path(state.key))
        assert f"/runs/{pretraining.info.run_id}/model-metrics)" in result.data.tags[NOTE]
        assert [one.value for one in client().get_metric_history(pretraining.info.run_id, "loss")] == [
            3,
            2,
            1,
        ]


def test_a_reused_result_has_the_parameters_and_duration_of_a_local_one(without_tables):
    busy_then_idle = "sum(range(2_000_000)); time.sleep(0.3)"
    write_sweep(widths=[4], datasets="a", script=busy_then_idle)
    plan = run_suite(results="theirs")
    local, (state,) = runs("evaluate")[FIRST], cell_states(plan)
    fitted = Store("theirs").pretrainings.get(state.record["pretraining"])
    assert local.data.metrics["seconds"] == pytest.approx(state.record["cpu_seconds"] + fitted["cpu_seconds"])
    write_sweep(widths=[4], datasets="a", script=busy_then_idle, more="reuse: [theirs/suite/results.jsonl]")
    (cell,) = cells(report_again())
    (reused,) = all_runs("tags.stage = 'evaluate' and tags.origin = 'suite/results.jsonl'")
    assert reused.data.params == local.data.params and reused.data.params["random_state"] == "0"
    assert reused.data.metrics == local.data.metrics and "checkpoint" not in reused.data.tags
    assert cell.all_params == state.record["all_params"] and cell.origin == "suite/results.jsonl"
    for run in (local, reused):
        assert run.info.end_time - run.info.start_time == round(1000 * cell.seconds)


def test_only_the_reused_results_that_a_suite_shows_are_tracked(without_tables):
    write_sweep()
    write_results(compute(results="theirs")[0], track_first=True)
    write_sweep(widths=[6], datasets="a", more="reuse: [theirs/suite/results.jsonl]")
    assert track_suite(planned()) == 1
    write_sweep(widths=[6], datasets="a")
    assert {cell.status for cell in cells(report_again())} == {"pending"}


def test_a_suite_continues_its_own_outputs_without_their_store(without_tables):
    write_sweep()
    before = cells(run_suite())
    shutil.rmtree("results/store")
    write_sweep(more="reuse: [results/suite/results.jsonl]")
    plan = report_again()
    assert len(plan.reused) == 4 and cells(plan) == before
    assert not any("origin" in record for record in plan.reused.values())


def current(stage):
    return all_runs(f"tags.stage = '{stage}' and tags.superseded = 'false'")


def test_a_changed_setting_supersedes_runs_and_changing_it_back_revives_them(without_tables):
    write_suite({"x": {"width": 2}})
    run_suite()
    first = snapshot()
    write_suite({"x": {"width": 3}})
    run_suite()
    for stage, count in {"evaluate": 2, "pretrain": 2, "summary": 1}.items():
        assert [run.data.params["width"] for run in current(stage)] == ["3"] * count
        marked = [run for name, run in runs(stage).items() if name.startswith("(superseded) x ")]
        assert [run.data.params["width"] for run in marked] == ["2"] * count
    write_suite({"x": {"width": 2}})
    report_again()
    assert snapshot("tags.superseded = 'false'").keys() == first.keys()
    assert current("summary")[0].info.run_name == "x classification summary"


def test_a_mended_failure_is_superseded_by_its_success():
    write_sweep(widths=[4], datasets="a", script="assert Path('ok').exists()")
    assert track_suite(compute()[0]) == 1 and current("evaluate")[0].info.status == "FAILED"
    Path("ok").touch()
    assert track_suite(compute()[0]) == 2
    found = {name: run.info.status for name, run in runs("evaluate").items()}
    assert found == {FIRST: "FINISHED", f"(superseded) {FIRST}": "FAILED"}


def test_a_result_that_was_computed_again_gets_a_run_of_its_own(without_tables):
    write_sweep(widths=[4], datasets="a")
    plan = run_suite()
    (state,), (old,) = cell_states(plan), current("evaluate")
    Store(plan.results).records.put(state.key, state.record | {"metrics": {"": {"accuracy": 0.125}}})
    assert cells(report_again())[0].metrics == {"": {"accuracy": 0.125}}
    assert runs("evaluate")[f"(superseded) {FIRST}"].data.metrics == old.data.metrics


def test_transfers_from_two_sources_have_two_names():
    transfer = {"sources": ["a", "b"], "targets": ["b"], "methods": ["x"]}
    write_suite({"x": {}}, datasets=DATASETS, transfer=transfer)
    track_suite(compute()[0])
    assert {"x transfer b from a seed 0", "x transfer b from b seed 0"} <= runs("evaluate").keys()


@pytest.mark.parametrize("fatal", ["log_batch", "log_inputs", "set_terminated"])
def test_tracking_is_idempotent_paged_and_survives_a_kill(fatal, monkeypatch):
    monkeypatch.setattr("timesurl.tracking.experiment.PAGE", 1)
    write_sweep(widths=[4], script=CURVES)
    plan, _ = compute()
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(MlflowClient, fatal, lambda *_: 1 / 0)
        track_suite(plan)
    assert track_suite(plan) == 3 and track_suite(plan) == 0
    assert [run.info.status for run in all_runs()] == ["FINISHED"] * 4
    for run in runs("pretrain").values():
        assert [one.value for one in client().get_metric_history(run.info.run_id, "loss")] == [3, 2, 1]
        assert run.data.params["width"] == "4" and len(run.inputs.dataset_inputs) == 1


def test_a_newer_format_is_refused_and_left_alone():
    write_sweep(widths=[4], datasets="a")
    track_suite(plan := compute()[0])
    for run in all_runs():
        client().set_tag(run.info.run_id, "timesurl.format_version", "4")
    before = snapshot()
    for attempt in (track_suite, write_results):
        with pytest.raises(InputError, match="format 4, which needs a newer release"):
            attempt(plan)
    assert snapshot() == before


def test_a_damaged_database_is_named_and_kept():
    write_sweep(widths=[4], datasets="a")
    Path("mlflow.db").write_text("no database" * 100)
    with pytest.raises(TimesURLError, match=r"mlflow\.db\) cannot be used") as refusal:
        track_suite(planned())
    assert "delet" not in str(refusal.value) and Path("mlflow.db").read_text() == "no database" * 100
