"""What reaches MLflow, by either writer, and whose runs tracking may touch."""

import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from tests.bench.helpers import write_suite
from timesurl.bench.planner import make_plan
from timesurl.bench.settings import Settings
from timesurl.bench.store import Store
from timesurl.errors import InputError, TimesURLError
from timesurl.results import SuiteResults
from timesurl.tracking import runs as tracking
from timesurl.tracking import writer as run_writers
from timesurl.tracking.publish import write_results


@pytest.fixture
def new_database(empty_database, tmp_path, monkeypatch):
    def use(name):
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path / name}")
        return shutil.copy(empty_database, tmp_path / name)

    monkeypatch.chdir(tmp_path)
    return use


@pytest.fixture(autouse=True)
def database(new_database):
    return new_database("mlflow.db")


@pytest.fixture(params=["file", "server"])
def either_store(request, monkeypatch):
    """Of a server, tracking knows only that it has no file."""
    if request.param == "server":
        monkeypatch.setattr(tracking, "tracking_file", lambda: None)


def suite(results="mine", accuracy=0.5, count=4):
    """The parts of a plan and of its cells' states that tracking reads."""
    plan = SimpleNamespace(name="s", results=results, report={}, datasets={"d": SimpleNamespace(name="D")})
    states = []
    for seed in range(count):
        params = {"width": seed, "note": "'; -- é" * 900, "sizes": [1, {"a": None}]}
        cell = SimpleNamespace(task="t", method="m", seed=seed, source="d", steps_capped=False)
        cell.params, cell.options, cell.definition = params, {}, SimpleNamespace(protocol="t")
        status = "failed" if seed % 3 == 2 else "done"
        metrics = {"": {"accuracy": accuracy}, "24": {"mse": seed / 7}} if status == "done" else {}
        record = {"status": status, "reason": "", "metrics": metrics, "seconds": 2, "pretraining": f"p{seed}"}
        state = {
            "id": f"k{seed}",
            "key": "k",
            "dataset": "DE"[seed == 4],
            "source": "",
            "status": status,
            "record": record,
        }
        states.append(SimpleNamespace(cell=cell, **state))
        curves = {"loss": [(step - 70) ** 2 / 3 for step in range(90 + seed)]}
        Store(results).pretrainings.put(f"p{seed}", {"curves": curves, "params": params, "options": {}})
    return plan, states


def track(plan, states):
    with tracking.connection() as client:
        return tracking.track(client, plan, states)


def accuracies(plan):
    with tracking.connection() as client:
        found = map(tracking.run_metrics, tracking.own_runs(client, plan))
        return [metrics[""]["accuracy"] for metrics in found if "24" in metrics]


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def contents(path):
    """Every row of every table, with random ids replaced by names, and times by durations."""
    names, found = dict(sql(path, "SELECT run_uuid, value FROM tags WHERE key = 'timesurl.id'")), {}
    names |= dict(sql(path, "SELECT dataset_uuid, name FROM datasets"))
    for (table,) in sql(path, "SELECT name FROM sqlite_master WHERE type = 'table'"):
        columns = [name for (name,) in sql(path, f"SELECT name FROM pragma_table_info('{table}')")]
        rows = []
        for values in sql(path, f"SELECT * FROM {table}"):
            row = dict(zip(columns, values, strict=True))
            row |= {"duration": row["end_time"] - row["start_time"]} if table == "runs" else {}
            row |= {name: type(row[name]) for name in row if name.endswith(("_time", "timestamp"))}
            rows.append(re.sub(r"\b[0-9a-f]{32}\b", lambda found: names.get(found[0], "random"), repr(row)))
        found[table] = sorted(rows)
    return found


def test_the_rows_are_those_that_the_client_writes(database, new_database, monkeypatch):
    monkeypatch.setattr(run_writers, "RUNS_PER_TRANSACTION", 5)
    calls, through_client = [], run_writers.through_client
    monkeypatch.setattr(run_writers, "through_client", lambda *call: calls.append(1) or through_client(*call))
    assert track(*suite(count=7)) == 14 and len(calls) == 3
    plain = new_database("plain.db")
    monkeypatch.setattr(tracking, "tracking_file", lambda: None)
    assert track(*suite(count=7)) == 14 and len(calls) == 17
    assert contents(database) == contents(plain) and len(contents(plain)["metrics"]) > 200
    assert len(contents(plain)["inputs"]) == 14


def test_a_database_with_other_columns_is_left_to_the_client(database, monkeypatch):
    sql(database, "ALTER TABLE metrics ADD COLUMN later INTEGER")
    monkeypatch.delattr(run_writers, "_insert")
    assert track(*suite()) == 8


def test_mlflow_still_judges_names_and_odd_values(database):
    plan, states = suite()
    states[3].record["metrics"][""]["accuracy"] = float("nan")
    track(plan, states)
    assert sql(database, "SELECT key, value FROM latest_metrics WHERE is_nan") == [("accuracy", 0)]
    plan, states = suite(accuracy=0.75)
    states[3].record["metrics"][""]["a*b"] = 1.0
    with pytest.raises(TimesURLError, match=r"a\*b"):
        track(plan, states)


def test_a_kill_in_a_transaction_leaves_whole_runs_only(database):
    plan, states = suite()
    track(plan, states[:1])
    before, ((model,),) = contents(database), sql(database, "SELECT run_uuid FROM runs LIMIT 1")
    # So many rows that SQLite has spilt some into the file when the last table's turn comes.
    script = f"""
import os, sqlite3
from timesurl.tracking import writer as run_writers

class Dying(sqlite3.Connection):
    def executemany(self, statement, rows):
        if "latest_metrics" in statement:
            os.kill(os.getpid(), {int(signal.SIGKILL)})
        return super().executemany(statement, rows)

sqlite3.connect = lambda file, timeout: Dying(file)
run = run_writers.NewRun("n", "FINISHED", {{"t": "x" * 5000}}, {{}}, [("m", 1.0, 0)])
run_writers._insert({str(database)!r}, {model!r}, [run] * 1000)
"""
    size = database.stat().st_size
    assert subprocess.run([sys.executable, "-c", script]).returncode == -signal.SIGKILL
    assert database.stat().st_size > size
    assert track(plan, states[:1]) == 0 and contents(database) == before
    assert track(plan, states) == 6


def test_a_run_that_the_client_left_unfinished_is_replaced(either_store, database, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(ZeroDivisionError):
        killed.setattr(tracking.MlflowClient, "log_batch", lambda *_, **__: 1 / 0)
        track(*suite())
    assert track(*suite()) == 8 and track(*suite()) == 0
    assert sql(database, "SELECT status FROM runs WHERE lifecycle_stage = 'deleted'") == [("RUNNING",)]


def test_two_stores_with_the_same_keys_keep_their_own_runs(either_store):
    theirs, mine = suite("theirs", 0.25), suite("mine", 0.5)
    assert [track(*one) for one in (theirs, mine, theirs, mine)] == [8, 8, 0, 0]
    assert track(*suite("mine", 0.75)) == 3
    assert accuracies(theirs[0]) == [0.25] * 3 and accuracies(mine[0]) == [0.75] * 3
    shutil.move("mine", "moved")
    assert track(*suite("moved", 0.75)) == 0


def test_the_report_reads_its_own_stores_scores(lab):
    write_suite({"x": {}})
    plans = {score: make_plan(Settings(suite="suite.yaml", results=f"r{score}")) for score in (0.25, 0.5)}
    record = dict.fromkeys(["reason", "pretraining", "precision", "code_version", "data_fingerprint"], "")
    record |= {"status": "done", "example": {}, "device": "cpu", "peak_memory_mb": 1}
    for score, plan in plans.items():
        store = Store(plan.results)
        for key in plan.datasets:
            store.fingerprints.put(key, {"content": key})
        for cell in plan.cells:
            key = plan.record_keys(cell, {key: key for key in plan.datasets})[0]
            store.records.put(key, record | {"metrics": {"": {"accuracy": score}}})
        write_results(plan, track_first=True)
    for score, plan in plans.items():
        cells = SuiteResults.read(write_results(plan)).cells
        assert {cell.metrics[""]["accuracy"] for cell in cells} == {score}


def test_runs_that_name_no_store_are_ours_in_a_file_or_if_they_hold_our_records(database, monkeypatch):
    track(*suite())
    sql(database, "DELETE FROM tags WHERE key = 'timesurl.store'")
    assert accuracies(suite()[0]) == [0.5] * 3
    assert track(*suite(accuracy=0.25)) == 3 and accuracies(suite()[0]) == [0.25] * 3
    sql(database, "DELETE FROM tags WHERE key = 'timesurl.store'")
    monkeypatch.setattr(tracking, "tracking_file", lambda: None)
    assert track(*suite(accuracy=0.75)) == 3 and accuracies(suite()[0]) == [0.75] * 3
    assert sql(database, "SELECT count(*) FROM runs WHERE lifecycle_stage = 'active'") == [(11,)]
    assert track(*suite(accuracy=0.75)) == 0


def test_a_newer_format_is_refused_and_left_alone(database):
    track(*suite())
    sql(database, "UPDATE tags SET value = '3' WHERE key = 'timesurl.format_version'")
    before = contents(database)
    for attempt in (lambda: track(*suite(accuracy=0.75)), lambda: accuracies(suite()[0])):
        with pytest.raises(InputError, match="format 3, which needs a newer release"):
            attempt()
    assert contents(database) == before
    assert track(*suite("another")) == 8
