import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.bench.helpers import SNAKEMAKE, call, plan_of
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.suite.reading import built_in_methods
from timesurl.bench.suite.settings import Settings
from timesurl.errors import InputError
from timesurl.shipped import WORKFLOW_ROOT

SECTION = "classification: {datasets: [GunPoint], methods: [timesurl]}\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SECTION.replace("GunPoint", "GunPiont"), "unknown data set 'GunPiont'; did you mean 'GunPoint'"),
        (SECTION.replace("[timesurl]", "[ts2vek]"), "unknown method 'ts2vek'; did you mean 'ts2vec'"),
        (
            SECTION.replace("methods", "method"),
            "classification.method: unknown key 'method'; did you mean 'methods'",
        ),
        (SECTION + "sedes: [1]", "unknown key 'sedes'"),
        (SECTION + SECTION, "'classification' is repeated"),
        (SECTION + "seeds: [1.5]", "seeds.0"),
        (
            SECTION + "methods: {timesurl: {params: {n_step: 3}}}",
            "unknown parameter 'n_step'; did you mean 'n_steps'",
        ),
        (SECTION + "methods: {timesurl: {params: {random_state: 3}}}", "the run sets `random_state`"),
        (SECTION + "methods: {timsurl: {params: {n_steps: 3}}}", "did you mean 'timesurl'"),
        (SECTION.replace("}", ", sedes: [1]}"), "classification.sedes: .*did you mean 'seeds'"),
        (SECTION.replace("}", ", horizon: [1]}"), r"'horizon' \(known: datasets, methods, only, pub"),
        (
            SECTION + "methods: {m: {class: toys.Toy, step: 1}}",
            r"unknown key 'step' \(known: cap_hours, class",
        ),
        (SECTION + "methods: {m: {class: toys.Toy, cost: {param: 1}}}", r"'param' \(known: checkpoint_mb"),
        (SECTION + "datasets: {d: {lable: y}}", "did you mean 'label'"),
        (SECTION + "datasets: {UCR: {path: a_TEST.tsv}}", "stands for an archive"),
        (
            SECTION.replace("GunPoint", "UCR") + "datasets: {Beef: {train: a_TRAIN.tsv, test: a_TEST.tsv}}",
            "datasets.Beef: the suite also runs the whole archive",
        ),
        (SECTION.replace("timesurl", "m") + "methods: {m: {class: toys.Toi}}", "unknown class 'Toi'"),
        (SECTION.replace("timesurl", "m") + "methods: {m: {class: tois.Toy}}", "no module 'tois'"),
        (SECTION.replace("timesurl", "m") + "methods: {m: {like: m}}", "circle"),
        (
            SECTION.replace("GunPoint", "d") + "datasets: {d: {train: x.ts, test: a_TEST.tsv}}",
            r"no file .*x\.ts",
        ),
        (SECTION.replace("GunPoint", "ETTh1"), "ETTh1 is a data set for imputation and forecasting"),
        (SECTION.replace("}", ", published: [TS2Vek]}"), "unknown published method"),
        (SECTION.replace("}", ", only: {dtw: [GunPoint]}}"), "'dtw' is not among this section's methods"),
        (SECTION.replace("}", ", only: {timesurl: [Beef]}}"), "'Beef' is not among this section's data"),
        (
            SECTION + "methods: {timesurl: {params: {instance_universum: flase}}}",
            "`instance_universum` must be true or false, got 'flase'",
        ),
        (SECTION + "methods: {timesurl: {params: {mix_share: [0.1, 0.2]}}}", "`mix_share` must be a number"),
        (SECTION + "methods: {timesurl: {params: {n_steps: 2.5}}}", "must be a whole number or null"),
        (
            SECTION + "methods: {timesurl: {dataset_params: {GunPiont: {n_steps: 1}}}}",
            "did you mean 'GunPoint'",
        ),
        (SECTION + "methods: {timesurl: {task_params: {anomalies: {n_steps: 1}}}}", "did you mean 'anomaly'"),
        (SECTION + "methods: {timesurl: {cost: {step: 2 * lenght}}}", "'lenght' is undefined"),
        (SECTION.replace("timesurl", "dtw") + "methods: {dtw: {cap_hours: 1}}", "`cap_hours` needs"),
        ("forecasting: {datasets: [ETTh1], horizons: [0]}", "above 0"),
        ("extends: suite.yaml", "circle"),
        ("seeds: [0]", "no section"),
        ("a: [", "not valid YAML"),
        ("", "a mapping"),
    ],
)
def test_a_wrong_suite_is_named_and_explained(lab, text, message):
    with pytest.raises(InputError, match=rf"(?s)suite\.yaml: .*{message}"):
        plan_of(text)


@pytest.mark.parametrize(
    "config",
    [{"sute": "demo"}, {"device": "gpu"}, {"results": "a{b}"}, {"max_hours": "4h"}, {"max_hours": 0}],
)
def test_wrong_configuration(config):
    with pytest.raises(InputError):
        Settings.from_config(config)


def test_the_paper_suite_has_every_table_and_method(lab):
    plan = make_plan(Settings(suite="paper-full"))
    assert not any(cell.steps_capped for cell in plan.cells)
    counts = Counter((cell.task, cell.method) for cell in plan.cells)
    assert counts["classification", "timesurl"] == 3 * 158 and counts["classification", "dtw"] == 158
    assert counts["ablation", "timesurl-no-mixing"] == 3 * 30 and counts["transfer", "timesurl"] == 3 * 28
    assert counts["forecasting", "informer"] == 3 * 25 and counts["anomaly", "donut"] == 3 * 2
    elsewhere = {cell.method for suite in ("gap", "modern") for cell in make_plan(Settings(suite)).cells}
    unused = set(built_in_methods()) - {method for _, method in counts} - elsewhere
    assert {built_in_methods()[method].role for method in unused} <= {"addition", "control"}
    runnable = [index for index, cell in enumerate(plan.cells) if plan.datasets[cell.data].name != "Yahoo"]
    assert sorted(i for job in plan.jobs.values() if job.stage == "evaluate" for i in job.cells) == runnable
    assert len(plan.jobs) < len(plan.cells) / 3
    # Table 5's first row is Table 1's result.
    same = {key: key for key in plan.datasets}
    keys = [
        {plan.record_keys(c, same)[0] for c in plan.cells if c.task == task}
        for task in ("ablation", "classification")
    ]
    assert len(keys[0] & keys[1]) == 3 * 30


def test_a_dry_run_of_the_paper_needs_no_data(lab):
    output = call(*SNAKEMAKE, "--dry-run", "--quiet=rules")
    assert (
        "cells" in output
        and "hours" in output
        and "pretrain" in output
        and "Yahoo S5 is not available" in output
    )
    assert not Path("data").exists() and not Path("results").exists()


def test_planning_imports_nothing_heavy(lab):
    code = "import sys; from timesurl.bench.run import driver as d;"
    code += "d.prepare(d.Settings('demo'), d.Invocation())"
    code += "; assert not {'torch', 'sklearn', 'mlflow', 'aeon'} & set(sys.modules)"
    assert "Suite demo" in call(sys.executable, "-c", code)


def test_ablations_follow_an_override_and_the_report_is_told(lab):
    plan = plan_of("methods: {timesurl: {params: {learning_rate: 1e-4}}}\nablation: {datasets: [ERing]}")
    assert [cell.params["learning_rate"] for cell in plan.cells] == [0.0001] * 6
    assert plan.report["overrides"]["timesurl-no-mixing"] == {"learning_rate": 0.0001}


def test_a_section_limits_methods_and_has_its_own_seeds(lab):
    plan = plan_of(
        "seeds: [1]\nablation: {datasets: [ERing], methods: [timesurl], seeds: [2, 3]}\n"
        "classification: {datasets: [Beef, UEA], methods: [ts2vec, tnc, tst],"
        " only: {tnc: [ERing], tst: [UEA]}}"
    )
    assert Counter((cell.method, cell.seed) for cell in plan.cells) == {
        ("ts2vec", 1): 31,
        ("tnc", 1): 1,
        ("tst", 1): 30,
        ("timesurl", 2): 1,
        ("timesurl", 3): 1,
    }


def test_a_failed_download_can_hold_back_no_other_data_set(lab):
    """Two of these sets ship inside aeon."""
    plan = plan_of("classification: {datasets: [Beef, Coffee, GunPoint, OSULeaf], methods: [untrained]}")
    names = [[plan.datasets[key].name for key in plan.job_data(job)] for job in plan.jobs]
    assert names == [["Beef"], ["Coffee"], ["GunPoint", "OSULeaf"]]


def test_extends_merges_and_paths_are_relative_to_their_own_file(lab):
    Path("base").mkdir()
    Path("base/base.yaml").write_text(
        "datasets: {a: {train: ../a_TRAIN.tsv, test: ../a_TEST.tsv}}\nablation: {datasets: [a]}\n" + SECTION
    )
    plan = plan_of("extends: base/base.yaml\nablation: null\nclassification: {datasets: [a]}")
    assert [(cell.task, cell.method, plan.datasets[cell.data].name) for cell in plan.cells] == [
        ("classification", "timesurl", "a")
    ]


@pytest.mark.parametrize(
    "path", sorted((WORKFLOW_ROOT / "workflow/suites").rglob("*.yaml")), ids=lambda p: p.stem
)
def test_shipped_suites_plan(lab, path):
    assert make_plan(Settings(suite=str(path))).jobs


def test_paper_has_every_cell_for_one_seed_and_fits_a_night(lab):
    plan, full = (make_plan(Settings(suite=name)) for name in ("paper", "paper-full"))
    first, every = ([cell for cell in one.cells if cell.seed == 0] for one in (plan, full))
    assert [(c.task, c.data, c.method, c.options) for c in first] == [
        (c.task, c.data, c.method, c.options) for c in every
    ]
    for cell, published in zip(first, every, strict=True):
        if cell.steps_capped:
            assert cell.params["n_steps"] == cell.steps_capped[0] < cell.steps_capped[1]
        else:
            assert cell == published  # so the two suites share it
    assert {cell.seed for cell in plan.cells if cell.method == "tst"} == {0}
    assert {cell.seed for cell in plan.cells if cell.method == "timesurl"} == {0, 1, 2}
    assert sum(job.seconds for job in plan.jobs.values()) <= 350 * 3600
    assert max(job.minutes for job in plan.jobs.values()) <= 8 * 60


def test_a_cap_is_a_number_of_steps_from_the_shape(lab):
    """GunPoint's series have 150 steps, and ItalyPowerDemand's 24."""
    plan = plan_of(
        "methods: {timesurl: {cap_hours: 1, cost: {steps: 200, step: 0.19 * length}}}\n"
        "classification: {datasets: [GunPoint, ItalyPowerDemand]}"
    )
    assert [(cell.params, cell.steps_capped) for cell in plan.cells] == [
        ({"n_steps": 120}, [120, 200]),
        ({}, []),
    ]


def test_a_class_without_visible_parameters_may_be_like_a_built_in_method(lab):
    Path("mine.py").write_text("class Mine:\n    def __init__(self, **settings): ...\n")
    plan = plan_of(SECTION.replace("timesurl", "m") + "methods: {m: {like: timesurl, class: mine.Mine}}")
    assert [job.seconds for job in plan.jobs.values()] == [
        job.seconds for job in plan_of(SECTION).jobs.values()
    ]


def test_a_subclass_that_hands_its_parameters_on_has_its_parents(lab):
    Path("mine.py").write_text(
        "from timesurl import TimesURL\nclass Mine(TimesURL):\n"
        "    def __init__(self, weight=1, **params):\n        super().__init__(**params)"
    )
    suite = (
        SECTION.replace("timesurl", "m") + "methods: {m: {class: mine.Mine, params: {weight: 2, n_steps: 3}}}"
    )
    assert plan_of(suite).jobs
    with pytest.raises(InputError, match="did you mean 'n_steps'"):
        plan_of(suite.replace("n_steps", "n_step"))


def test_a_section_for_a_new_task_shares_the_checkpoints_of_its_view(lab):
    plan = plan_of(SECTION + SECTION.replace("classification", "clustering"))
    same = {key: key for key in plan.datasets}
    assert len({plan.checkpoint_keys(cell, same)[0] for cell in plan.cells}) == 1
    assert len({plan.record_keys(cell, same)[0] for cell in plan.cells}) == 2
