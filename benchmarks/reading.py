"""`read_table` beside `pandas.read_csv` told the format: `python -m benchmarks.reading [ROWS]`.

Each file has a column of times and nine of numbers. Both readers must give the same frame.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.common import cpu_seconds, header, in_fresh_process, peak_gb, row
from timesurl import read_table

SPELLINGS: dict[str, dict[str, Any]] = {
    "ISO times": {"date_format": "%Y-%m-%d %H:%M:%S"},
    "ISO times in UTC": {"date_format": "%Y-%m-%dT%H:%M:%S%z"},
    "day first, decimal commas": {"date_format": "%d.%m.%Y %H:%M", "sep": ";", "decimal": ","},
}


def write(path: Path, rows: int, spelling: dict[str, Any]) -> None:
    zone = "UTC" if "%z" in spelling["date_format"] else None
    times = pd.date_range("2020-01-01", periods=rows, freq="min", name="time", tz=zone)
    values = np.random.default_rng(0).normal(100, 20, (rows, 9)).round(4)
    pd.DataFrame(values, times, list("abcdefghi")).to_csv(path, **spelling)


def measure(path: Path, spelling: dict[str, Any]) -> tuple[float, float, float]:
    """The best of two times for each reader, and the peak memory after ours."""
    frames = {}

    def ours() -> None:
        frames["ours"] = read_table(path)

    def theirs() -> None:
        frames["pandas"] = pd.read_csv(path, index_col="time", parse_dates=True, **spelling)

    seconds, peak = cpu_seconds(ours), peak_gb()
    best = min(cpu_seconds(theirs), cpu_seconds(theirs)), min(seconds, cpu_seconds(ours))
    pd.testing.assert_frame_equal(frames["ours"], frames["pandas"], check_index_type=False)
    return *best, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=1_000_000)
    rows = parser.parse_args().rows
    header("file", "pandas", "read_table", "ratio", "peak memory")
    with TemporaryDirectory() as folder:
        for name, spelling in SPELLINGS.items():
            in_fresh_process(write, path := Path(folder) / "table.csv", rows, spelling)
            theirs, ours, peak = in_fresh_process(measure, path, spelling)
            row([name, f"{theirs:.2f} s", f"{ours:.2f} s", f"{ours / theirs:.1f}", f"{peak:.1f} GB"])


if __name__ == "__main__":
    main()
