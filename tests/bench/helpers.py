import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import yaml

from timesurl.bench.settings import WORKFLOW_ROOT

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


def run(*arguments, **options):
    return call(*TIMESURL, "run", "--suite=suite.yaml", "--cores=2", *arguments, **options)


def fits():
    return Path("fits.log").read_text().splitlines() if Path("fits.log").exists() else []


def metrics(folder="results/suite"):
    return pd.read_csv(Path(folder) / "metrics.csv")
