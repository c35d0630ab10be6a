"""What a suite file may hold. Unknown keys are errors."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue, NonNegativeFloat, NonNegativeInt, PositiveInt

Names = Annotated[list[str], Field(min_length=1)]
Seeds = Annotated[list[Annotated[int, Field(ge=0, lt=2**32, strict=True)]], Field(min_length=1)]
Params = dict[str, JsonValue]

ABLATIONS = [
    "timesurl",
    "timesurl-no-mixing",
    "timesurl-no-instance-universum",
    "timesurl-no-temporal-universum",
    "timesurl-no-universum",
    "timesurl-no-reconstruction",
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class Cost(Strict):
    """Core-seconds for one cell: each field multiplies one measure of the data set's size."""

    fixed: NonNegativeFloat = 1.0
    window: NonNegativeFloat = 0.0  # training steps x window length
    window_squared: NonNegativeFloat = 0.0  # training steps x window length squared
    train: NonNegativeFloat = 0.0  # time steps in the training data
    every: NonNegativeFloat = 0.0  # time steps in all the data
    pairs: NonNegativeFloat = 0.0  # training values x test time steps
    memory_mb: PositiveInt = 2500  # before the data, which are added
    steps: PositiveInt | None = None  # the default training budget, where it is not TS2Vec's
    pretrains: bool = False  # whether the fit can be saved, and so be a job of its own


class Method(Strict):
    path: str | None = Field(None, alias="class")
    like: str | None = None  # another method, whose definition this one starts from
    label: str = ""  # its name in the papers
    role: Literal["paper", "ablation", "addition", "control", "own"] = "own"
    published_as: str = ""  # its column among the published figures, if that is not its label
    removes: str = ""  # the part that an ablation lacks
    params: Params = {}
    long_series_params: Params = {}  # added for forecasting, imputation and anomalies
    task_params: dict[Literal["forecasting", "imputation", "anomaly"], Params] = {}
    dataset_params: dict[str, Params] = {}
    deterministic: bool = False  # runs once, whatever the seeds
    per_horizon: bool = False  # a slow forecaster, whose horizons are separate cells
    cost: Cost = Cost(fixed=10, every=1e-4)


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


class Task(Strict):
    methods: Names = ["timesurl"]
    seeds: Seeds | None = None  # in place of the suite's


class Section(Task):
    datasets: Names
    only: dict[str, Names] = {}  # method -> the data sets that it is limited to


class Classification(Section):
    published: list[str] = []


class Ablation(Section):
    methods: Names = ABLATIONS


class LongSection(Section):
    validation: bool = False


class Forecasting(LongSection):
    horizons: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    multivariate: bool = False


class Transfer(Task):
    sources: Names
    targets: Names


class Suite(Strict):
    extends: str | None = None
    seeds: Seeds = [0]
    methods: dict[str, Method] = {}
    datasets: dict[str, OwnData] = {}
    classification: Classification | None = None
    ablation: Ablation | None = None
    forecasting: Forecasting | None = None
    imputation: LongSection | None = None
    anomaly: LongSection | None = None
    transfer: Transfer | None = None

    def sections(self) -> dict[str, Any]:
        return {name: value for name, value in self if isinstance(value, Task)}
