"""Telling a project's runs from those of its copies, which may track into the same experiment.

A store of results has a random id, which a copy inherits. So each store also leaves a claim on the
experiment, which says where it was last seen. Its runs carry the name of that claim, their owner.
"""

import json
import os
import socket
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

from timesurl.bench.store import Shelf
from timesurl.bench.suite.settings import tracking_file

CLAIM_TAG = "timesurl.owner."  # of an experiment, followed by the owner


@dataclass(frozen=True)
class Claim:
    store: str  # its id
    place: str  # its folder; relative to MLflow's, if MLflow is a file, so that they can travel together
    host: str
    inode: int  # of its folder: kept by a rename, and the same on each machine that mounts it

    @classmethod
    def of(cls, root: Path) -> "Claim":
        shelf, file = Shelf(root), tracking_file()
        if not (identity := shelf.get("identity")):
            shelf.put("identity", identity := {"id": uuid4().hex})
        place = os.path.relpath(root.resolve(), file.resolve().parent) if file else str(root.resolve())
        return cls(identity["id"], place, socket.gethostname(), root.stat().st_ino)

    @property
    def text(self) -> str:
        return json.dumps(asdict(self))

    def is_still_there(self) -> bool:
        file = tracking_file()
        root = file.resolve().parent / self.place if file else Path(self.place)
        try:
            return (Shelf(root).get("identity") or {}).get("id") == self.store
        except OSError:  # someone else's folder, which we may not read
            return True


def read_claims(experiment_tags: dict[str, str]) -> dict[str, Claim]:
    """By owner."""
    return {
        name.removeprefix(CLAIM_TAG): Claim(**json.loads(text))
        for name, text in experiment_tags.items()
        if name.startswith(CLAIM_TAG)
    }


def find_owner(mine: Claim, claims: dict[str, Claim]) -> str | None:
    """The owner whose claim this store made, here or before it was moved. A copy has none."""
    relatives = {owner: claim for owner, claim in claims.items() if claim.store == mine.store}
    # Another machine can have a copy at the same path, and so can never be taken at its word.
    nearby = {
        owner: claim
        for owner, claim in relatives.items()
        if claim.host == mine.host or claim.inode == mine.inode
    }
    for owner, claim in (relatives if tracking_file() else nearby).items():
        if claim.place == mine.place:
            return owner
    gone = {owner: claim for owner, claim in nearby.items() if not claim.is_still_there()}
    renamed_first = sorted(gone, key=lambda owner: gone[owner].inode != mine.inode)
    return renamed_first[0] if renamed_first else None


def wrote_unclaimed_runs(root: Path, last_written: float) -> bool:
    """Whether runs that name this store's id, but left no claim, are its own and not its original's.

    They are if MLflow's file is part of the project, or if the store was not copied after they were written.
    Copying a file gives it a new time of change, and renaming its folder does not.
    """
    if (file := tracking_file()) and file.resolve().parent == Path.cwd():
        return True
    return Shelf(root).path("identity").stat().st_ctime <= last_written
