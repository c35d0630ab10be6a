import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import yaml

import timesurl.bench.run.runner
import timesurl.tasks.classification  # noqa: F401  (each forked worker would import them anew)
from tests.bench.conftest import forget_code
from timesurl.bench.plan.planner import make_plan
from timesurl.bench.plan.states import cell_states
from timesurl.bench.run.download import download
from timesurl.bench.run.supervisor import run_job
from timesurl.bench.suite.settings import Settings
from timesurl.errors import TimesURLError
from timesurl.shipped import WORKFLOW_ROOT

TIMESURL = [sys.executable, "-P", "-m", "timesurl"]
SNAKEMAKE = [sys.executable, "-m", "snakemake", f"--snakefile={WORKFLOW_ROOT / 'Snakefile'}"]
DATASETS = {name: {"train": f"{name}_TRAIN.tsv", "test": f"{name}_TEST.tsv"} for name in "ab"}


def write_suite(methods, path="suite.yaml", cost=None, **more):
    """Classification of the sets `a` and `b` by toy methods, given as name -> parameters."""
    extra = {"cost": cost} if cost else {}
    suite = {
        "methods": {
            name: {"class": "toys.Toy", "params": params} | extra for name, params in methods.items()
        },
        "datasets": DATASETS,
        "classification": {"datasets": ["a", "b"], "methods": list(methods)},
    }
    Path(path).write_text(yaml.safe_dump(suite | more))


def call(*command, ok=True, **environment):
    done = subprocess.run(
        command,
        env=os.environ | environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3000,
    )
    assert (done.returncode == 0) == ok, done.stdout[-6000:]
    return done.stdout


def wait_for(condition, process):
    while not condition():
        assert process.poll() is None
        time.sleep(0.05)


def run(*arguments, **options):
    return call(*TIMESURL, "run", "--suite=suite.yaml", "--cores=2", *arguments, **options)


def fits():
    return Path("fits.log").read_text().splitlines() if Path("fits.log").exists() else []


def metrics(folder="results/suite"):
    return pd.read_csv(Path(folder) / "metrics.csv")


def plan_of(text, **settings):
    Path("suite.yaml").write_text(text)
    return make_plan(Settings(suite="suite.yaml", **settings))


def planned(**settings):
    forget_code()
    plan = make_plan(Settings(suite="suite.yaml", **settings))
    for key in plan.available:
        download(plan, key)
    return plan


def compute(**settings):
    """Run every job without Snakemake. Return the plan, and how many fits it took."""
    plan, before = planned(**settings), len(fits())
    for name in plan.jobs:
        with suppress(TimesURLError):
            run_job(plan, name)
    return plan, len(fits()) - before


def statuses(plan):
    return {(state.cell.method, state.dataset): state.status for state in cell_states(plan)}


# TimesURL, noting each training step in fits.log. It can dawdle, or stall at one step.
COUNTED = """
import os
import time

from timesurl import TimesURL
from timesurl.model.windows import Windows

draw = Windows.__call__


def counted(self, step):
    with open("fits.log", "a") as log:
        print(step, file=log)
    time.sleep(600 if str(step + 1) == os.getenv("STALL_AT") else float(os.getenv("DAWDLE", 0)))
    return draw(self, step)


Windows.__call__ = counted


class Counted(TimesURL):
    pass
"""
