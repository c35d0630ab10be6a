"""A copy of a project leaves the original's runs alone, and a moved project stays itself."""

import json
import multiprocessing
import shutil
import sys
import urllib.request
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import pytest

from tests.bench.helpers import compute
from tests.tracking.helpers import (
    all_runs,
    cells,
    client,
    copy_project,
    report_again,
    run_suite,
    serving,
    snapshot,
    write_sweep,
)
from timesurl.tracking.update import update_outputs


@pytest.fixture
def elsewhere(tmp_path_factory):
    return tmp_path_factory.mktemp("elsewhere")


@pytest.fixture
def group_file(lab, elsewhere, empty_database, monkeypatch):
    file = shutil.copy(empty_database, elsewhere / "mlflow.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{file}")


def test_a_copy_that_tracks_into_the_same_store_changes_none_of_the_originals_runs(
    lab, group_file, elsewhere
):
    write_sweep(datasets="a")
    run_suite()
    files = {path: path.read_bytes() for path in elsewhere.glob("mlartifacts/**/*.*")}
    original = snapshot()
    with chdir(copy_project(lab, elsewhere / "copy")):
        write_sweep(widths=[2], datasets="a")
        assert [cell.method for cell in cells(run_suite())] == ["toy[width=2]"]
    both = snapshot()
    assert both.items() > original.items() and len(both) == len(original) + 4
    assert files and all(path.read_bytes() == content for path, content in files.items())
    report_again()
    assert snapshot() == both


@pytest.mark.parametrize(
    "move", [shutil.move, lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old))]
)
def test_a_moved_project_stays_itself(move, lab, group_file, elsewhere, without_tables):
    """By a rename, or to another file system. A copy that is made later is still told from it."""
    write_sweep(widths=[4], datasets="a")
    with chdir(first := copy_project(lab, elsewhere / "first")):
        run_suite()
    before = snapshot().keys()
    move(first, elsewhere / "second")
    with chdir(elsewhere / "second"):
        report_again()
    assert snapshot().keys() == before
    with chdir(copy_project(elsewhere / "second", first)):
        report_again()
    assert len(snapshot()) == 2 * len(before)


def test_a_copy_does_not_take_the_runs_that_its_original_wrote_before_there_were_claims(
    lab, group_file, elsewhere, without_tables
):
    write_sweep(widths=[4], datasets="a")
    run_suite()
    experiment = client().get_experiment_by_name("suite")
    (claim,) = (name for name in experiment.tags if name.startswith("timesurl.owner."))
    client().delete_experiment_tag(experiment.experiment_id, claim)
    for run in all_runs():
        client().set_tag(run.info.run_id, "timesurl.store", json.loads(experiment.tags[claim])["store"])
    original = snapshot()
    with chdir(copy_project(lab, elsewhere / "copy")):
        report_again()
    report_again()
    assert snapshot().items() > original.items() and len(snapshot()) == 2 * len(original)


def test_a_project_that_is_copied_with_its_mlflow_keeps_its_runs_there(project, elsewhere):
    write_sweep(datasets="a")
    run_suite()
    before, report = snapshot(), next(Path("mlartifacts").glob("*/artifacts/report.html"))
    page = report.read_bytes()
    with chdir(copy_project(project, elsewhere / "copy")):
        write_sweep(widths=[4], datasets="a")
        report_again()
        assert snapshot().keys() == before.keys() and report.read_bytes() != page
    assert snapshot() == before and report.read_bytes() == page


def test_a_server_tells_a_copy_on_another_machine_from_another_login_node(tmp_path, monkeypatch):
    from timesurl.tracking.owners import Claim, find_owner

    monkeypatch.setenv("MLFLOW_TRACKING_URI", "http://127.0.0.1")  # is never asked
    mine = Claim.of(tmp_path)
    assert find_owner(mine, {"me": replace(mine, host="login2")}) == "me"
    for place in (mine.place, str(tmp_path / "not here")):
        assert find_owner(mine, {"them": replace(mine, host="laptop", inode=0, place=place)}) is None


# An MLflow that has renamed what `timesurl ui` needs to adapt its server.
NEWER_MLFLOW = """
import mlflow.server.constants
del mlflow.server.constants.BACKEND_STORE_URI_ENV_VAR
from timesurl.cli import main
main()
"""


def report_with_the_other(plan, barrier):
    with chdir(Path(plan.results).parent):
        barrier.wait()
        update_outputs(plan)


def test_two_writers_share_the_plain_server_that_a_newer_mlflow_gives(
    lab, elsewhere, empty_database, monkeypatch
):
    write_sweep()
    plans = [compute()[0]]
    with chdir(copy_project(lab, elsewhere / "copy")):
        write_sweep(widths=[2, 6])
        plans.append(compute()[0])
    shutil.copy(empty_database, elsewhere / "mlflow.db")
    with serving(elsewhere, [sys.executable, "-P", "-c", NEWER_MLFLOW]) as (address, log):
        with urllib.request.urlopen(address) as page:
            assert b"<title>MLflow" in page.read() and "its plain interface" in log.read_text()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        forks = multiprocessing.get_context("fork")
        barrier = forks.Barrier(2)
        writers = [forks.Process(target=report_with_the_other, args=(plan, barrier)) for plan in plans]
        for writer in writers:
            writer.start()
        for writer in writers:
            writer.join()
        assert [writer.exitcode for writer in writers] == [0, 0]

        assert len(all_runs("tags.superseded = 'false'")) == len(all_runs()) == 2 * (4 + 4 + 2 + 1)
        for plan, widths in zip(plans, ([4, 6], [2, 6]), strict=True):
            assert sorted({cell.params["width"] for cell in cells(plan)}) == widths
            project = f"tags.project = '{Path(plan.results).parent.name}/results'"
            (report,) = all_runs(f"tags.stage = 'report' and {project}")
            copy = client().download_artifacts(report.info.run_id, "results.jsonl", str(elsewhere))
            assert Path(copy).read_bytes() == (plan.folder / "results.jsonl").read_bytes()
        theirs = snapshot("tags.project = 'copy/results'")
        write_sweep(widths=[4])
        report_again()
        assert snapshot("tags.project = 'copy/results'") == theirs
        assert len(all_runs("tags.superseded = 'true'")) == 2 + 2 + 1
