"""Selecting cells, sweeping parameters, and reusing another run's results."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.bench.helpers import DATASETS, compute, plan_of, write_suite
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run.driver import examine
from timesurl.bench.run.invocation import Invocation
from timesurl.bench.suite.settings import Settings
from timesurl.cli.snakemake import snakemake_arguments
from timesurl.errors import InputError


def to_run(*arguments):
    invocation = Invocation.parse(list(arguments))
    plan = make_plan(invocation.settings(invocation.config))
    return plan, [plan.cells[index] for index in sorted({i for job in plan.jobs.values() for i in job.cells})]


def summary(**settings):
    return examine(Settings("suite.yaml", **settings), Invocation())[0]


def test_a_target_and_keys_limit_the_jobs_and_not_the_suite(lab):
    plan, cells = to_run("table5", "--config", "datasets=ERing", "seeds=0")
    assert [(cell.task, cell.seed) for cell in cells] == [("ablation", 0)] * 6 and len(plan.cells) > 5000
    assert [plan.datasets[key].name for key in plan.needed_data] == ["ERing"]
    assert [name.rpartition("_")[0] for name in plan.jobs] == ["timesurl+5_ERing_classification_seed0"]


def test_keys_and_options_select_alike(lab):
    keys = ["suite=demo", "tables=1,5", "datasets=GunPoint,UEA", "methods=timesurl", "seeds=0"]
    options = {
        "suite": "demo",
        "tables": ["1", "5"],
        "datasets": ["GunPoint", "UEA"],
        "methods": ["timesurl"],
    }
    cells = to_run("--config", *keys)[1]
    assert (
        len(cells) == 3 + 2
        and cells == to_run(*snakemake_arguments([], options | {"seeds": [0]}, 1, None))[1]
    )


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("datasets=GunPiont", "did you mean 'GunPoint'"),
        ("tables=6", "unknown table '6'"),
        ("methods=sr", "none of its"),
    ],
)
def test_a_selection_of_nothing_is_an_error(lab, key, message):
    with pytest.raises(InputError, match=message):
        to_run("--config", "suite=demo", "tables=1", key)


def test_a_grid_gives_a_method_for_each_combination(lab):
    plan = plan_of(
        "methods: {m: {like: timesurl, grid: {mix_share: [0.0, 0.3], max_length: [50]}}}\n"
        "imputation: {datasets: [Daphnet], methods: [m]}",
        methods=("m[mix_share=0.3,max_length=50]",),
    )
    assert [(cell.method, cell.params) for cell in plan.cells] == [
        ("m[mix_share=0.0,max_length=50]", {"mix_share": 0.0, "max_length": 50}),
        ("m[mix_share=0.3,max_length=50]", {"mix_share": 0.3, "max_length": 50}),
    ]
    assert [job.cells for job in plan.jobs.values()] == [[1]]
    assert Settings.from_config({"methods": "m[a=1,b=2], n"}).methods == ("m[a=1,b=2]", "n")


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("grid: {mix_shar: [0.1]}", "did you mean 'mix_share'"),
        ("select: validation", "no `grid`"),
        ("grid: {a: []}", "at least 1"),
        ("grid: {mix_share: [0.1]}, select: test", "only timesurl-oracle and ts2vec-oracle may"),
    ],
)
def test_a_wrong_grid_is_explained(lab, method, message):
    with pytest.raises(InputError, match=message):
        plan_of(
            f"methods: {{m: {{like: timesurl, {method}}}}}\nablation: {{datasets: [ERing], methods: [m]}}"
        )


def test_an_oracle_takes_the_best_test_score_from_the_fits_that_tuning_made(lab):
    np.savetxt(
        "a_TEST.tsv",
        np.c_[np.arange(300) % 2, np.random.default_rng(0).normal(0.5, 1, (300, 10))],
        "%.4g",
        "\t",
    )
    small = {"params": {"n_steps": 2}, "grid": {"learning_rate": [0.0, 0.03, 0.001]}}
    methods = {"timesurl-tuned": small, "timesurl-oracle": small, "each": {"like": "timesurl"} | small}
    section = {"datasets": ["a"], "methods": list(methods)}
    plan_of(yaml.safe_dump({"methods": methods, "datasets": DATASETS, "classification": section}))
    tuned, oracle, *each = cell_states(compute()[0])
    scores = [state.record["metrics"][""]["accuracy"] for state in each]
    assert list(oracle.record["test"].values()) == scores and len(set(scores)) > 1
    assert oracle.record["metrics"][""]["accuracy"] == max(scores) and oracle.key != tuned.key
    assert len(list(Path("results/store/checkpoints").iterdir())) == 3


def test_selection_goes_by_validation_even_where_the_test_split_disagrees(lab):
    """The first step tells the classes apart in training, and the second in the test split."""
    Path("steps.py").write_text(
        "from timesurl.errors import Diverged\n"
        "class Step:\n"
        "    def __init__(self, step): self.step = step\n"
        "    def fit(self, X, y):\n"
        "        if self.step < 0: raise Diverged('too fast')\n"
        "    def predict(self, X): return (X[:, self.step, 0] > 0).astype(int).astype(str)\n"
    )
    for split, row in (("TRAIN", "{0}\t{0}\t{1}\n"), ("TEST", "{0}\t{1}\t{0}\n")):
        Path(f"a_{split}.tsv").write_text("".join(row.format(i % 2, 1 - i % 2) for i in range(20)))
    method = {"class": "steps.Step", "grid": {"step": [-1, 1, 0]}, "select": "validation"}
    section = {"datasets": ["a"], "methods": ["tuned"]}
    plan_of(yaml.safe_dump({"methods": {"tuned": method}, "datasets": DATASETS, "classification": section}))
    [state] = cell_states(compute()[0])
    assert state.record["validation"] == {"tuned[step=1]": 0, "tuned[step=0]": 1}
    assert (state.record["params"], state.record["metrics"]) == ({"step": 0}, {"": {"accuracy": 0}})


def test_choosing_among_encoders_pretrains_each_once(lab):
    write_suite({"x": {}})
    suite = yaml.safe_load(Path("suite.yaml").read_text())
    suite["methods"]["x"] |= {"grid": {"width": [1, 2, 3]}, "select": "validation"}
    plan_of(yaml.safe_dump(suite))
    assert compute()[1] == 2 * 3


def test_the_reference_run_counts_only_where_it_is_asked_for(lab):
    section = (
        "classification: {datasets: [ItalyPowerDemand], "
        "methods: [timesurl, infots, ts2vec, tloss, tnc, tstcc, tst, dtw, minirocket, timesurl-plus, mine]}\n"
        "methods: {mine: {like: timesurl, params: {mix_share: 0.2}}}\n"
    )
    plan_of(f"reuse: [reference]\n{section}")
    assert "11 cells, 1 to run" in summary() and "10 cells are taken from other runs" in summary()
    plan_of(section)
    assert "11 cells, 11 to run" in summary()
