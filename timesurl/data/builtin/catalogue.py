"""The built-in data sets and their shapes, so that a run can be planned with no data present."""

import csv
from pathlib import Path
from typing import Any, Literal

from timesurl.data.builtin.entry import Entry
from timesurl.data.builtin.locations import locate
from timesurl.data.kinds import Kind
from timesurl.errors import InputError

__all__ = ["CATALOGUE", "Entry", "Kind", "archive", "lookup", "unavailable"]

_YAHOO_PAGE = "https://huggingface.co/datasets/YahooResearch/ydata-labeled-time-series-anomalies-v1_0"


def _entry(row: dict[str, Any]) -> Entry:
    """A row of catalogue.csv, with its cells converted from text."""
    counts = ("n_train", "n_test", "channels", "length", "classes", "zenodo_record", "delay")
    row.update({key: int(row[key] or 0) for key in counts})
    row.update(variable=row["variable"] == "1", horizons=tuple(map(int, row["horizons"].split())))
    return Entry(**row)


CATALOGUE: dict[str, Entry] = {
    row["name"]: _entry(row)
    for row in csv.DictReader(Path(__file__).with_suffix(".csv").read_text(encoding="utf-8").splitlines())
}


def lookup(name: str) -> Entry:
    """The entry of a set, or an error if the catalogue has none of this name."""
    if name not in CATALOGUE:
        raise InputError(f"There is no built-in data set named {name!r}.")
    return CATALOGUE[name]


def archive(name: Literal["UCR", "UEA"]) -> list[str]:
    """The names of a whole archive's sets."""
    return [entry.name for entry in CATALOGUE.values() if entry.group == name]


def unavailable(name: str, data_dir: Path) -> str | None:
    """Why a gated set cannot be used and how to get it; None for any set that can be."""
    if name != "Yahoo" or locate(CATALOGUE[name], data_dir):
        return None
    return (
        f"Yahoo S5 is not available: request access at {_YAHOO_PAGE} and put its folders A1Benchmark to "
        f"A4Benchmark, with all 367 series, in {Path(data_dir) / 'yahoo'}."
    )
