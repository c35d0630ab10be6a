"""A job's name, which Snakemake, the logs and SLURM show."""

import re
from collections.abc import Iterable

from timesurl.bench.cells import Cell, Data, digest

LONGEST_WORD = 32


def job_name(stage: str, cells: list[Cell], datasets: dict[str, Data]) -> str:
    """Such as `tst_Beef_classification_seed0_3f9a2c`, or `dtw+3_Beef+1_...` where a job has several."""
    horizons = {horizon for cell in cells for horizon in cell.options.get("horizons", ())}
    words = [
        _several(cell.method for cell in cells),
        _several(datasets[cell.source].name for cell in cells),
        _several(cell.definition.protocol for cell in cells),
        *([f"h{horizons.pop()}"] if len(horizons) == 1 else []),
        _several(f"seed{seed}" for seed in sorted(cell.seed for cell in cells)),
    ]
    return "_".join([*words, digest(stage, list(map(repr, cells)))[:6]])


def _several(names: Iterable[str]) -> str:
    """The first name, safe in a path and in a shell, and how many others there are."""
    first, *others = dict.fromkeys(names)
    word = re.sub(r"[^A-Za-z0-9.]+", "-", first).strip("-.")[:LONGEST_WORD] or "own"
    return f"{word}+{len(others)}" if others else word
