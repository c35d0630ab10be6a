"""The store that all suites share: checkpoints and JSON records, by key, each written whole or not at all."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from timesurl.bench.cells import digest
from timesurl.errors import InputError
from timesurl.files import atomic

FORMAT_VERSION = 1

Record = dict[str, Any]


class Shelf:
    """A folder of records. One that is damaged counts as absent, so the next run replaces it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, key: str) -> Path:
        return self.folder / f"{key}.json"

    def get(self, key: str) -> Record | None:
        try:
            stored = json.loads(self.path(key).read_bytes())
            version, checksum, record = stored["format_version"], stored["checksum"], stored["record"]
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(f"{self.path(key)}: record format {version} needs a newer release of timesurl")
        return record if checksum == digest(record) else None

    def first(self, keys: Iterable[str]) -> tuple[str, Record] | None:
        """The first of these keys that has a record, with that record."""
        return next(((key, record) for key in keys if (record := self.get(key))), None)

    def items(self) -> Iterator[tuple[str, Record]]:
        return filter(None, (self.first([path.stem]) for path in self.folder.glob("[!.]*.json")))

    def put(self, key: str, record: Record) -> None:
        record = json.loads(json.dumps(record, allow_nan=False))  # as a reader will see it
        stored = {"format_version": FORMAT_VERSION, "checksum": digest(record), "record": record}
        with atomic(self.path(key)) as scratch:
            scratch.write_text(json.dumps(stored))

    def discard(self, key: str) -> None:
        self.path(key).unlink(missing_ok=True)


class Store:
    def __init__(self, results: str | Path) -> None:
        self.root = Path(results) / "store"
        self.records = Shelf(self.root / "records")  # cells that are done or unsupported
        self.attempts = Shelf(self.root / "attempts")  # cells that have failed, or have only started
        self.pretrainings = Shelf(self.root / "pretrainings")
        self.fingerprints = Shelf(self.root / "fingerprints")
        self.forgotten = Shelf(self.root / "forgotten")  # records that `timesurl forget` has set aside
        self.declined = Shelf(self.root / "declined")  # the keys of other runs' results that it has set aside

    def checkpoint(self, key: str) -> Path:
        return self.root / "checkpoints" / f"{key}.safetensors"

    def snapshot(self, key: str) -> Path:
        """How the names of the files begin in which unfinished work keeps its state."""
        return self.root / "snapshots" / key

    def set_aside(self, shelf: Shelf, key: str) -> bool:
        """Let a result count no longer, without losing it. Return whether there was one."""
        for path in self.snapshot(key).parent.glob(f"{key}-*"):
            path.unlink()
        if record := shelf.get(key):
            self.forgotten.put(digest(key, record), record)
        shelf.discard(key)
        return bool(record)

    def has_checkpoint(self, key: str) -> bool:
        record, path = self.pretrainings.get(key), self.checkpoint(key)
        return record is not None and path.exists() and record["checkpoint_sha256"] == file_hash(path)


def file_hash(path: Path) -> str:
    """Of a folder, it covers the files directly in it."""
    if (path := path.expanduser()).is_dir():
        return digest({one.name: file_hash(one) for one in path.iterdir() if one.is_file()})
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
