"""Matching a file's channels to those of a model, or of another file."""

from pathlib import Path
from typing import Any

import numpy as np

from timesurl.data.files.table import find_name
from timesurl.errors import InputError


def model_channels(model: Any) -> list[str]:
    return getattr(model, "channel_names_", None) or _numbered(model.n_channels_)


def in_channel_order(
    values: np.ndarray, given: list[str], wanted: list[str], file: Path, other: str
) -> np.ndarray:
    """Match channels by name, or by position where either side has no names."""
    if len(given) != len(wanted):
        raise InputError(f"{file}: it has {len(given)} channel(s), but {other} has {len(wanted)}")
    if len(given) == 1 or _numbered(len(given)) in (given, wanted):
        return values
    return values[:, :, [given.index(find_name(name, given, file)) for name in wanted]]


def _numbered(count: int) -> list[str]:
    return [str(number) for number in range(count)]
