"""A score that is shown is one that today's code gives on today's data, and a computed one is not lost."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from tests.bench.conftest import forget_code
from tests.bench.helpers import DATASETS, compute, plan_of, statuses, write_suite
from timesurl.bench.cells import digest
from timesurl.bench.plan.current import read_plan
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run.driver import examine, lock_results, prepare
from timesurl.bench.run.forget import forget
from timesurl.bench.run.invocation import Invocation
from timesurl.bench.store import Store
from timesurl.bench.suite.settings import Settings
from timesurl.results import CellResult, SuiteResults

SETTINGS = Settings("suite.yaml")
COPIED = ("metrics", "params", "device", "code_version", "data_fingerprint")


def run():
    """Compute the suite and freeze its plan, as the workflow does. Return the number of fits."""
    plan, count = compute()
    plan.write(SETTINGS.plan_file)
    return count


def current(suite="suite.yaml"):
    forget_code()
    return read_plan(suite, Path("results"))


def summary(**settings):
    forget_code()
    return examine(Settings("suite.yaml", **settings), Invocation())[0]


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def export(plan, path):
    """A results file with the plan's scores, as release 0.2.0 would fill it."""
    cells = [
        CellResult(
            *(state.cell.task, state.dataset, state.cell.method, state.cell.seed, "done"),
            source=state.source,
            key=state.key,
            **{name: state.record[name] for name in COPIED},
        )
        for state in cell_states(plan)
    ]
    cells = [replace(one, metrics={one.source: one.metrics[""]}) for one in cells]
    groups = {data.name: data.group for data in plan.datasets.values()}
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    SuiteResults("theirs", cells, groups, **plan.report).write(Path(path))


def colleague(methods, path="theirs/results.jsonl", **more):
    write_suite(methods, **more)
    export(compute(results="elsewhere")[0], path)


@pytest.mark.parametrize(
    ("file", "old", "new", "pending", "note"),
    [
        ("toys.py", "width=4", "width=5", 4, "the code of toys.Toy"),
        ("toys.py", "def transform", "def def", 4, "the code of toys.Toy"),
        ("suite.yaml", "width: 2", "width: 3", 2, "the settings of y"),
        ("pass", "1", "2", 2, "the settings of y"),
        ("a_TEST.tsv", "7", "8", 2, "the data of a"),
    ],
)
def test_an_edit_makes_the_scores_that_it_outdates_pending(lab, file, old, new, pending, note):
    Path("pass").write_text("1")
    write_suite({"x": {}, "y": {"width": 2, "script": "pass"}})
    run()
    before = Path(file).read_text()
    edit(file, old, new)
    plan = current()
    assert list(statuses(plan).values()).count("pending") == pending and note in plan.notes[0]
    Path(file).write_text(before)
    plan = current()
    assert set(statuses(plan).values()) == {"done"} and not plan.notes


def test_the_current_plan_leaves_a_live_runs_files_alone(lab):
    write_suite({"x": {}})
    run()
    edit("a_TEST.tsv", "7", "8")
    edit("toys.py", "width=4", "width=5")
    lock_results(str(lab / "results"))
    before = {path: path.read_bytes() for path in Path("results").rglob("*.json")}
    assert set(statuses(current("suite")).values()) == {"pending"}
    assert before == {path: path.read_bytes() for path in Path("results").rglob("*.json")}


def test_a_store_without_its_project_still_shows_its_scores(lab):
    write_suite({"x": {}})
    run()
    for path in Path().glob("*.*"):
        path.unlink()
    plan = current("suite")
    assert set(statuses(plan).values()) == {"done"} and "as it was last run" in plan.notes[0]


def with_a_built_in_set():
    """Made-up files of Beef's shape."""
    Path("data/ucr/Beef").mkdir(parents=True)
    for split in ("TRAIN", "TEST"):
        rows = np.column_stack([1 + np.arange(30) % 5, np.random.default_rng(0).normal(size=(30, 470))])
        np.savetxt(f"data/ucr/Beef/Beef_{split}.tsv", rows, delimiter="\t", fmt="%.3g")
    write_suite({"x": {}}, classification={"datasets": ["a", "Beef"], "methods": ["x"]})


def with_ids_by_absolute_path():
    """As both releases wrote them."""
    plan, shelf = json.loads(SETTINGS.plan_file.read_bytes()), Store("results").fingerprints
    for key, data in plan["datasets"].items():
        former = f"{key[:-12]}{digest(data['name'], data['kind'], data['spec'])[:12]}"
        shelf.path(key).rename(shelf.path(former))
        edit(SETTINGS.plan_file, key, former)
    plan = json.loads(SETTINGS.plan_file.read_bytes())
    SETTINGS.plan_file.write_text(json.dumps({k: v for k, v in plan.items() if k != "data"}))


@pytest.mark.parametrize(("released", "with_data"), [(False, True), (True, True), (True, False)])
def test_a_moved_project_keeps_every_score(lab, tmp_path_factory, released, with_data):
    with_a_built_in_set()
    run()
    ids = set(make_plan(SETTINGS).datasets)
    if released:
        with_ids_by_absolute_path()
    moved = shutil.copytree(lab, tmp_path_factory.mktemp("far") / "project")
    shutil.rmtree("data")
    os.chdir(moved)
    if not with_data:
        shutil.rmtree("data")
    assert set(make_plan(SETTINGS).datasets) == ids
    assert set(statuses(current()).values()) == {"done"}

    plan, _ = prepare(Settings("suite.yaml", datasets=("a",)), Invocation())
    assert not plan.jobs and list(statuses(plan).values()) == ["done"] * 2
    prepare(SETTINGS, Invocation())  # it would download Beef, if that is absent, and the download may fail
    assert list(statuses(current()).values()) == ["done"] * 2


@pytest.mark.parametrize("read", [True, False])
def test_forgetting_a_reused_cell_computes_it(lab, read):
    transfer = {"sources": ["a"], "targets": ["b"], "methods": ["x"]}
    colleague({"x": {}, "y": {"width": 2}}, transfer=transfer)
    write_suite({"x": {}, "y": {"width": 2}}, transfer=transfer, reuse=["theirs/results.jsonl"])
    plan = compute()[0] if read else make_plan(SETTINGS)
    assert forget(plan, method=["x"], dataset=["a"]) == 2  # the transfer from `a` shares its pretraining
    assert "2 to run" in summary() and "`timesurl forget` has set them aside" in summary()
    plan, count = compute()
    assert count == 1 and [state.status for state in cell_states(plan)] == ["done"] * 6
    assert sum("origin" in state.record for state in cell_states(plan)) == 4


def test_a_reused_record_has_the_settings_of_a_local_one(lab):
    edit("toys.py", "class Toy:", "SHAPE = (1, 2)\n\n\nclass Toy:")
    edit("toys.py", "random_state=0)", "random_state=0, shape=SHAPE, device='auto')")
    swept = {"class": "toys.Toy", "grid": {"width": [1, 3]}, "select": "validation"}
    suite = {"methods": {"x": {"class": "toys.Toy", "params": {"width": 2}}, "y": swept}, "seeds": [3]}
    suite |= {"datasets": DATASETS, "classification": {"datasets": ["a"], "methods": ["x", "y"]}}
    Path("suite.yaml").write_text(yaml.safe_dump(suite))
    local = compute(results="elsewhere")[0]
    export(local, "theirs/results.jsonl")
    Path("suite.yaml").write_text(yaml.safe_dump(suite | {"reuse": ["theirs/results.jsonl"]}))
    plan, count = compute()
    assert count == 0
    for ours, theirs in zip(cell_states(local), cell_states(plan), strict=True):
        for name in ("all_params", "params", "options", "class", "chosen"):
            assert ours.record.get(name) == theirs.record.get(name)
    texts = {"width": "2", "script": "", "random_state": "3", "shape": "(1, 2)", "device": "cpu"}
    assert cell_states(local)[0].record["all_params"] == texts


@pytest.mark.parametrize(
    "path", ["timesurl.TimesURL", "timesurl.TimesURLPlus", "baselines.informer.Informer"]
)
def test_the_defaults_that_the_source_shows_are_those_of_the_class(path):
    from timesurl.bench.keys.signatures import default_texts
    from timesurl.bench.run.provenance import ran_on
    from timesurl.methods.creating import method_class

    assert default_texts(path) == ran_on(method_class(path)(), {})["all_params"]


def test_a_record_has_the_defaults_of_a_plain_class_and_of_its_parent(lab):
    Path("child.py").write_text(
        "from toys import Toy\nclass Child(Toy):\n"
        "    def __init__(self, depth=[1, 2], pool=max, **params):\n        super().__init__(**params)\n"
    )
    plan_of(
        "methods: {m: {class: child.Child, params: {width: 3}}}\n"
        f"datasets: {DATASETS}\nclassification: {{datasets: [a], methods: [m]}}"
    )
    found = cell_states(compute()[0])[0].record["all_params"]
    assert found == {"depth": "[1, 2]", "pool": str(max), "width": "3", "script": "", "random_state": "0"}


def test_a_near_miss_with_the_reference_names_the_cap(lab):
    plan = plan_of("{reuse: [reference], forecasting: {datasets: [ETTh1], methods: [informer]}}")
    [note] = [note for note in plan.notes if "cap_hours" in note]
    assert (
        "informer on ETTh1 are not taken from reference: `cap_hours` is 0.25 there, and not set here" in note
    )


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        (
            "suite.yaml",
            "width: 2",
            "width: 3",
            "2 cell(s) of x on a, b are not taken from theirs/results.jsonl",
        ),
        (
            "suite.yaml",
            "width: 2",
            "script: pass",
            '`script` is not set there, and "pass" here; `width` is 2',
        ),
        ("suite.yaml", "reuse:", "seeds: [1]\nreuse:", "it has other seeds"),
        (
            "suite.yaml",
            "classification:",
            "classification:\n  validation: true",
            "`validation` is false there",
        ),
        ("suite.yaml", "classification:", "clustering:", "has no result for any of this suite's cells"),
        ("toy_parts.py", "0]", "-1]", "the method's code has changed"),
        (
            "b_TRAIN.tsv",
            "7",
            "8",
            "1 cell(s) of x on b are not taken from theirs/results.jsonl: the data differ",
        ),
    ],
)
def test_a_near_miss_says_what_differs(lab, file, old, new, said):
    colleague({"x": {"width": 2}})
    write_suite({"x": {"width": 2}}, reuse=["theirs/results.jsonl"])
    assert "0 to run" in summary() and "theirs" not in summary()
    edit(file, old, new)
    assert said in summary()


def test_two_reused_files_of_one_name_are_told_apart(lab):
    files = ["one/results/suite/results.jsonl", "two/results/suite/results.jsonl"]
    colleague({"x": {}}, files[0])
    colleague({"y": {"width": 2}}, files[1])
    write_suite({"x": {}, "y": {"width": 2}}, reuse=files)
    origins = {state.cell.method: state.record["origin"] for state in cell_states(compute()[0])}
    assert origins == {"x": files[0], "y": files[1]}


def test_an_own_method_with_a_built_in_name_inherits_nothing(lab):
    Path("base.yaml").write_text("methods: {timesurl: {params: {n_steps: 5}, max_seeds: 1}}")
    plan = plan_of(
        "extends: base.yaml\nseeds: [0, 1]\n"
        "methods: {raw: {class: toys.Toy}, timesurl: {class: toys.Toy, label: Mine}, twin: {like: raw},"
        " ts2vec: {like: ts2vec, params: {n_steps: 1}}}\n"
        "classification: {datasets: [Beef], methods: [raw, twin, timesurl, timesurl-no-mixing, ts2vec]}\n"
        "forecasting: {datasets: [ETTh1], methods: [timesurl]}"
    )
    found = {(cell.method, cell.path, json.dumps(cell.params)) for cell in plan.cells}
    assert found == {
        *((name, "toys.Toy", "{}") for name in ("raw", "twin", "timesurl")),
        ("timesurl-no-mixing", "timesurl.TimesURL", '{"mix_share": 0.0}'),
        ("ts2vec", "baselines.ts2vec.TS2Vec", '{"n_steps": 1}'),
    }
    assert len(plan.cells) == 12 and not plan.report["overrides"]
    assert plan.report["own_methods"] == {"raw": "", "twin": "", "timesurl": "Mine", "ts2vec": ""}
    section = "classification: {datasets: [Beef], methods: [%s]}\nmethods: {%s: {class: toys.Toy}}"
    costs = [[job.seconds for job in plan_of(section % (one, one)).jobs.values()] for one in ("tst", "m")]
    assert costs[0] == costs[1]


def test_an_own_set_with_a_built_in_name_inherits_nothing(lab):
    Path("long.csv").write_text("step,value\n" + "".join(f"{i},{i % 7}\n" for i in range(100)))
    text = (
        "datasets: {%s: {path: long.csv}, GunPoint: {train: a_TRAIN.tsv, test: a_TEST.tsv}}\n"
        "forecasting: {datasets: [%s], methods: [seasonal-naive, informer]}"
    )
    taken, other = (plan_of(text % (name, name)) for name in ("ETTm1", "mine"))
    assert [(c.params, c.options) for c in taken.cells] == [(c.params, c.options) for c in other.cells]
    assert [data.group for data in taken.datasets.values()] == ["own"]
    assert "GunPoint" not in taken.report["tuning_sets"] and "CBF" in taken.report["tuning_sets"]


def test_a_key_that_only_built_in_methods_have_is_not_ignored_in_silence(lab):
    plan = plan_of(
        "methods: {m: {class: toys.Toy, role: paper, label: M}, dtw: {label: D}}\n"
        "classification: {datasets: [Beef], methods: [m]}"
    )
    assert plan.notes == ["These keys have no effect in a suite: methods.m.role, methods.dtw.label."]
