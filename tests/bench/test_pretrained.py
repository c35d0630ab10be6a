"""Methods that need an optional extra, or weights that the `download` stage fetches."""

import sys
from pathlib import Path

import yaml

from tests.baselines import tiny_chronos
from tests.bench.helpers import DATASETS, compute, fits, plan_of, planned, run, statuses
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run.driver import examine
from timesurl.bench.run.invocation import Invocation
from timesurl.bench.suite.settings import Settings

FETCHING = """
from pathlib import Path

from toys import Toy


class Fetching(Toy):
    def __init__(self, model="good"):
        super().__init__(script=f"assert Path('{model}.fetched').exists()")
        self.model = model

    def download(self):
        assert self.model == "good", "no such model"
        Path("good.fetched").touch()
"""


def write(methods, names=()):
    section = {"datasets": ["a"], "methods": [*methods, *names]}
    return plan_of(yaml.safe_dump({"methods": methods, "datasets": DATASETS, "classification": section}))


def test_without_the_extra_cells_say_how_to_install_it_and_the_others_run(lab, monkeypatch):
    monkeypatch.setitem(sys.modules, "chronos", None)
    write({}, ["chronos-2", "raw"])
    plan = compute()[0]
    assert statuses(plan) == {("chronos-2", "a"): "unavailable", ("raw", "a"): "done"}
    advice = "pip install -e '.[chronos]'"
    assert advice in cell_states(plan)[0].record["reason"] and not plan.needed_weights
    assert advice in examine(Settings("suite.yaml"), Invocation())[0]


def test_weights_that_cannot_be_fetched_hold_back_no_other_method(lab):
    Path("fetching.py").write_text(FETCHING)
    fetching = {"class": "fetching.Fetching", "weights": "model", "cost": {"fixed": 1}}
    plan = write({"good": fetching, "bad": fetching | {"params": {"model": "bad"}}}, ["raw"])
    assert sorted(cell.weights for cell in plan.needed_weights.values()) == ["bad", "good"]
    assert [len(job.cells) for job in plan.jobs.values()] == [1, 1, 1]


def test_the_download_target_fetches_weights(lab):
    Path("fetching.py").write_text(FETCHING)
    write({"good": {"class": "fetching.Fetching", "weights": "model"}})
    run("download")
    assert Path("good.fetched").exists() and not fits()


def test_results_follow_a_folders_content_and_outlast_the_extra(lab, monkeypatch):
    tiny_chronos.save("chronos-bolt", "tiny")
    write({"chronos-bolt": {"params": {"model": "tiny"}}})
    assert statuses(compute()[0]) == {("chronos-bolt", "a"): "done"}
    first = cell_states(compute()[0])[0].key
    with monkeypatch.context() as patched:
        patched.setitem(sys.modules, "chronos", None)
        assert statuses(compute()[0]) == {("chronos-bolt", "a"): "done"}
    tiny_chronos.save("chronos-bolt", "tiny", seed=1)
    assert cell_states(planned())[0].key != first
