"""The workflow's jobs: `python -m timesurl.bench STAGE PLAN NAME`. Each imports only what it needs."""

import sys
from pathlib import Path

from timesurl.bench.cells import Plan
from timesurl.errors import explained


def main(stage: str, plan_file: str, name: str) -> None:
    plan = Plan.read(Path(plan_file))
    if stage == "download":
        from timesurl.bench.run.download import download

        download(plan, name)
    elif stage == "weights":
        from timesurl.methods.creating import create
        from timesurl.methods.registry import search_working_folder

        search_working_folder()
        cell = plan.needed_weights[name]
        create(cell.path, cell.params, cell.seed, "cpu").download()
    else:
        from timesurl.bench.run.supervisor import run_job

        run_job(plan, name)


with explained():
    main(*sys.argv[1:])
