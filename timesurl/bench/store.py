"""The store that all suites share: checkpoints and JSON records, by key, each written whole or not at all."""

import hashlib
import json
from pathlib import Path
from typing import Any

from timesurl.bench.plan import digest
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

    def checkpoint(self, key: str) -> Path:
        return self.root / "checkpoints" / f"{key}.safetensors"

    def snapshot(self, key: str) -> Path:
        """Where an unfinished training keeps its state."""
        return self.root / "snapshots" / f"{key}.safetensors"

    def has_checkpoint(self, key: str) -> bool:
        record, path = self.pretrainings.get(key), self.checkpoint(key)
        return record is not None and path.exists() and record["checkpoint_sha256"] == file_hash(path)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
