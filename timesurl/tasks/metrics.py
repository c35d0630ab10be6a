"""Every metric, with its name in the tables, its direction and its range. The protocols compute them."""

import math
from dataclasses import dataclass

_ROUNDING = 1e-6  # by which a computed score may overstep its range


@dataclass(frozen=True)
class Metric:
    name: str  # in records, MLflow and metrics.csv
    label: str  # in tables and figures
    higher_is_better: bool
    digits: int = 3
    lowest: float = 0.0
    highest: float = 1.0

    def admits(self, value: object) -> bool:
        if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
            return False
        return self.lowest - _ROUNDING <= value <= self.highest + _ROUNDING

    @property
    def sign(self) -> int:
        """Multiplied by this, a higher value is better."""
        return 1 if self.higher_is_better else -1


ACCURACY = Metric("accuracy", "Accuracy", higher_is_better=True)
ERRORS = (
    Metric("mse", "MSE", higher_is_better=False, digits=4, highest=math.inf),
    Metric("mae", "MAE", higher_is_better=False, digits=4, highest=math.inf),
)
ALARMS = (
    Metric("f1_adjusted", "Adjusted F1", higher_is_better=True),
    Metric("precision_adjusted", "Adj. precision", higher_is_better=True),
    Metric("recall_adjusted", "Adj. recall", higher_is_better=True),
    Metric("f1", "Plain F1", higher_is_better=True),
    Metric("auc_pr", "AUC-PR", higher_is_better=True),
    Metric("vus_pr", "VUS-PR", higher_is_better=True),
)
