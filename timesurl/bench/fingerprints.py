"""A data set's fingerprint: a hash of its content as read, so that saving a file anew changes nothing."""

import hashlib
import logging
from contextlib import suppress
from dataclasses import is_dataclass
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from timesurl.bench.plan import FILE_KEYS, Data, Plan, digest
from timesurl.bench.revisions import code_hash
from timesurl.bench.store import Record, Store
from timesurl.data.builtin.catalogue import CATALOGUE, Kind
from timesurl.data.builtin.download import ensure
from timesurl.data.builtin.locations import locate
from timesurl.errors import TimesURLError

if TYPE_CHECKING:
    from timesurl.data.sets import DataSet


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
    if data.group == "own":
        files = [Path(data.spec[key]) for key in FILE_KEYS if key in data.spec]
    else:
        files = locate(CATALOGUE[data.name], Path(data.spec["folder"])) or []
    states = [
        (str(file), (state := file.stat()).st_size, state.st_mtime_ns, state.st_ctime_ns) for file in files
    ]
    return digest(
        states, code_hash("timesurl.data.files.own" if data.group == "own" else "timesurl.data.builtin.load")
    )


def download(plan: Plan, key: str) -> None:
    """Fetch a set if it is absent, check that it reads, and note its fingerprint."""
    data = plan.datasets[key]
    if data.group != "own":
        ensure(data.name, Path(data.spec["folder"]))
    Store(plan.results).fingerprints.put(key, _examine(data))


def _examine(data: Data) -> Record:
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
    shelf = Store(plan.results).fingerprints
    return {key: record["content"] for key in plan.available if (record := shelf.get(key))}


def current_fingerprints(plan: Plan, needed: set[str], store: bool) -> dict[str, str]:
    """The known fingerprints, renewed where the files or their reader have changed since.

    A set that can no longer be read loses its fingerprint, so the `download` stage tries it and says why.
    """
    shelf, found = Store(plan.results).fingerprints, {}
    for key in plan.available:
        record = shelf.get(key)
        # What another run offers can be matched only with a set's content, so a set at hand is read now.
        if record.get("stamp") != stamp(plan.datasets[key]) if record else plan.reused and key in needed:
            record = None
            with suppress(TimesURLError):
                record = _examine(plan.datasets[key])
            if store and record:
                shelf.put(key, record)
        if record:
            found[key] = record["content"]
        elif store:
            shelf.discard(key)
    return found
