"""The stages of a run, called in one process: what reruns, what is repaired, and what MLflow holds."""

import os
import resource
import shutil
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.bench.conftest import forget_code
from tests.bench.helpers import compute, fits, planned, statuses, write_suite
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run.disk import remove_abandoned
from timesurl.bench.run.forget import forget
from timesurl.bench.run.supervisor import run_job
from timesurl.bench.store import Store
from timesurl.errors import InputError, TimesURLError
from timesurl.results import SuiteResults
from timesurl.tracking.publish import write_results


@pytest.fixture(autouse=True)
def own_mlflow(lab, monkeypatch):
    # MLflow caches connections by address, and the default address is relative.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{lab}/mlflow.db")


def test_a_change_reruns_just_its_dependants_and_tables_never_mix():
    write_suite({"x": {}, "y": {"width": 2}})
    assert compute()[1] == 4 and compute()[1] == 0
    write_results(planned(), track_first=True)
    write_suite({"x": {}, "y": {"width": 3}})
    cells = SuiteResults.read(write_results(planned(), track_first=True)).cells
    assert [cell.status for cell in cells] == ["done", "done", "pending", "pending"]
    assert compute()[1] == 2
    data = Path("a_TRAIN.tsv")
    data.write_bytes(data.read_bytes().replace(b"\n", b"\r\n"))
    assert compute()[1] == 0
    data.write_bytes(data.read_bytes().replace(b"7", b"8"))
    assert compute()[1] == 2
    Path("toy_parts.py").write_text("def features(X):\n    return 2 * X[:, :, 0]\n")
    assert compute()[1] == 4


@pytest.mark.parametrize(("file", "old", "new"), [("toy_parts.py", "0]", "-1]"), ("a_TEST.tsv", "7", "8")])
def test_a_change_during_a_run_is_not_stored_under_the_old_key(file, old, new):
    write_suite({"x": {}})
    plan = planned()
    Path(file).write_text(Path(file).read_text().replace(old, new))
    forget_code()
    with pytest.raises(TimesURLError, match="changed since the run began"):
        run_job(plan, next(iter(plan.jobs)))
    assert statuses(plan)["x", "a"] == "failed"


def test_sections_share_checkpoints():
    transfer = {"sources": ["a"], "targets": ["b"], "methods": ["x"]}
    write_suite({"x": {}}, transfer=transfer, ablation={"datasets": ["a"], "methods": ["x"]})
    plan, count = compute()
    cells = SuiteResults.read(write_results(plan, track_first=True)).cells
    assert count == 2 and [list(cell.metrics) for cell in cells if cell.task == "transfer"] == [["a"], ["b"]]


def test_damaged_records_and_checkpoints_are_repaired():
    write_suite({"x": {}})
    plan, _ = compute()
    store, before = Store(plan.results), cell_states(plan)
    first, second = (store.records.path(state.key) for state in before)
    first.write_text(first.read_text()[:50])
    second.write_text(second.read_text().replace('"accuracy": 0', '"accuracy": 1'))
    store.checkpoint(before[0].record["pretraining"]).write_bytes(b"rot")
    assert set(statuses(plan).values()) == {"pending"}
    assert compute()[1] == 1
    assert [state.record["metrics"] for state in cell_states(plan)] == [
        state.record["metrics"] for state in before
    ]


def test_a_record_of_format_1_opens():
    shelf = Store("results").records
    shelf.folder.mkdir(parents=True)
    shelf.path("key").write_text(
        '{"format_version": 1, "checksum": "03b4faf49aad1d90f20188ee86ba7e97", '
        '"record": {"status": "done", "metrics": {"": {"accuracy": 0.75}}}}'
    )
    assert shelf.get("key") == {"status": "done", "metrics": {"": {"accuracy": 0.75}}}


def test_a_newer_record_format_is_left_alone():
    write_suite({"x": {}})
    plan, _ = compute()
    path = Store(plan.results).records.path(cell_states(plan)[0].key)
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 2'))
    with pytest.raises(InputError, match="newer release"):
        cell_states(plan)


def test_a_write_that_does_not_fit_leaves_nothing_and_a_rerun_finishes():
    write_suite({"x": {"width": 4000}})
    plan, limits = planned(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(TimesURLError, match="OSError"):
            run_job(plan, next(iter(plan.jobs)))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(Path("results/store/checkpoints").iterdir())
    assert set(statuses(compute()[0]).values()) == {"done"}


def test_only_old_scratch_files_are_removed():
    Path("store/records").mkdir(parents=True)
    names = [f".partial-{'a' * 32}.json", f".partial-{'b' * 32}.json", ".partial-notes.txt"]
    abandoned, live, other = paths = [Path("store/records") / name for name in names]
    for path in paths:
        path.touch()
    for path in (abandoned, other):
        os.utime(path, (0, 0))
    remove_abandoned(Path("store"))
    assert set(Path("store/records").iterdir()) == {live, other}


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("import ctypes, faulthandler; faulthandler.disable(); ctypes.string_at(0)", "signal 11"),
        ("os.kill(os.getpid(), 9)", "when memory runs out"),
        ("os._exit(0)", "ended its process, with exit status 0"),
    ],
)
def test_a_method_that_crashes_fails_and_its_neighbours_run(script, reason):
    write_suite({"x": {"script": script}, "y": {}, "z": {"width": 2}}, cost={"fixed": 0.1})
    plan = planned()
    [job] = plan.jobs
    with pytest.raises(TimesURLError, match=f"(?s)2 of 6 cells failed.*{reason}"):
        run_job(plan, job)
    assert list(statuses(plan).values()) == ["failed"] * 2 + ["done"] * 4


def test_a_cell_that_its_job_was_killed_in_goes_last():
    write_suite(
        {"x": {}, "y": {"width": 3}, "z": {"width": 2}},
        classification={"datasets": ["a"], "methods": [*"xyz"]},
    )
    plan = planned()
    [(name, job)] = plan.jobs.items()
    first = cell_states(plan)[job.cells[0]]
    Store(plan.results).attempts.put(first.key, {"status": "pending", "started": 1})
    run_job(plan, name)
    assert fits()[-1] == f"Toy {first.cell.params.get('width', 4)}"


def test_forgotten_cells_run_again_with_all_that_shared_their_checkpoint():
    write_suite({"x": {}, "y": {"width": 2}}, transfer={"sources": ["a"], "targets": ["b"], "methods": ["x"]})
    plan, _ = compute()
    write_results(plan, track_first=True)
    with pytest.raises(InputError, match="unknown method 'z'"):
        forget(plan, method=["z"])
    assert forget(plan, method=["x"], dataset=["a"]) == 2
    write_results(plan, track_first=True)  # the store still has them, so the tables may go without
    assert compute()[1] == 1 and len(list(Store(plan.results).forgotten.items())) == 3


def test_results_are_not_replaced_by_fewer_from_another_store():
    write_suite({"x": {}})
    path = write_results(compute()[0], track_first=True)
    before = path.read_bytes()
    shutil.rmtree("results/store")
    with pytest.raises(TimesURLError, match="holds 2 results that the store"):
        write_results(planned(), track_first=True)
    assert path.read_bytes() == before
    assert {cell.status for cell in SuiteResults.read(write_results(compute()[0], True)).cells} == {"done"}


def test_what_the_reader_left_out_reaches_the_results():
    Path("long.csv").write_text("step,note,value\n" + "".join(f"{i},ok,{i % 7}\n" for i in range(100)))
    Path("suite.yaml").write_text("datasets: {d: {path: long.csv}}\nforecasting: {datasets: [d]}")
    assert "Left out 'note'" in SuiteResults.read(write_results(planned(), track_first=True)).data_notes["d"]


def test_a_score_keeps_the_versions_that_computed_it(monkeypatch):
    write_suite({"x": {}})
    with monkeypatch.context() as earlier:
        earlier.setattr("platform.python_version", lambda: "3.0.0")
        plan, _ = compute()
    cell = SuiteResults.read(write_results(plan, track_first=True)).cells[0]
    assert cell.versions["Python"] == "3.0.0" and cell.versions["numpy"] == version("numpy") and cell.hardware
