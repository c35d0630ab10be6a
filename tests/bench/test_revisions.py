"""Changed code keeps its revision only on request, and only on evidence."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.bench.helpers import call
from timesurl.bench.keys.revisions import closure, code_hash, module_revisions, revisions
from timesurl.bench.renew import renewal as renew
from timesurl.bench.renew.evidence import Evidence, objections
from timesurl.shipped import WORKFLOW_ROOT

RENEW = [sys.executable, "-m", "timesurl.bench.renew"]
SR, CLASSIFICATION = "baselines.sr.SpectralResidual", "timesurl.tasks.classification"
KEYS = """
import json
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.suite.settings import Settings
plan = make_plan(Settings(suite="suite.yaml"))
print(json.dumps({c.method: plan.record_keys(c, {key: key for key in plan.datasets}) for c in plan.cells}))
"""
# What the samples would leave open if they ran every line, or none. It runs no sample.
UNVOUCHED = """
import json, sys
from timesurl.bench.renew.renewal import Renewal, closure
renewal = Renewal(None)
ran = {module: set(range(1000)) for piece in renewal.changed for module in closure(piece) if sys.argv[1:]}
print(json.dumps({one.definition: one.details for one in renewal.comparison.unvouched(renewal.changed, ran)}))
"""


def is_up_to_date():
    stored = {piece: entry["hash"] for piece, entry in revisions().items()}
    return stored == {piece: code_hash(piece) for piece in renew.shipped_pieces()}


@pytest.fixture
def checkout(lab):
    """A copy of the code in the working folder. Gives a function that tells whose keys have changed."""
    assert is_up_to_date(), "run `make revisions`"
    for folder in ("timesurl", "baselines", "workflow"):
        shutil.copytree(WORKFLOW_ROOT / folder, folder, ignore=shutil.ignore_patterns("__pycache__"))
    Path("mine.py").write_text(
        "from baselines.sr import SpectralResidual\nfrom timesurl.tasks.probes.svm import KernelSVM\n"
        "class Mine(SpectralResidual): ..."
    )
    Path("suite.yaml").write_text(
        "methods: {mine: {class: mine.Mine}}\nclassification: {datasets: [Beef], methods: [dtw]}\n"
        "anomaly: {datasets: [KDD-135], methods: [sr, spot, mine]}"
    )

    def changed():
        now = json.loads(call(sys.executable, "-c", KEYS))
        return {method for method in before if before[method] != now[method]}

    before = json.loads(call(sys.executable, "-c", KEYS))
    return changed


def edit(file, old, new):
    text = Path(file).read_text()
    assert old in text
    Path(file).write_text(text.replace(old, new))


def test_the_revisions_are_up_to_date():
    """If this fails, run `make revisions`; docs/keys.md says how to keep the results."""
    assert is_up_to_date() and Evidence.read().baselines.keys() == revisions().keys()
    modules = {module for piece in revisions() for module in closure(piece)}
    assert {name: entry["hash"] for name, entry in module_revisions().items()} == {
        module: code_hash(module) for module in modules
    }


def test_a_new_revision_is_the_default(checkout):
    edit("baselines/sr.py", "VALUES_PER_BATCH = 2**14", "VALUES_PER_BATCH = 2**15")
    assert f"{SR} has a new revision" in call(*RENEW)
    assert checkout() == {"sr", "mine"}


def test_a_shorter_training_cannot_be_kept(checkout):
    edit("timesurl/model/base.py", "return 200 if", "return 1 if")
    Path("why.yaml").write_text("timesurl.model.base: It does not matter.")
    before = Path("workflow/revisions.json").read_bytes()
    said = call(
        *RENEW, "--keep", "baselines.ts2vec.TS2Vec", "--reasons=why.yaml", ok=False, OMP_NUM_THREADS="2"
    )
    assert "it trained for 200 steps, and now for 1" in said and said.count("sample `") == 1
    assert Path("workflow/revisions.json").read_bytes() == before


def test_a_constant_that_no_sample_reaches_needs_its_own_reason(checkout):
    edit("timesurl/tasks/probes/svm.py", "MAX_CASES = 10_000", "MAX_CASES = 5_000")
    name, others = "timesurl.tasks.probes.svm:MAX_CASES", []
    for piece in revisions():
        if piece != CLASSIFICATION and name.partition(":")[0] in closure(piece):
            others.append(piece)
    Path("why.yaml").write_text("timesurl.tasks.probes.svm: Only faster.")
    said = call(*RENEW, "--keep", CLASSIFICATION, "--reasons=why.yaml", ok=False)
    assert name in said and "with the numbers 10000" in said and "constant: 5000" in said
    assert checkout() == {"dtw", "mine"}
    Path("why.yaml").write_text(f"{name}: No stored set is that large.")
    call(*RENEW, "--keep", CLASSIFICATION, *others, "--reasons=why.yaml")
    assert checkout() == set()
    recorded = json.loads(Path("workflow/evidence.json").read_bytes())["kept"][-1]
    assert recorded["reasons"] == {name: {"reason": "No stored set is that large.", "covers": ["MAX_CASES"]}}


def test_its_kin_are_listed_too(checkout):
    svm, model = "timesurl/tasks/probes/svm.py", "timesurl/model"
    edit(svm, "len(labels) > MAX_CASES", "len(labels) > MAX_ITERATIONS")
    edit(
        svm, "vectors = np.asarray(vectors, dtype=np.float64)", "vectors = np.asarray(vectors[:90000], float)"
    )
    edit(svm, "        self.fold, self.classes = fold, svm.classes_\n", "        self.fold = fold\n")
    edit(f"{model}/base.py", "x.numel() <= 100_000", "x.numel() < 100_000")
    edit(f"{model}/contrastive.py", "Windows(x, self.max_length,", "Windows(x, self.length_,")
    edit("timesurl/tasks/classification.py", "import KernelSVM", "import _Fold as KernelSVM")
    edit(f"{model}/timesurl.py", "max_length: int = 3000", "max_length: int = 2000")
    listed = json.loads(call(sys.executable, "-c", UNVOUCHED, "all lines"))
    expected = {"default_steps", "ContrastiveEncoder._train", "TimesURL.__init__"}
    assert expected <= {name.partition(":")[2] for name in listed}
    assert any(name.startswith(f"{CLASSIFICATION}:") for name in listed)
    edit("timesurl/tasks/classification.py", "import _Fold as KernelSVM", "import KernelSVM")
    listed = json.loads(call(sys.executable, "-c", UNVOUCHED))
    assert {"KernelSVM.fit", "_Votes.__init__"} <= {name.partition(":")[2] for name in listed}
    assert "vectors[:90000]" in str(listed)


def test_code_that_is_moved_renamed_and_reworded_keeps_every_key_on_request(checkout):
    Path("baselines/sr.py").rename("baselines/saliency.py")
    edit("baselines/saliency.py", "N_SLOPES", "SLOPES")
    edit("workflow/methods.yaml", SR, "baselines.saliency.SpectralResidual")
    Path("baselines/sr.py").write_text("from baselines.saliency import SpectralResidual")
    svm = "timesurl/tasks/probes/svm.py"
    edit(svm, "_hard_margin_wins", "_unbounded_wins")
    edit(svm, "_Votes", "_Ballots")
    edit(svm, "def _best(", "def unrelated(x):\n    return x[:7] if x else 3\n\n\ndef _best(")
    check = "        if len(labels) < 0:\n            raise ValueError('none')\n        print('fitting')\n"
    edit(svm, "        searched =", f"{check}        searched =")
    assert checkout() == {"dtw", "sr", "mine"}
    said = call(*RENEW, "--keep")
    assert "baselines.saliency.SpectralResidual keeps its revision" in said and "new revision" not in said
    assert checkout() == set()


def trial(**outputs):
    return {"defaults": {"window": "3"}, "samples": {"small": {"outputs": outputs}}}


@pytest.mark.parametrize(
    ("now", "objection"),
    [
        (trial(score=[9, 3.0, 4.04]), ""),
        (trial(score=[9, 3.0, 4.06]), "has moved by 0.012 of its size, and rounding explains 0.01"),
        (trial(score=[8, 3.0, 4.0]), "another size"),
        (trial(score=[9, 3.0, 4.0], impute=[1, 1.0, 1.0]), "`impute` is new"),
        (trial(score=[9, 3.0, 4.0]) | {"defaults": {"window": "4"}}, "`window` was 3 and is 4"),
        (trial(score=[9, 3.0, 4.0]) | {"defaults": {"window": "3", "added": "1"}}, ""),
        (trial() | {"samples": {}}, "no longer applies"),
    ],
)
def test_outputs_may_move_only_as_far_as_rounding_explains(now, objection):
    recorded = {"defaults": {"window": "3"}, "samples": {"small": {"score": [0.01, 9, 3.0, 4.0]}}}
    found = list(objections(recorded, now))
    assert len(found) == bool(objection) and objection in "".join(found)


def test_every_trained_method_has_a_sample_at_its_whole_budget_and_a_tight_one():
    for piece, recorded in Evidence.read().baselines.items():
        if "n_steps" in recorded["defaults"] and "learning_rate" in recorded["defaults"]:
            assert recorded["samples"]["whole budget"], piece
            resting = recorded["samples"]["at rest"]
            assert max(resting[name][0] for name in resting if "step" not in name) < 0.001, piece
