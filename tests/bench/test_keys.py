"""A result is reused when nothing that can change its numbers has changed, and never otherwise."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.bench.conftest import forget_code
from tests.bench.helpers import DATASETS, call, compute, plan_of, write_suite
from timesurl.bench.keys.revisions import revision
from timesurl.bench.plan.states import cell_states
from timesurl.methods.registry import search_working_folder
from timesurl.shipped import WORKFLOW_ROOT, method_definitions

KEYS = """
import json
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.suite.settings import Settings
plan = make_plan(Settings(suite="suite.yaml"))
same = {key: key for key in plan.datasets}
keys = {f"{c.method} {c.task}": [get(c, same) for get in (plan.checkpoint_keys, plan.record_keys)]
        for c in plan.cells}
print(json.dumps(keys))
"""


@pytest.fixture
def checkout(lab):
    """A copy of the code in the working folder. Gives a function that tells whose keys have changed."""
    for folder in ("timesurl", "baselines", "workflow"):
        shutil.copytree(WORKFLOW_ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    Path("mine.py").write_text("from timesurl import TimesURL\nclass Mine(TimesURL): ...")
    Path("suite.yaml").write_text(
        "methods: {mine: {class: mine.Mine}}\n"
        "classification: {datasets: [Beef], methods: [timesurl, timesurl-plus, ts2vec, infots, dtw, mine]}\n"
        "forecasting: {datasets: [Daphnet], methods: [timesurl, timesurl-plus, linear]}\n"
        "anomaly: {datasets: [KDD-135], methods: [timesurl-plus, sr]}"
    )

    def keys():
        return json.loads(call(sys.executable, "-c", KEYS))

    def changed():
        """The cells that would be pretrained again, and those that would be scored again."""
        now = keys()
        return [{cell for cell in before if before[cell][part] != now[cell][part]} for part in (0, 1)]

    before = keys()
    return changed


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def test_an_edited_loss_reruns_just_the_methods_that_use_it(checkout):
    edit("timesurl/model/losses.py", "/ 2  # in (0, 0.5]", "/ 3")
    refitted, rescored = checkout()
    assert refitted == rescored
    assert {cell.split()[0] for cell in refitted} == {"timesurl", "timesurl-plus", "ts2vec", "mine"}


def test_a_method_that_runs_others_by_name_follows_their_code_and_settings(checkout):
    code = "from timesurl.bench.keys.revisions import revision; print(revision(%r))"
    code %= method_definitions()["auto"]["task_classes"]["imputation"]
    found = [call(sys.executable, "-c", code)]
    for change in [
        ("timesurl/plus/hidden_cells.py", "HUBER = 0.3", "HUBER = 0.4"),
        ("workflow/methods.yaml", "imputation: {objective: hidden-cells}", "imputation: {objective: both}"),
    ]:
        edit(*change)
        found.append(call(sys.executable, "-c", code))
    assert len(set(found)) == 3


def test_an_edited_readout_reruns_its_own_task_and_trains_nothing(checkout):
    edit("timesurl/plus/anomaly.py", "LEADS = 16", "LEADS = 8")
    assert checkout() == [set(), {"timesurl-plus anomaly"}]


def test_own_code_counts_with_its_imports_and_without_its_comments(lab):
    search_working_folder()
    hashes = []
    for body in ("return X", '"""Doc."""\n    return (X)  # why', "return -X"):
        Path("toy_parts.py").write_text(f"def features(X):\n    {body}\n")
        forget_code()
        hashes.append(revision("toys.Toy"))
    assert hashes[0] == hashes[1] != hashes[2]


def test_a_module_from_another_folder_counts(lab, tmp_path_factory, monkeypatch):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    monkeypatch.syspath_prepend(elsewhere)
    parts = Path("toy_parts.py").rename(elsewhere / "toy_parts.py")
    write_suite({"x": {}})
    assert [compute()[1], compute()[1]] == [2, 0]
    edit(parts, "X[:, :, 0]", "-X[:, :, 0]")
    assert compute()[1] == 2


def test_a_parameter_that_names_a_file_counts_by_its_content(lab):
    Path("moved").mkdir()
    counts = []
    for file, content in [("pass", "1"), ("pass", "1"), ("pass", "2"), ("moved/pass", "2")]:
        Path(file).write_text(content)
        write_suite({"x": {"script": file}})
        counts.append(compute()[1])
    assert counts == [2, 0, 2, 0]


def test_a_readouts_setting_retrains_no_encoder(lab):
    Path("toys.py").write_text(
        Path("toys.py").read_text()
        + """
class Voting(Toy):
    readout_params = ("answer",)

    def __init__(self, answer="0"):
        super().__init__()
        self.answer = answer

    def classification_readout(self):
        return Constant(self.answer)

class Constant:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, vectors, labels):
        return self

    def predict(self, vectors):
        return np.full(len(vectors), self.answer)
"""
    )
    for answer, fits, accuracy in [("0", 1, 0.5), ("none", 0, 0.0)]:
        plan_of(
            f"methods: {{m: {{class: toys.Voting, params: {{answer: '{answer}'}}}}}}\n"
            f"datasets: {DATASETS}\nclassification: {{datasets: [a], methods: [m]}}"
        )
        plan, count = compute()
        assert (count, cell_states(plan)[0].record["metrics"][""]["accuracy"]) == (fits, accuracy)
