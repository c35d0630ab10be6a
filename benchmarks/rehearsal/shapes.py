"""Every method at the archives' extreme shapes: `python -m benchmarks.rehearsal.shapes DATA [METHOD ...]`.

DATA is the data folder that `benchmarks.rehearsal.download` has filled. Each cell of `paper` on those sets
takes a few steps and predicts a sample, in float32, which needs the most memory and time. The rehearsal
fails if a cell needs more memory than its job asks for, or would need more time than its jobs have
together. Nothing is scored, and nothing is written.
"""

import sys

from benchmarks.common import header, in_fresh_process, row
from benchmarks.costs import estimated, planned, trials_on
from timesurl.bench.slurm.requests import SPARE_MEMORY_MB, first_memory_mb, first_minutes

SETS = (
    *("EigenWorms", "InsectWingbeat", "DuckDuckGeese", "FaceDetection", "HandOutlines", "ElectricDevices"),
    *("Electricity", "KPI"),
)


def main(data: str, *only: str) -> None:
    plan, costs = planned("paper", data)
    header("data set", "method", "MB", "asked for", "minutes", "asked for", "")
    over = 0
    for key, dataset in plan.datasets.items():
        if dataset.name not in (set(only) & set(SETS) or SETS):
            continue
        # Each method once, at its longest horizon. The ablations are TimesURL with less to do.
        wanted = {cell.method: cell for cell in plan.cells if cell.data == key and cell.task != "ablation"}
        cells = [cell for name, cell in wanted.items() if name in (set(only) - set(SETS) or wanted)]
        for cell, trial in in_fresh_process(trials_on, plan, key, cells, "float32"):
            guess = estimated(plan, cell, costs[cell.method])
            needs = (
                trial.peak_mb + SPARE_MEMORY_MB,
                (trial.steps * trial.step + trial.fixed + trial.score) / 60,
            )
            asks = first_memory_mb(guess.memory_mb), first_minutes(guess.fit_seconds + guess.score_seconds)
            fits = needs[0] <= asks[0] and needs[1] <= asks[1]
            over += not fits
            numbers = [f"{number:,.0f}" for pair in zip(needs, asks, strict=True) for number in pair]
            row([dataset.name, cell.method, *numbers, "" if fits else "too much"])
    if over:
        raise SystemExit(f"{over} cells need more than they ask for")


if __name__ == "__main__":
    main(*sys.argv[1:])
