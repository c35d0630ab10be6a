"""Where each built-in set's files lie. Standard library only, since planning a run reads this."""

from importlib.util import find_spec
from pathlib import Path

from timesurl.data.builtin.entry import Entry

SPLITS = ("TRAIN", "TEST")
KPI_PARTS = ("phase2_train", "phase2_ground_truth")
KPI_7_IDS = (
    "0efb375b-b902-3661-ab23-9a0bb799f4e3",
    "301c70d8-1630-35ac-8f96-bc1b6f4359ea",
    "54350a12-7a9d-3ca8-b81f-f886b9d156fd",
    "a8c06b47-cc41-3738-9110-12df0ee4c721",
    "ab216663-dcc2-3a24-b1ee-2c3e550e06c9",
    "c02607e8-7399-3dde-9d28-8a8da5e5d251",
    "e0747cad-8dc8-38a9-a9ab-855b61f5551d",
)
SINGLE_FILES = {
    "ETTh1": "ett/ETTh1.csv",
    "ETTh2": "ett/ETTh2.csv",
    "ETTm1": "ett/ETTm1.csv",
    "Electricity": "electricity/LD2011_2014.txt",
    "Weather": "weather/WTH.csv",
}
FILES_IN_AEON = {
    "Daphnet": "Daphnet_S06R02E0/S06R02E0.csv",
    # The TEST file is the whole series; TRAIN only repeats its first 1,200 points.
    "KDD-135": "KDD-TSAD_135/135_UCR_Anomaly_InternalBleeding16_TEST.csv",
}
ARCHIVE_SETS_IN_AEON = (
    "ACSF1",
    "ArrowHead",
    "BasicMotions",
    "GunPoint",
    "ItalyPowerDemand",
    "JapaneseVowels",
    "OSULeaf",
    "PickupGestureWiimoteZ",
)
# The release has summary files beside the series, so names are spelt out and not matched by pattern.
YAHOO_FILES = tuple(
    f"A{part}Benchmark/{stem}{number}.csv"
    for part, stem, count in (
        (1, "real_", 67),
        (2, "synthetic_", 100),
        (3, "A3Benchmark-TS", 100),
        (4, "A4Benchmark-TS", 100),
    )
    for number in range(1, count + 1)
)


def locate(entry: Entry, data_dir: Path) -> list[Path] | None:
    """The files that a set is read from, or None unless all of them are there."""
    for files in _candidates(entry, Path(data_dir)):
        if files and all(file.is_file() for file in files):
            return files
    return None


def split_files(entry: Entry, folder: Path, suffix: str) -> list[Path]:
    """The training and the test file of a classification set."""
    return [folder / entry.name / f"{entry.name}_{split}{suffix}" for split in SPLITS]


def _candidates(entry: Entry, data_dir: Path) -> list[list[Path]]:
    """Each place that may hold the set, the preferred one first."""
    name = entry.name
    if entry.kind == "labelled":
        suffixes = (".tsv", ".ts") if entry.group == "UCR" else (".ts", ".arff")
        places = [split_files(entry, data_dir / entry.group.lower(), suffix) for suffix in suffixes]
        if name in ARCHIVE_SETS_IN_AEON:
            places += [split_files(entry, folder, ".ts") for folder in _aeon_folders()]
        return places
    if name in SINGLE_FILES:
        return [[data_dir / SINGLE_FILES[name]]]
    if name in FILES_IN_AEON:
        return [[folder / FILES_IN_AEON[name]] for folder in (data_dir / "aeon", *_aeon_folders())]
    if name == "Yahoo":
        folders = (data_dir / "yahoo", data_dir / "yahoo" / "ydata-labeled-time-series-anomalies-v1_0")
        return [[folder / file for file in YAHOO_FILES] for folder in folders]
    if name == "KPI-7":
        return [
            [data_dir / folder / part / f"{kpi}.csv" for part in KPI_PARTS for kpi in KPI_7_IDS]
            for folder in ("kpi-7", "kpi")
        ]
    files = [file for part in KPI_PARTS for file in sorted((data_dir / "kpi" / part).glob("[!.]*.csv"))]
    return [files] if len(files) == entry.n_train else []


def _aeon_folders() -> list[Path]:
    """aeon's sample data, found without importing aeon, which takes seconds."""
    spec = find_spec("aeon")
    roots = spec.submodule_search_locations if spec else None
    return [Path(root) / "datasets" / "data" for root in roots or ()]
