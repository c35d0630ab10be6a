"""TimesURL representations for time series, and the benchmark that measures them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from timesurl.apply.classification.classifier import Classifier
    from timesurl.apply.detection.detector import Detector
    from timesurl.apply.forecasting.forecaster import Forecaster
    from timesurl.apply.imputation.imputer import Imputer
    from timesurl.data.builtin.load import load_dataset
    from timesurl.data.files.reading import read_table
    from timesurl.model.timesurl import TimesURL
    from timesurl.plus.estimator import TimesURLPlus

__all__ = [
    "Classifier",
    "Detector",
    "Forecaster",
    "Imputer",
    "TimesURL",
    "TimesURLPlus",
    "load_dataset",
    "read_table",
]

_MODULES = {
    "Classifier": "timesurl.apply.classification.classifier",
    "Detector": "timesurl.apply.detection.detector",
    "Forecaster": "timesurl.apply.forecasting.forecaster",
    "Imputer": "timesurl.apply.imputation.imputer",
    "TimesURL": "timesurl.model.timesurl",
    "TimesURLPlus": "timesurl.plus.estimator",
    "load_dataset": "timesurl.data.builtin.load",
    "read_table": "timesurl.data.files.reading",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that planning a run and `--help` do not wait for torch.
    if name in _MODULES:
        return getattr(import_module(_MODULES[name]), name)
    raise AttributeError(f"module 'timesurl' has no attribute {name!r}")
