"""Rehearse the workflow's `download` target: `python -m benchmarks.rehearsal.download FOLDER`.

It needs about 8 GB in FOLDER, and leaves the accepted stand-ins in FOLDER/data.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch
import yaml

from benchmarks.common import AS_IN_A_JOB, CHECKOUT, header, in_fresh_process, peak_gb, row
from benchmarks.rehearsal import standins
from benchmarks.rehearsal.server import serving
from timesurl.bench.keys.fingerprints import fingerprint
from timesurl.data.builtin.catalogue import CATALOGUE
from timesurl.data.builtin.load import differences, load
from timesurl.data.builtin.locations import locate

MOST_AT_ONCE = 2
LARGEST = ("InsectWingbeat", "FaceDetection", "MotorImagery", "PEMS-SF", "DuckDuckGeese", "Electricity")
SUITE = {
    "seeds": [0],
    "classification": {"datasets": ["UEA", "UCR"], "methods": ["untrained"]},
    "forecasting": {"datasets": ["Electricity"], "methods": ["untrained"]},
    "anomaly": {"datasets": ["KPI"], "methods": ["untrained"]},
}


def make_site(folder: Path) -> Path:
    """The stand-ins, kept for the next rehearsal once they are complete."""
    site, partial = folder / "site", folder / "site.partial"
    if not site.exists():
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        in_fresh_process(standins.write_all, partial)
        partial.rename(site)
    return site


def copy_code(target: Path, site: Path) -> None:
    """A copy that expects the checksums of KPI's stand-ins, and also fetches the sets that aeon ships."""
    for name in ("timesurl", "baselines", "workflow"):
        shutil.copytree(CHECKOUT / name, target / name)
    shutil.copy(CHECKOUT / "Snakefile", target)
    checksums = {path.name: pooch.file_hash(str(path)) for path in standins.kpi_zips(site)}
    for module, line in (("sources", f"SHA256 |= {checksums}"), ("locations", "ARCHIVE_SETS_IN_AEON = ()")):
        with (target / "timesurl" / "data" / "builtin" / f"{module}.py").open("a") as file:
            print(line, file=file)


def rehearse(folder: Path, site: Path) -> list[str]:
    """Run the target, and return what went wrong."""
    data, suite, log = folder / "data", folder / "downloads.yaml", folder / "downloads.log"
    suite.write_text(yaml.safe_dump(SUITE))
    options = [f"--suite={suite}", f"--data={data}", f"--results={folder / 'results'}", "--cores=8"]
    with TemporaryDirectory() as code, serving(site) as mirror, log.open("w") as output:
        copy_code(Path(code), site)
        settings = {"PYTHONPATH": code, "TIMESURL_MIRROR": mirror.url, "no_proxy": "127.0.0.1"}
        start = time.monotonic()
        run = subprocess.run(
            [sys.executable, "-P", "-m", "timesurl", "run", "download", *options],
            cwd=folder,
            env=os.environ | AS_IN_A_JOB | settings,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    # A set's files enter the data folder only once they are verified.
    found = {name: locate(CATALOGUE[name], data) for name in standins.NAMES}
    absent = [name for name, files in found.items() if not files or not files[0].is_relative_to(data)]
    size = sum(path.stat().st_size for path in data.rglob("*") if path.is_file())
    print(
        f"Accepted {len(found) - len(absent)} of {len(found)} sets in {time.monotonic() - start:.0f} s, with "
        f"{mirror.requests} requests, at most {mirror.most_at_once} at once. They take {size / 1e9:.1f} GB.\n"
    )
    checks = {
        f"The workflow failed; see {log}.": run.returncode != 0,
        f"Not accepted: {', '.join(absent)}.": bool(absent),
        f"More than {MOST_AT_ONCE} requests ran at once.": mirror.most_at_once > MOST_AT_ONCE,
    }
    return [message for message, failed in checks.items() if failed]


def reading_cost(name: str, data: Path) -> list[str]:
    """Of reading a set and taking its fingerprint, as a download job does.

    Values are those of the set as read: with the padding, and for Electricity the hourly ones.
    """
    entry, before, start = CATALOGUE[name], peak_gb(), time.process_time()
    dataset = load(name, data)
    fingerprint(dataset)
    seconds = time.process_time() - start
    assert not differences(name, dataset)
    values = entry.length * entry.channels * (entry.n_train + entry.n_test if entry.classes else 1)
    per_value = [f"{seconds / values * 1e9:.0f}", f"{(peak_gb() - before) / values * 1e9:.1f}"]
    return [name, f"{values / 1e6:.0f}", f"{seconds:.1f}", f"{peak_gb():.2f}", *per_value]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.resolve()
    if folder.is_relative_to(CHECKOUT):
        parser.error("choose a folder outside the checkout, so that no run takes stand-ins for real data")
    if (folder / "data").exists() or (folder / "results").exists():
        parser.error(f"{folder} already has data or results, so not everything would be downloaded")
    if faults := rehearse(folder, make_site(folder)):
        sys.exit("\n".join(faults))
    header("set", "million values", "CPU seconds", "peak GB", "ns per value", "bytes per value")
    for name in LARGEST:
        row(in_fresh_process(reading_cost, name, folder / "data"))


if __name__ == "__main__":
    main()
