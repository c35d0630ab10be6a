"""The download stage of a run."""

from pathlib import Path

from timesurl.bench.cells import Plan
from timesurl.bench.keys.fingerprints import examine
from timesurl.bench.store import Store
from timesurl.data.builtin.download import ensure


def download(plan: Plan, key: str) -> None:
    """Fetch a set if it is absent, check that it reads, and note its fingerprint."""
    data = plan.datasets[key]
    if data.group != "own":
        ensure(data.name, Path(data.spec["folder"]))
    Store(plan.results).fingerprints.put(key, examine(data))
