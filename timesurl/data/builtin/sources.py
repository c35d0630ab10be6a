"""Where each built-in set is published, and how its download becomes files of the data folder.

Everything is fetched into a scratch folder and verified there, and only then renamed.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from timesurl.data.builtin.entry import Entry
from timesurl.data.builtin.fetching import DownloadError, extract, fault, fetch
from timesurl.data.builtin.locations import KPI_PARTS, SINGLE_FILES, split_files
from timesurl.data.builtin.preparing import read
from timesurl.errors import InputError

UCR_URL = "https://www.cs.ucr.edu/~eamonn/time_series_data_2018/UCRArchive_2018.zip"
UCR_PASSWORD = b"someone"  # published with the archive
UEA_URL = "https://zenodo.org/records/{record}/files/{file}"
ELECTRICITY_URL = "https://archive.ics.uci.edu/static/public/321/electricityloaddiagrams20112014.zip"
_ETT = "https://raw.githubusercontent.com/zhouhaoyi/ETDataset/main/ETT-small"
_WEATHER = "https://raw.githubusercontent.com/arrayofstar/2022_Informer_Paddle"
URLS = {
    "ETTh1": f"{_ETT}/ETTh1.csv",
    "ETTh2": f"{_ETT}/ETTh2.csv",
    "ETTm1": f"{_ETT}/ETTm1.csv",
    "Weather": f"{_WEATHER}/0a0071bf50ec5b59546f2d9c83a51f9b077d2163/data/WTH.csv",
}
KPI_URL = (
    "https://github.com/NetManAIOps/KPI-Anomaly-Detection/raw/"
    "d06bda15d511d930cbf4e6a6de14bd94d790f0f2/Finals_dataset/{file}"
)
SHA256 = {
    "ETTh1.csv": "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066",
    "ETTh2.csv": "a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b",
    "ETTm1.csv": "6ce1759b1a18e3328421d5d75fadcb316c449fcd7cec32820c8dafda71986c9e",
    "WTH.csv": "5635e7f2d8f947f9abc6bc7077c907fb760eef111855a6805f096e9acff581bc",
    "phase2_train.csv.zip": "5611dec5c912353427ac28f6c6481126a485b1229d0ca9692dc3462aa9116081",
    "phase2_ground_truth.hdf.zip": "308b0e58555ccdc71d852aa53d15be8f24d415fef599136763e3df3849e29bd2",
}


def source_of(entry: Entry) -> str:
    """A name shared by the sets that come from one download."""
    return "ucr" if entry.group == "UCR" else "kpi" if entry.name.startswith("KPI") else entry.name


def install(entry: Entry, data_dir: Path) -> None:
    """Fetch a set's missing files. The caller holds the lock on its source."""
    with _scratch(data_dir / f".partial-{source_of(entry)}") as scratch:
        if entry.name.startswith("KPI"):
            moves = _kpi(data_dir / "kpi", scratch)
        else:
            moves = _verified_files(entry, data_dir, scratch)
        for staged, final in moves.items():
            final.parent.mkdir(parents=True, exist_ok=True)
            staged.replace(final)


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    # The name is fixed, so that what a killed download left is cleared by the next.
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def _verified_files(entry: Entry, data_dir: Path, scratch: Path) -> dict[Path, Path]:
    """Stage the absent files and check the set's shapes. Returns where each staged file belongs."""
    if entry.kind == "labelled":
        files = split_files(entry, data_dir / entry.group.lower(), ".tsv" if entry.group == "UCR" else ".ts")
    else:
        files = [data_dir / SINGLE_FILES[entry.name]]
    moves = {scratch / file.name: file for file in files if not file.is_file()}
    if entry.group == "UCR":
        members = {f"UCRArchive_2018/{entry.name}/{staged.name}": staged for staged in moves}
        kept = data_dir / "ucr" / "UCRArchive_2018.zip"
        archive = _zip(UCR_URL, kept.parent, scratch)
        extract(archive, members, UCR_PASSWORD)
        if archive != kept:  # it serves the other 127 sets, so it is in place before this one is
            moves = {archive: kept} | moves
    elif entry.name == "Electricity":
        extract(_zip(ELECTRICITY_URL, files[0].parent, scratch), {staged.name: staged for staged in moves})
    else:
        for staged in moves:
            url = URLS.get(entry.name) or UEA_URL.format(record=entry.zenodo_record, file=staged.name)
            fetch(url, staged, SHA256.get(staged.name))
    try:
        read(entry, [file if file.is_file() else scratch / file.name for file in files])
    except InputError as error:
        cause = str(error).replace(f"{scratch}/", "").removesuffix(" Replace or delete it.")
        raise DownloadError(f"The download was discarded. {cause}") from None
    return moves


def _zip(url: str, folder: Path, scratch: Path) -> Path:
    """The zip in `folder` if there is one, else a download in `scratch`. Any known checksum has matched."""
    name = url.rpartition("/")[2]
    if not (folder / name).is_file():
        fetch(url, scratch / name, SHA256.get(name))
        return scratch / name
    if cause := fault(folder / name, SHA256.get(name)):
        raise DownloadError(f"{folder / name} cannot be used: {cause}. Delete it to download it again.")
    return folder / name


def _kpi(folder: Path, scratch: Path) -> dict[Path, Path]:
    """Cut the two upstream tables into one CSV per id, so that reading needs no PyTables."""
    moves = {}
    for part, suffix in zip(KPI_PARTS, (".csv", ".hdf"), strict=True):
        table = scratch / f"{part}{suffix}"
        # An HDF file can hold pickles, so the only one ever opened comes from a zip whose checksum matched.
        extract(_zip(KPI_URL.format(file=f"{table.name}.zip"), folder, scratch), {table.name: table})
        frame = pd.read_csv(table, float_precision="round_trip") if suffix == ".csv" else pd.read_hdf(table)
        for kpi, rows in frame.groupby(frame["KPI ID"].map(str)):
            if not (final := folder / part / f"{kpi}.csv").is_file():
                staged = scratch / f"{part}-{kpi}.csv"
                rows.to_csv(staged, index=False)
                moves[staged] = final
    return moves
