"""What the catalogue knows of one built-in data set."""

from dataclasses import dataclass
from typing import Literal

from timesurl.data.kinds import Kind


@dataclass(frozen=True)
class Entry:
    """A row of catalogue.csv."""

    name: str
    kind: Kind
    group: Literal["UCR", "UEA", "built-in"]
    n_train: int  # series; a long set has one, and each series of an anomaly set counts in both splits
    n_test: int
    channels: int
    length: int  # labelled: the longest series; long: the rows used; anomaly: about the mean
    variable: bool = False  # whether the series differ in length
    classes: int = 0
    zenodo_record: int = 0
    target: str = ""  # the column of univariate forecasting
    horizons: tuple[int, ...] = ()
    delay: int = 0  # steps within which an alarm counts
