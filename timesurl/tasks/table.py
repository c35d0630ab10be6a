"""The table of tasks. The suite's schema, the planner and the report take their lists from it.

Planning reads this, so it imports no protocol and no numerical library.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from timesurl.tasks.metrics import ACCURACY, ALARMS, ERRORS, Metric


@dataclass(frozen=True)
class Option:
    """A key of the task's section in a suite, which `evaluate` gets as a keyword argument."""

    type: Any
    default: Any
    changes_view: bool = False  # whether it changes what an encoder is pretrained on
    implied: bool = False  # whether its default stays out of the keys, so that adding it changed none


@dataclass(frozen=True)
class Task:
    name: str  # of its section in a suite
    title: str
    table: str  # the stem of its table's files
    kind: Literal["labelled", "long", "anomaly"]  # of its data sets
    view: str  # what `views.pretraining_input` gives an encoder; tasks with one view share checkpoints
    protocol: str  # the module in this package that has `is_direct` and `evaluate`
    metrics: tuple[Metric, ...]  # the first one ranks the methods
    options: dict[str, Option] = field(default_factory=dict)
    setting: str = ""  # what a cell has several scores for, such as "Horizon"
    methods: tuple[str, ...] = ("timesurl",)  # of a section that names none
    has_sources: bool = False  # whether an encoder is pretrained on one data set and scored on others
    # What the probe and the scoring add to a method's own cost, as formulas of the data's shape.
    encoded: str = "points"  # the steps that an encoder encodes; a causal one counts for more
    probe_seconds: str = "1"
    scoring_seconds: str = "0"
    memory_mb: str = "0"

    @property
    def module(self) -> str:
        return f"timesurl.tasks.{self.protocol}"

    @property
    def hook(self) -> str:
        """The method by which an encoder offers its own read-out in place of the protocol's probe."""
        return f"{self.protocol}_readout"

    def impossible_score(self, scores: dict[str, dict[str, Any]]) -> str:
        """Describes the first of these scores, by setting and metric, that is outside its metric's range."""
        for values in scores.values():
            for metric in self.metrics:
                if metric.name in values and not metric.admits(values[metric.name]):
                    limits = f"{metric.lowest:g} to {metric.highest:g}"
                    return f"{metric.name} is {values[metric.name]!r}, outside its range of {limits}"
        return ""


_CLASSIFICATION = Task(
    "classification",
    "Classification",
    "table1",
    kind="labelled",
    view="classification",
    protocol="classification",
    metrics=(ACCURACY,),
    options={"validation": Option(bool, False, implied=True)},
    probe_seconds="0.2 + 1e-6 * min(series, 10000) ** 2",
    memory_mb="1.6e-5 * min(series, 10000) ** 2 + 0.008 * (series + test_series)",
)
_TASKS = (
    _CLASSIFICATION,
    Task(
        "imputation",
        "Imputation",
        "table2",
        kind="long",
        view="imputation",
        protocol="imputation",
        metrics=ERRORS,
        options={"validation": Option(bool, False)},
        setting="Mask ratio",
        encoded="4 * (512 * 96 + 0.4 * points)",
        probe_seconds="10",
    ),
    Task(
        "forecasting",
        "Forecasting",
        "table3",
        kind="long",
        view="forecasting",
        protocol="forecasting",
        metrics=ERRORS,
        options={
            "validation": Option(bool, False),
            "multivariate": Option(bool, False, changes_view=True),
            "horizons": Option(list[int] | None, None),  # None: the data set's own
        },
        setting="Horizon",
        encoded="2 * points",
        probe_seconds="2e-4 * points * targets",
        memory_mb="0.02 * points",
    ),
    Task(
        "anomaly",
        "Anomaly detection",
        "table4",
        kind="anomaly",
        view="anomaly",
        protocol="anomaly",
        metrics=ALARMS,
        options={"validation": Option(bool, False, changes_view=True)},
        encoded="4 * points",
        scoring_seconds="2 + 2e-5 * points",
    ),
    replace(
        _CLASSIFICATION,
        name="ablation",
        title="Ablations",
        table="table5",
        methods=(
            "timesurl",
            "timesurl-no-mixing",
            "timesurl-no-instance-universum",
            "timesurl-no-temporal-universum",
            "timesurl-no-universum",
            "timesurl-no-reconstruction",
        ),
    ),
    replace(_CLASSIFICATION, name="transfer", title="Transfer", table="transfer", has_sources=True),
    Task(
        "clustering",
        "Clustering",
        "clustering",
        kind="labelled",
        view="classification",
        protocol="clustering",
        metrics=(
            Metric("ari", "ARI", higher_is_better=True, lowest=-0.5),
            Metric("nmi", "NMI", higher_is_better=True),
        ),
        methods=("timesurl", "raw"),
    ),
)
TASKS = {task.name: task for task in _TASKS}
