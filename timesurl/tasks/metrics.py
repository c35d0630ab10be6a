"""Every metric, with its name in the tables and its direction. The protocols compute them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Metric:
    name: str  # in records, MLflow and metrics.csv
    label: str  # in tables and figures
    higher_is_better: bool
    digits: int = 3

    @property
    def sign(self) -> int:
        """Multiplied by this, a higher value is better."""
        return 1 if self.higher_is_better else -1


ACCURACY = Metric("accuracy", "Accuracy", higher_is_better=True)
ERRORS = (
    Metric("mse", "MSE", higher_is_better=False, digits=4),
    Metric("mae", "MAE", higher_is_better=False, digits=4),
)
ALARMS = (
    Metric("f1_adjusted", "Adjusted F1", higher_is_better=True),
    Metric("precision_adjusted", "Adj. precision", higher_is_better=True),
    Metric("recall_adjusted", "Adj. recall", higher_is_better=True),
    Metric("f1", "Plain F1", higher_is_better=True),
    Metric("auc_pr", "AUC-PR", higher_is_better=True),
    Metric("vus_pr", "VUS-PR", higher_is_better=True),
)
