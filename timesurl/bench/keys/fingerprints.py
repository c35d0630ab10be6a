"""A data set's fingerprint: a hash of its content as read, so that saving a file anew changes nothing."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import is_dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from timesurl.bench.cells import FILE_KEYS, Data, Plan, digest
from timesurl.bench.keys.revisions import code_hash
from timesurl.bench.store import Record, Shelf, Store
from timesurl.data.builtin.catalogue import CATALOGUE, Kind
from timesurl.data.builtin.locations import locate
from timesurl.errors import TimesURLError

if TYPE_CHECKING:
    from timesurl.data.sets import DataSet

_EXAMINED: dict[
    str, Record
] = {}  # by id and stamp, so that a dry run, which stores nothing, reads a set once


def read_data(data: Data) -> "DataSet":
    # Imported here: the readers need pandas, and planning needs no reader.
    from timesurl.data.builtin.load import load
    from timesurl.data.files.own import load_own

    if data.group == "own":
        return load_own(data.name, cast(Kind, data.kind), data.spec)
    return load(data.name, Path(data.spec["folder"]))


def fingerprint(dataset: "DataSet") -> str:
    hashed = hashlib.sha256()

    def feed(value: Any) -> None:
        if is_dataclass(value):
            feed(tuple(field for name, field in vars(value).items() if name != "name"))
        elif isinstance(value, tuple):
            for item in value:
                feed(item)
        elif hasattr(value, "strftime"):
            feed(tuple(value.strftime("%Y-%m-%dT%H:%M:%S.%f")))
        elif hasattr(value, "dtype") and value.dtype.kind in "biuf":
            hashed.update(f"{value.dtype}{value.shape}".encode())
            hashed.update(value.ravel().data)
        else:
            hashed.update(repr(value.tolist() if hasattr(value, "tolist") else value).encode() + b"\0")

    feed(dataset)
    return hashed.hexdigest()[:32]


def stamp(data: Data) -> str:
    """Changes whenever the files or their reader may have, without reading the files."""
    states = [
        (str(file), (state := file.stat()).st_size, state.st_mtime_ns, state.st_ctime_ns)
        for file in _files(data)
    ]
    return digest(
        states, code_hash("timesurl.data.files.own" if data.group == "own" else "timesurl.data.builtin.load")
    )


def _files(data: Data) -> list[Path]:
    """Empty unless all of them are there."""
    if data.group != "own":
        return locate(CATALOGUE[data.name], Path(data.spec["folder"])) or []
    files = [Path(data.spec[key]) for key in FILE_KEYS if key in data.spec]
    return files if all(file.is_file() for file in files) else []


def examine(data: Data) -> Record:
    """The note is for the report: what the reader left out, or how the set differs from the catalogue."""
    from timesurl.data.builtin.load import differences

    before, said, logger = stamp(data), BufferingHandler(capacity=1000), logging.getLogger("timesurl.reading")
    logger.addHandler(said)
    try:
        dataset = read_data(data)
    finally:
        logger.removeHandler(said)
    left_out = " ".join(entry.getMessage() for entry in said.buffer if entry.levelno >= logging.WARNING)
    note = left_out if data.group == "own" else differences(data.name, dataset)
    return {"stamp": before, "content": fingerprint(dataset), "note": note}


def known_fingerprints(plan: Plan) -> dict[str, str]:
    if plan.fingerprints is not None:
        return plan.fingerprints
    shelf = Store(plan.results).fingerprints
    return {key: record["content"] for key in plan.datasets if (record := shelf.get(key))}


def current_fingerprints(plan: Plan, needed: set[str], store: bool) -> dict[str, str]:
    """For a run: the known fingerprints, renewed where the files or their reader have changed since.

    A set that can no longer be read loses its fingerprint, so the `download` stage tries it and says why.
    So does one that is `needed`, and is not there.
    """
    shelf, found = Store(plan.results).fingerprints, {}
    for key, data in plan.datasets.items():
        wanted = key in needed and not data.unavailable
        # What another run offers can be matched only with a set's content, so a set at hand is read now.
        record = _current(shelf, key, data, read=wanted and bool(plan.reused))
        if record and wanted and not _files(data):
            if store:  # should the download fail, the report still finds the set's scores through this
                shelf.put(data.id_ending(record["content"]), record)
            record = None
        if record:
            found[key] = record["content"]
        if store and record is None:
            shelf.discard(key)
        elif store and record and record != shelf.get(key):
            shelf.put(key, record)
    return found


def last_fingerprints(plan: Plan) -> dict[str, str]:
    """For the commands on an earlier run. They may meet a live one, so they change no known fingerprint."""
    shelf, found = Store(plan.results).fingerprints, {}
    for key, data in plan.datasets.items():
        if not (record := _current(shelf, key, data, read=False)):
            continue
        found[key], known = record["content"], shelf.get(key)
        same = [
            one for one in ([known] if known else _namesakes(shelf, data)) if one["content"] == found[key]
        ]
        if same and record not in same:
            with suppress(OSError):  # it only saves the next command from reading the files again
                shelf.put(key, record)
    return found


def _current(shelf: Shelf, key: str, data: Data, read: bool) -> Record | None:
    """A set that is not there counts as it was last seen. One that the store may know is read to find out."""
    record = shelf.get(key)
    if not _files(data):
        return record or (next(iter(_namesakes(shelf, data)), None) if data.group != "own" else None)
    now = digest(key, stamp(data))
    if record and record.get("stamp") == stamp(data):
        return record
    if now not in _EXAMINED and (read or record or _namesakes(shelf, data)):
        with suppress(TimesURLError):
            _EXAMINED[now] = examine(data)
    return _EXAMINED.get(now)


def _namesakes(shelf: Shelf, data: Data) -> list[Record]:
    """Fingerprints that may be this set's, from another place or an earlier release. Newest first."""
    paths = sorted(
        shelf.folder.glob(f"{data.id_ending('?' * 12)}.json"), key=lambda path: -path.stat().st_mtime
    )
    return [record for path in paths if (record := shelf.get(path.stem))]
