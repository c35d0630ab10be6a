"""What a suite file may hold. Unknown keys are errors."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    create_model,
)

from timesurl.tasks.table import TASKS, Task

Names = Annotated[list[str], Field(min_length=1)]
Seeds = Annotated[list[Annotated[int, Field(ge=0, lt=2**32, strict=True)]], Field(min_length=1)]
Params = dict[str, JsonValue]
Role = Literal["paper", "ablation", "variant", "oracle", "addition", "pretrained", "control", "own"]
Formula = NonNegativeFloat | Annotated[str, Field(strict=True)]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Cost(Strict):
    """What one cell takes on one core. Each field is a number, or a formula of the data set's shape."""

    defaults: Params = {}  # of parameters that the formulas use, where the source does not show them
    let: dict[str, Formula] = {}  # further names for the formulas to use
    steps: Formula = 0  # of training, where `n_steps` does not set them
    step: Formula = 0  # seconds for each of those
    fixed: Formula = 1  # further seconds of fitting
    score: Formula = 0  # seconds of encoding or predicting
    memory_mb: Formula = 2500  # before the data and the probe, which are added
    checkpoint_mb: Formula = 0
    pretrains: bool = False  # whether the fit can be saved, and so be a job of its own
    direct: bool = False  # whether it does its task itself, with no probe


class Method(Strict):
    path: str | None = Field(None, alias="class")
    task_classes: dict[str, str] = {}  # in place of `class`, by task; "classification" serves all its kin
    like: str | None = None  # another method, whose definition this one starts from
    label: str = ""  # its name in the tables
    role: Role = "own"
    published_as: str = ""  # its column among the published figures, if that is not its label
    removes: str = ""  # the part that an ablation lacks
    params: Params = {}
    long_series_params: Params = {}  # added for forecasting, imputation and anomalies
    task_params: dict[str, Params] = {}
    dataset_params: dict[str, Params] = {}
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = {}  # a method for each combination
    # One method instead, whose combination scores best on this data. Only a built-in oracle may take "test".
    select: Literal["validation", "test"] | None = None
    extra: Literal["chronos"] | None = None  # the package's optional extra that it needs
    weights: str = ""  # its parameter that names pretrained weights, which its `download()` fetches
    deterministic: bool = False  # runs once, whatever the seeds
    per_horizon: bool = False  # a slow forecaster, whose horizons are separate cells
    gpu: bool | None = None  # whether it can use one; by default, whether its class takes a `device`
    max_seeds: PositiveInt | None = None  # runs with only the first of the suite's seeds
    cap_hours: PositiveFloat | None = None  # a longer fit gets fewer steps
    cost: Cost = Cost(fixed=10, score="1e-4 * points")


class OwnData(Strict):
    train: str | None = None
    test: str | None = None
    train_labels: str | None = None
    test_labels: str | None = None
    path: str | None = None
    time: str | None = None
    id: str | None = None
    target: str | None = None
    label: str | None = None
    columns: Names | None = None
    layout: Literal["rows", "columns"] | None = None
    date_format: str | None = None
    decimal: Literal[".", ","] | None = None
    delay: NonNegativeInt | None = None
    separator: str | None = None
    missing: list[str | float] | None = None
    timezone: str | None = None
    step: str | float | None = None
    repeats: Literal["mean", "sum", "first", "last"] | None = None


class Section(Strict):
    """What every task's section has. Its other keys come from the table of tasks."""

    seeds: Seeds | None = None  # in place of the suite's


def _section(task: Task) -> type[Section]:
    fields: dict[str, Any] = {"methods": (Names, list(task.methods))}
    if task.has_sources:
        fields |= {"sources": (Names, ...), "targets": (Names, ...)}
    else:
        # `only` maps a method to the data sets that it is limited to.
        fields |= {"datasets": (Names, ...), "only": (dict[str, Names], {})}
    if task.name == "classification":
        fields["published"] = (list[str], [])
    for name, option in task.options.items():
        fields[name] = (Annotated[option.type, AfterValidator(_counts)], option.default)
    return create_model(task.name, __base__=Section, **fields)


def _counts(value: Any) -> Any:
    """A list among a task's options holds counts, such as horizons."""
    if isinstance(value, list) and (not value or min(value) < 1):
        raise ValueError("give one or more numbers above 0")
    return value


class _Suite(Strict):
    extends: str | None = None
    seeds: Seeds = [0]
    reuse: list[str] = []  # `reference`, or paths of results.jsonl files
    methods: dict[str, Method] = {}
    datasets: dict[str, OwnData] = {}

    def sections(self) -> dict[str, Any]:
        return {name: value for name, value in self if isinstance(value, Section)}


_SECTIONS: dict[str, Any] = {name: (_section(task) | None, None) for name, task in TASKS.items()}
Suite: Any = create_model("Suite", __base__=_Suite, **_SECTIONS)
