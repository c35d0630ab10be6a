"""The commands on a user's file: their time and memory beside the release's, and how both grow with the file.

python -m benchmarks.commands [release] [growth]
"""

import logging
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.common import (
    AS_IN_A_JOB,
    CHECKOUT,
    RELEASE,
    cpu_seconds,
    header,
    in_fresh_process,
    released_code,
    row,
)

MODELS = {"forecast": "Forecaster", "impute": "Imputer", "detect": "Detector", "classify": "Classifier"}
# (ids, rows, columns), each beside ten times as much.
GROWTH = {
    "rows": ((1, 200, 2), (1, 2000, 2), (1, 20_000, 2)),
    "columns": ((1, 1000, 2), (1, 1000, 20)),
    "ids": ((10, 200, 1), (100, 200, 1)),
}
CLASSIFIED = {
    "rows": ((20, 50, 2), (20, 500, 2)),
    "columns": ((20, 50, 2), (20, 50, 20)),
    "ids": ((100, 50, 1), (1000, 50, 1)),
}


def sensors(ids: int, rows: int, columns: int, seed: int = 0) -> pd.DataFrame:
    """Hourly readings with a daily cycle, a wandering level, noise, and one cell in twenty missing."""
    generator, shape = np.random.default_rng(seed), (ids, rows, columns)
    values = 50 + 5 * np.sin(
        np.arange(rows)[:, None] * np.pi / 12 + generator.uniform(0, 6, (ids, 1, columns))
    )
    values += 0.1 * generator.normal(size=shape).cumsum(axis=1) + 0.3 * generator.normal(size=shape)
    values[generator.random(shape) < 0.05] = np.nan
    index = pd.MultiIndex.from_product(
        [range(ids), pd.date_range("2024-01-01", periods=rows, freq="h")], names=["id", "time"]
    )
    frame = pd.DataFrame(values.reshape(-1, columns).round(3), index).add_prefix("sensor ")
    return frame if ids > 1 else frame.droplevel("id")


def written(folder: Path, command: str, shape: tuple[int, int, int]) -> Path:
    frame = sensors(*shape)
    if command == "classify":
        frame["label"] = frame.index.get_level_values("id") % 2
    frame.to_csv(path := folder / "table.csv")
    return path


def run(code: Path, *words: object, fails: bool = False) -> tuple[float, float]:
    """A command's CPU seconds and peak gigabytes."""
    command = [sys.executable, "-m", "timesurl", *map(str, words)]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL if fails else None}
    env = os.environ | AS_IN_A_JOB | {"PYTHONPATH": str(code), "TQDM_DISABLE": "1"}
    with subprocess.Popen(command, cwd=code, env=env, **quiet) as process:  # type: ignore[call-overload]
        _, status, usage = os.wait4(process.pid, 0)
    if bool(status) != fails:
        raise RuntimeError(f"{command} ended with status {status}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e9


def beside_the_release(folder: Path) -> None:
    header("what", "seconds", "GB", f"seconds at {RELEASE}", f"GB at {RELEASE}")
    output, model = ["-o", folder / "out.csv"], folder / "model"
    with released_code() as release:

        def both(what: str, *words: object, fails: bool = False) -> None:
            row(
                [
                    what,
                    *(
                        f"{figure:.1f}"
                        for code in (CHECKOUT, release)
                        for figure in run(code, *words, *output, fails=fails)
                    ),
                ]
            )

        table = written(folder, "forecast", (1, 2000, 7))
        both("a misspelt method", "forecast", table, "--method=linaer", fails=True)
        both("a column that the file lacks", "detect", table, "--column=flow", fails=True)
        for command in MODELS:
            table = written(folder, command, (40, 50, 7) if command == "classify" else (1, 2000, 7))
            both(f"`{command}`, 2,000 rows by 7 columns", command, table)
            run(CHECKOUT, command, table, "--save", model)
            figures = run(CHECKOUT, command, table, "--model", model, *output)
            row([f"`{command} --model` on the same", *(f"{figure:.1f}" for figure in figures), "", ""])
        both("`impute`, 1,000 rows by 300 columns", "impute", written(folder, "impute", (1, 1000, 300)))


def in_python(command: str, shapes: list[tuple[int, int, int]]) -> list[tuple[float, float]]:
    """CPU seconds to fit and predict, after the imports; and the peak of what NumPy and pandas allocate."""
    import timesurl

    logging.disable(logging.WARNING)

    def work(frame: pd.DataFrame) -> None:
        classes = [np.arange(frame.index.levshape[0]) % 2] if command == "classify" else []
        getattr(timesurl, MODELS[command])().fit(frame, *classes).predict(frame)

    work(sensors(4, 20, 2) if command == "classify" else sensors(1, 600, 1))
    figures = []
    for frame in (sensors(*shape) for shape in shapes):
        seconds = cpu_seconds(work, frame)
        tracemalloc.start()
        work(frame)
        figures.append((seconds, tracemalloc.get_traced_memory()[1] / 1e9))
        tracemalloc.stop()
    return figures


def growth(folder: Path) -> None:
    header("command", "ten times the", "to", "time", "memory", "time in Python", "memory in Python")
    for command in MODELS:
        for axis, shapes in (CLASSIFIED if command == "classify" else GROWTH).items():
            found = [
                run(CHECKOUT, command, written(folder, command, one), "-o", folder / "out.csv")
                for one in shapes
            ]
            figures = np.hstack([found, in_fresh_process(in_python, command, shapes)])
            for shape, ratios in zip(shapes[1:], figures[1:] / figures[:-1], strict=True):
                row(
                    [
                        f"`{command}`",
                        axis,
                        " x ".join(f"{size:,}" for size in shape),
                        *(f"{one:.1f}x" for one in ratios),
                    ]
                )


def main() -> None:
    parts = {"release": beside_the_release, "growth": growth}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
