"""The real workflow, as a user starts it."""

import os
import random
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import time
from contextlib import chdir, closing, suppress
from pathlib import Path

import pandas as pd
import pytest

from tests.bench.helpers import (
    COUNTED,
    DATASETS,
    SNAKEMAKE,
    TIMESURL,
    call,
    compute,
    fits,
    metrics,
    run,
    wait_for,
    write_suite,
)
from timesurl.bench.plan.states import cell_states
from timesurl.shipped import WORKFLOW_ROOT

KILLS = int(os.getenv("TIMESURL_TEST_KILLS", "3"))


def start(*command, **environment):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    # A shell's background jobs ignore Ctrl-C and pass that on, but not a handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return subprocess.Popen(command, env=os.environ | environment, start_new_session=True, **quiet)
    finally:
        signal.signal(signal.SIGINT, inherited)


def kill(process):
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def mlflow_runs():
    with closing(sqlite3.connect("mlflow.db")) as database:
        return sorted(database.execute("SELECT name, status FROM runs WHERE lifecycle_stage = 'active'"))


def contents(folder):
    return {
        path: (path.stat().st_mtime_ns, path.read_bytes())
        for path in Path(folder).rglob("*")
        if path.is_file()
    }


def test_an_interrupted_run_on_an_empty_store_keeps_the_committed_results(lab):
    write_suite({"x": {"script": "while Path('stall').exists(): time.sleep(0.1)"}})
    compute()
    shutil.copytree(WORKFLOW_ROOT / "results/reference/tables", "results/suite/tables")
    for name in ("results.jsonl", "metrics.csv"):
        shutil.copy(WORKFLOW_ROOT / "results/reference" / name, "results/suite")
    shutil.rmtree("results/store")
    before, fitted = contents("results/suite"), len(fits())
    assert re.search(r"hours of one CPU core.\n +[\d.]+  x\n", run("--dry-run"))
    assert "has not been run here" in call(*TIMESURL, "report", "--suite=suite.yaml", ok=False)
    Path("stall").touch()
    process = start(*TIMESURL, "run", "--suite=suite.yaml")
    try:
        wait_for(lambda: len(fits()) > fitted, process)
        os.killpg(process.pid, signal.SIGINT)
        process.wait(timeout=300)
    finally:
        kill(process)
    assert "that the store" in call(*TIMESURL, "report", "--suite=suite.yaml", ok=False)
    assert before.items() <= contents("results/suite").items()


def test_odd_names_stay_text_and_only_what_is_lost_is_redone(lab):
    name, folder = "=a <b> 'c\" 5%_$(touch hacked)", "re sults '$(touch hacked)' #1"
    section = {"datasets": [name], "methods": [name]}
    anomaly = {"datasets": ["Yahoo"], "methods": ["random"]}
    write_suite({name: {}}, datasets={name: DATASETS["a"]}, classification=section, anomaly=anomaly)
    with socket.socket() as dead:  # bound, so it is ours, but not listening
        dead.bind(("127.0.0.1", 0))
        server = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{dead.getsockname()[1]}"}
        assert "MLflow's store" in run(
            f"--results={folder}", ok=False, MLFLOW_HTTP_REQUEST_MAX_RETRIES="0", **server
        )
    assert len(fits()) == 1
    run(f"--results={folder}")
    outputs, tracked = Path(folder) / "suite", mlflow_runs()
    assert metrics(outputs)[["dataset", "method"]].values.tolist() == [[f"'{name}"] * 2]
    assert "Yahoo S5 is not available: request access" in (outputs / "tables/table4.md").read_text()
    before = contents(folder)
    assert "Nothing to be done" in run(f"--results={folder}", "--dry-run")
    assert contents(folder) == before
    assert "Nothing to be done" in run(f"--results={folder}")
    Path("mlflow.db").unlink()
    run(f"--results={folder}")
    assert mlflow_runs() == tracked and len(fits()) == 1 and not list(lab.rglob("hacked"))


def test_failing_methods_stop_nothing_else(lab):
    write_suite({"good": {}, "bad": {"script": "raise RuntimeError('out of ideas')"}})
    suite = Path("suite.yaml").read_text().replace("  - bad\n", "  - bad\n  - diverging\n")
    diverging = "methods:\n  diverging: {like: timesurl, params: {n_steps: 5, learning_rate: 1e12}}\n"
    Path("suite.yaml").write_text(suite.replace("\nmethods:\n", f"\n{diverging}"))
    output = call(*SNAKEMAKE, "--cores=2", "--config", "suite=suite.yaml", ok=False)
    assert metrics().method.tolist() == ["good", "good"]
    status = call(*TIMESURL, "status", "--suite=suite.yaml")
    assert "2 done, 4 failed, 0 pending" in status and Path(status.split("log: ")[-1].strip()).exists()
    for text in (output, status, Path("results/suite/report.html").read_text()):
        assert "out of ideas" in text and "the loss is not finite" in text


def test_a_misspelt_name_stops_before_anything_is_written(lab):
    write_suite({"x": {}}, classification={"datasets": ["GunPiont"]})
    output = run(ok=False)
    assert "did you mean 'GunPoint'" in output and "Traceback" not in output and not Path("results").exists()


def test_a_live_run_keeps_its_lock_and_a_dead_one_does_not(lab):
    write_suite({"x": {"script": "while not Path('go').exists(): time.sleep(0.1)"}})
    first = start(*SNAKEMAKE, "--cores=1", "--config", "suite=suite.yaml")
    try:
        wait_for(fits, first)
        Path("elsewhere").mkdir()
        with chdir("elsewhere"):
            options = ["--suite=../suite.yaml", "--results=../results"]
            assert "another run is live" in call(*TIMESURL, "run", *options, ok=False, PYTHONPATH="..")
        assert first.poll() is None
    finally:
        kill(first)
    Path("go").touch()
    run()
    assert len(metrics()) == 2


def test_kills_at_random_moments_change_nothing(lab):
    write_suite({"x": {"script": "time.sleep(0.3)"}}, seeds=[0, 1, 2], cost={"fixed": 25})
    began = time.monotonic()
    run()
    duration, expected, expected_runs = time.monotonic() - began, metrics(), mlflow_runs()
    generator = random.Random(0)
    for number in range(KILLS):
        if number % 3 == 0:
            shutil.rmtree("results")
            Path("mlflow.db").unlink()
        process = start(*TIMESURL, "run", "--suite=suite.yaml", "--cores=2")
        time.sleep(generator.uniform(0.1, 0.9 - 0.2 * (number % 3)) * duration)
        kill(process)
        if number % 3 == 2 or number == KILLS - 1:
            run()
            pd.testing.assert_frame_equal(metrics(), expected)
            assert mlflow_runs() == expected_runs


def test_a_full_disk_is_named_and_a_rerun_finishes(lab):
    """On a file system of 8 MB, which only this test's processes see."""
    private = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=8m none disk"
    Path("disk").mkdir()
    if not shutil.which("unshare") or subprocess.run([*private, mount], check=False).returncode:
        pytest.skip("needs Linux's user namespaces")
    fill = "if len(Path('fits.log').read_text().splitlines()) == 3: os.system('cat /dev/zero > filler')"
    write_suite({"x": {"script": fill}}, seeds=[0, 1])
    script = f"""{mount}; cp *.* disk; cd disk
        "$@" 2> ../midway.txt && exit 1
        "$@" 2> ../start.txt && exit 1
        ls results/store/records > ../kept.txt
        rm filler; "$@"; cp -r results/suite/metrics.csv results/store/records fits.log .."""
    call(*private, script, "sh", *TIMESURL, "run", "--suite=suite.yaml", "--cores=1")
    for output in (Path("midway.txt").read_text(), Path("start.txt").read_text()):
        assert "is full. Free some space" in output.splitlines()[-1] and "Logging error" not in output
    assert {*Path("kept.txt").read_text().split()} < {path.name for path in Path("records").iterdir()}
    assert len(metrics(".")) == 4 and len(fits()) == 5  # only the fit that could not be saved is redone


def test_a_preempted_pretraining_resumes_to_the_same_weights(lab):
    Path("counted.py").write_text(COUNTED)
    Path("suite.yaml").write_text(
        "methods: {m: {class: counted.Counted, params: {n_steps: 30}, cost: {fixed: 100, pretrains: true}}}\n"
        f"datasets: {DATASETS}\nclassification: {{datasets: [a], methods: [m]}}"
    )
    process = start(*TIMESURL, "run", "--suite=suite.yaml", TIMESURL_SNAPSHOT_SECONDS="0", STALL_AT="20")
    try:
        wait_for(lambda: len(fits()) == 20, process)
    finally:
        kill(process)
    assert not Path("results/store/checkpoints").exists()
    run("--until=pretrain")
    assert len(fits()) == 30 + 1  # only the step that was cut off is taken twice
    assert not list(Path("results/store/snapshots").glob("[!.]*"))
    compute(results="calm")
    calm, resumed = (next(Path(f"{top}/store/checkpoints").iterdir()) for top in ("calm", "results"))
    assert calm.read_bytes()[-(10**6) :] == resumed.read_bytes()[-(10**6) :]


def documented(page, language, number):
    return (WORKFLOW_ROOT / "docs" / page).read_text().split(f"```{language}\n")[number].split("```")[0]


def test_the_documented_example_runs(lab):
    Path("my_lab.py").write_text(documented("own-method.md", "python", 1))
    Path("suite.yaml").write_text(documented("own-method.md", "yaml", 1))
    output = run()
    assert metrics().query("method == 'spectrum'").value.min() > 0.7
    assert "TimesURL (published)" in Path("results/suite/tables/table1.md").read_text()
    assert "spectrum ranks" in output and output.count("results/suite/report.html") == 1
    assert re.search(
        r"accuracy 0\.\d+, in ", next(Path("results/suite/logs").glob("*spectrum_*")).read_text()
    )
    call(*SNAKEMAKE, "--report", "snakemake.html", "--config", "suite=suite.yaml")
    assert all(name in Path("snakemake.html").read_text() for name in ("table1.csv", "pairwise.png"))


def test_the_documented_sweep_trains_only_its_own_variants(lab):
    """With two steps, and on the one of its sets that ships inside aeon."""
    Path("aligned.py").write_text(documented("own-method.md", "python", 2))
    sweep = documented("own-method.md", "yaml", 2).replace("grid:", "params: {n_steps: 2}, grid:")
    Path("suite.yaml").write_text(sweep)
    output = run("--dataset=ItalyPowerDemand")
    assert "3 to run" in output and len(list(Path("results/store/checkpoints").iterdir())) == 3
    assert len(metrics()) == 3 + 9 and "reference" in Path("results/suite/tables/table1.md").read_text()


def test_the_documented_readout_retrains_nothing(lab):
    Path("near.py").write_text(documented("architecture.md", "python", 2))
    Path("suite.yaml").write_text(
        "methods: {m: {class: near.Neighbours, params: {n_steps: 2}, grid: {n_neighbors: [1, 29]}}}\n"
        f"datasets: {DATASETS}\nclassification: {{datasets: [a], methods: [m]}}"
    )
    scores = [state.record["metrics"][""]["accuracy"] for state in cell_states(compute()[0])]
    assert len(set(scores)) == 2 and len(list(Path("results/store/checkpoints").iterdir())) == 1


@pytest.mark.skipif(not os.getenv("CI"), reason="takes minutes; `make demo` runs the same")
def test_the_demo_fills_every_table(lab):
    call(*TIMESURL, "run", "--suite=demo")
    for table in ("table1", "table2", "table3", "table4", "table5", "transfer"):
        assert len(pd.read_csv(f"results/demo/tables/{table}.csv")) > 1
    assert "0 failed, 0 pending" in call(*TIMESURL, "status", "--suite=demo")
    assert list(Path("results/demo/figures").glob("pairwise.pdf")) and not Path("data/ucr").exists()
    assert "Nothing to be done" in call(*TIMESURL, "run", "--suite=demo")
