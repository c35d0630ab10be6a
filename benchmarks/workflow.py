"""The workflow's own share of the `dev` suite's CPU time: `python -m benchmarks.workflow DATA`.

It runs the suite in the working folder, which must have no results yet.
"""

import resource
import subprocess
import sys
from pathlib import Path

from timesurl.bench.store import Store


def main(data: str = "data") -> None:
    if Path("results").exists():
        raise SystemExit("run this in a folder without `results`, or finished cells would be skipped")
    subprocess.run(
        [sys.executable, "-P", "-m", "timesurl", "run", "--suite=dev", "--cores=1", f"--data={data}"],
        check=True,
    )
    total = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    store = Store("results")
    shelves = (store.pretrainings, store.records)
    records = [shelf.get(path.stem) for shelf in shelves for path in shelf.folder.glob("*.json")]
    work = sum(record["cpu_seconds"] for record in records if record)
    print(f"{total:.0f} core-seconds, {work:.0f} of them in cells: the workflow took {1 - work / total:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
