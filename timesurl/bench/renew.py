"""Bring `workflow/revisions.json` up to date: `python -m timesurl.bench.renew [PIECE ...]`.

Changed code keeps its revision, and so its results, unless its outputs on a small fixed input have moved.
Name the pieces whose numbers have changed to give them a new one.
"""

import json
import sys
from collections.abc import Collection
from typing import Any

import numpy as np

from timesurl.bench.plan import VIEWS
from timesurl.bench.revisions import HOOKS, REVISIONS_FILE, code_hash, has_readout, revisions
from timesurl.bench.samples import default_settings, outputs
from timesurl.errors import InputError, TimesURLError, explained, unknown
from timesurl.files import atomic
from timesurl.shipped import method_definitions
from timesurl.tasks.table import TASKS

TOLERANCE = 2e-4  # of the largest output, for another processor's rounding


def shipped_pieces() -> list[str]:
    classes = {entry["class"] for entry in method_definitions().values() if "class" in entry}
    readouts = filter(has_readout, (f"{path}:{hook}" for path in classes for hook in HOOKS))
    return sorted({VIEWS, *classes, *readouts, *(task.module for task in TASKS.values())})


def renewed(new: Collection[str] = ()) -> dict[str, dict[str, Any]]:
    pieces, entries, moved = shipped_pieces(), {}, []
    for piece in set(new) - set(pieces):
        raise InputError(unknown("piece of code", piece, pieces))
    for piece in pieces:
        entry = entries[piece] = revisions().get(piece, {})
        if entry.get("hash") == code_hash(piece) and piece not in new:
            continue
        now = {"hash": code_hash(piece), "defaults": default_settings(piece), "outputs": outputs(piece)}
        if not entry or piece in new:
            entries[piece] = {"revision": now["hash"]} | now
        elif _agree(entry, now):
            entries[piece] = entry | {"hash": now["hash"], "defaults": now["defaults"]}
        else:
            moved.append(piece)
    if moved:
        raise TimesURLError(
            f"the outputs or defaults of {', '.join(moved)} have changed, so their earlier results cannot be "
            f"kept. If that is meant, run: python -m timesurl.bench.renew {' '.join([*new, *moved])}"
        )
    return entries


def _agree(before: dict[str, Any], now: dict[str, Any]) -> bool:
    """A new parameter may join the defaults."""
    return (
        set(before["defaults"].split(", ")) <= set(now["defaults"].split(", "))
        and len(before["outputs"]) == len(now["outputs"])
        and np.allclose(now["outputs"], before["outputs"], rtol=0, atol=TOLERANCE * max(before["outputs"]))
    )


def main(new: Collection[str]) -> None:
    lines = [f"  {json.dumps(piece)}: {json.dumps(entry)}" for piece, entry in renewed(new).items()]
    with atomic(REVISIONS_FILE) as scratch:
        scratch.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with explained():
        main(sys.argv[1:])
