"""Opening the checkpoints of earlier releases. The user's file is never changed."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from timesurl.model.checkpoint import read_checkpoint, write_checkpoint
from timesurl.model.summary import RAMP


@contextmanager
def upgraded_plus(path: Path, class_name: str) -> Iterator[Path]:
    """Yield a TimesURL+ checkpoint in today's layout, which gives the same vectors as the one at `path`.

    Release 0.1 had six fixed statistics and no squashing, and kept their scales inside the weight.
    """
    tensors, header = read_checkpoint(path)
    if header.get("class") != class_name or "spreads" in tensors:
        yield path
        return
    header["params"] |= {
        "statistics": ["max", "min", "mean", "deviation", "above", "quarters"],
        "squash": False,
    }
    tensors["spreads"] = torch.full_like(tensors["thresholds"], 1e-3 / RAMP)  # its ramp had this fixed width
    tensors["projection.scale"] = torch.ones_like(tensors["projection.mean"])
    with TemporaryDirectory() as folder:
        write_checkpoint(Path(folder) / path.name, tensors, header)
        yield Path(folder) / path.name
