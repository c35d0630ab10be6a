import sys
from collections import Counter
from pathlib import Path

import pytest

from tests.bench.conftest import forget_code
from tests.bench.helpers import SNAKEMAKE, call
from timesurl.bench.planner import make_plan
from timesurl.bench.settings import WORKFLOW_ROOT, Settings
from timesurl.bench.source import code_hash, search_working_folder
from timesurl.bench.suite import built_in_methods
from timesurl.errors import InputError

SECTION = "classification: {datasets: [GunPoint], methods: [timesurl]}\n"


def plan_of(text):
    Path("suite.yaml").write_text(text)
    return make_plan(Settings(suite="suite.yaml"))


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
        (SECTION + "methods: {dtw: {class: toys.Toy}}", "a built-in method has this name"),
        (SECTION.replace("timesurl", "m") + "methods: {m: {class: toys.Toi}}", "unknown class 'Toi'"),
        (SECTION.replace("timesurl", "m") + "methods: {m: {class: tois.Toy}}", "no module 'tois'"),
        (SECTION.replace("timesurl", "m") + "methods: {m: {like: m}}", "circle"),
        (
            SECTION.replace("GunPoint", "d") + "datasets: {d: {train: x.ts, test: a_TEST.tsv}}",
            r"no file .*x\.ts",
        ),
        (SECTION.replace("GunPoint", "ETTh1"), "ETTh1 is a data set for forecasting"),
        (SECTION.replace("}", ", published: [TS2Vek]}"), "unknown published method"),
        (SECTION.replace("}", ", only: {dtw: [GunPoint]}}"), "'dtw' is not among this section's methods"),
        (SECTION.replace("}", ", only: {timesurl: [Beef]}}"), "'Beef' is not among this section's data"),
        ("extends: suite.yaml", "circle"),
        ("seeds: [0]", "no section"),
        ("a: [", "not valid YAML"),
        ("", "a mapping"),
    ],
)
def test_a_wrong_suite_is_named_and_explained(lab, text, message):
    with pytest.raises(InputError, match=rf"(?s)suite\.yaml: .*{message}"):
        plan_of(text)


@pytest.mark.parametrize("config", [{"sute": "demo"}, {"device": "gpu"}, {"results": "a{b}"}])
def test_wrong_configuration(config):
    with pytest.raises(InputError):
        Settings.from_config(config)


def test_the_paper_suite_has_every_table_and_method(lab):
    plan = make_plan(Settings())
    counts = Counter((cell.task, cell.method) for cell in plan.cells)
    assert counts["classification", "timesurl"] == 3 * 158 and counts["classification", "dtw"] == 158
    assert counts["ablation", "timesurl-no-mixing"] == 3 * 30 and counts["transfer", "timesurl"] == 3 * 28
    assert counts["forecasting", "informer"] == 3 * 25 and counts["anomaly", "donut"] == 3 * 2
    assert {method for _, method in counts} == set(built_in_methods())
    runnable = [index for index, cell in enumerate(plan.cells) if plan.datasets[cell.data].name != "Yahoo"]
    assert sorted(i for job in plan.jobs.values() if job.stage == "evaluate" for i in job.cells) == runnable
    assert len(plan.jobs) < len(plan.cells) / 3
    # Table 5's first row is Table 1's result.
    same = {key: key for key in plan.datasets}
    keys = [
        {plan.record_key(c, same) for c in plan.cells if c.task == task}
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
    assert not Path("data").exists()


def test_planning_imports_nothing_heavy(lab):
    code = "import sys; from timesurl.bench import driver; driver.prepare(driver.Settings('demo'))"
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


def test_code_hash_follows_imports_and_ignores_comments(lab):
    search_working_folder()
    hashes = []
    for body in ("return X", '"""Doc."""\n    return (X)  # why', "return -X"):
        Path("toy_parts.py").write_text(f"def features(X):\n    {body}\n")
        forget_code()
        hashes.append(code_hash("toys.Toy"))
    assert hashes[0] == hashes[1] != hashes[2]
