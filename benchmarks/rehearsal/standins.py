"""Made-up data with the shapes of the real sets, in the layouts and at the URL paths of the originals."""

import shutil
import subprocess
import warnings
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from uuid import UUID
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

from timesurl.data.builtin import sources
from timesurl.data.builtin.catalogue import CATALOGUE, Entry, archive
from timesurl.data.builtin.locations import KPI_7_IDS, KPI_PARTS, SPLITS

NAMES = (*archive("UCR"), *archive("UEA"), "Electricity", "KPI")
WITH_GAPS = ("DodgerLoopDay", "DodgerLoopGame", "DodgerLoopWeekend", "MelbournePedestrian")
DECOYS = "Missing_value_and_variable_length_datasets_adjusted"
ENCRYPTED_UP_TO_BYTES = 2**19  # Python decrypts under 2 MB a second, so the larger members are left plain
LARGEST_CODE = 999  # a series holds hundredths, from -9.99 to 9.99
MISSING = 2 * LARGEST_CODE + 1


def write_all(site: Path) -> None:
    _write_ucr(site)
    for name in archive("UEA"):
        _write_uea(site, CATALOGUE[name])
    _write_electricity(site)
    _write_kpi(site)


def kpi_zips(site: Path) -> list[Path]:
    names = (f"{KPI_PARTS[0]}.csv.zip", f"{KPI_PARTS[1]}.hdf.zip")
    return [_place(site, sources.KPI_URL.format(file=name)) for name in names]


def _place(site: Path, url: str) -> Path:
    path = site / urlsplit(url).path.lstrip("/")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _generator(*names: str) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(name.encode()) for name in names])


def _spellings(texts: Iterable[str]) -> np.ndarray:
    """Eight bytes for each code, so that formatting is one look-up, and `_text` drops the filling."""
    return np.array(list(texts), dtype="S8").view(np.uint64)


def _text(spellings: np.ndarray) -> bytes:
    return spellings.tobytes().translate(None, b"\0")


def _hundredths(separator: str) -> np.ndarray:
    numbers = [f"{code / 100:.2f}" for code in range(-LARGEST_CODE, LARGEST_CODE + 1)]
    return _spellings(separator + text for text in (*numbers, "NaN"))


def _cases(entry: Entry, split: str) -> Iterator[tuple[int, np.ndarray]]:
    """Labels, and codes of shape (channels, time): a wave in noise, whose frequency depends on the class.

    The frequencies of neighbouring classes overlap, so no method can be always right.
    """
    gains = _generator(entry.name).standard_normal((entry.channels, 1), np.float32)
    gains += np.sign(gains) / 2
    rng = _generator(entry.name, split)
    count = entry.n_train if split == "TRAIN" else entry.n_test
    labels = rng.permutation(np.arange(count) % entry.classes)
    heights = (labels + rng.normal(0.5, 0.3, count)) / entry.classes
    frequencies = (0.4 * entry.length) ** heights / entry.length
    lengths = np.full(count, entry.length)
    if entry.variable:
        lengths = rng.integers(max(2, entry.length // 10), entry.length, count)
        lengths[-1] += (entry.length - lengths[-1]) * (split == "TEST")  # only one split has the longest
    for label, frequency, length in zip(labels, frequencies, lengths, strict=True):
        wave = np.sin(2 * np.pi * (frequency * np.arange(length) + rng.random())).astype(np.float32)
        values = 100 * gains * wave + 50 * rng.standard_normal((entry.channels, length), np.float32)
        codes = values.clip(-LARGEST_CODE, LARGEST_CODE).astype(np.intp) + LARGEST_CODE
        if entry.name in WITH_GAPS and rng.random() < 0.15:
            start = rng.integers(length)
            codes[:, start : start + length // 4] = MISSING
        yield label + 1, codes


def _write_ucr(site: Path) -> None:
    cells = _hundredths("\t")
    with TemporaryDirectory(dir=site) as scratch:
        root = Path(scratch) / "UCRArchive_2018"
        for entry in (CATALOGUE[name] for name in archive("UCR")):
            (root / entry.name).mkdir(parents=True)
            for split in SPLITS:
                path = Path(entry.name, f"{entry.name}_{split}.tsv")
                with (root / path).open("wb") as file:
                    for label, (codes,) in _cases(entry, split):
                        padding = b"\tNaN" * (entry.length - len(codes))
                        file.write(b"%d%s%s\n" % (label, _text(cells[codes]), padding))
                if entry.variable or entry.name in WITH_GAPS:
                    # Upstream's are filled in. These are too short to be accepted, should they be taken.
                    (root / DECOYS / entry.name).mkdir(parents=True, exist_ok=True)
                    (root / DECOYS / path).write_text("1\t0\t0\n")
        _pack(_place(site, sources.UCR_URL), Path(scratch), sources.UCR_PASSWORD)


def _write_uea(site: Path, entry: Entry) -> None:
    cells, first_cells = _hundredths(","), _hundredths(":")
    header = [
        "# Made-up values",
        f"@problemName {entry.name}",
        "@timeStamps false",
        "@missing false",
        "@univariate false",
        f"@dimensions {entry.channels}",
        "@equalLength false" if entry.variable else f"@equalLength true\n@seriesLength {entry.length}",
        "@classLabel true " + " ".join(str(label + 1) for label in range(entry.classes)),
        "@data\n",
    ]
    for split in SPLITS:
        url = sources.UEA_URL.format(record=entry.zenodo_record, file=f"{entry.name}_{split}.ts")
        with _place(site, url).open("wb") as file:
            file.write("\n".join(header).encode())
            for label, codes in _cases(entry, split):
                line = cells[codes]
                line[:, 0] = first_cells[codes[:, 0]]
                file.write(b"%s:%d\n" % (_text(line)[1:], label))


def _write_electricity(site: Path) -> None:
    """370 clients by the quarter hour. Many join in 2012, and those that the loader drops join later."""
    rng, clients = _generator("Electricity"), 370
    times = pd.date_range("2011-01-01 00:15", "2015-01-01", freq="15min")
    joins = rng.choice([0, times.searchsorted("2012-01-01 00:15")], clients)
    late = rng.choice(np.arange(1, clients), clients - CATALOGUE["Electricity"].channels, replace=False)
    joins[late] = rng.integers(times.searchsorted("2012-02-01"), times.searchsorted("2014-07-01"), len(late))
    levels, phases = rng.uniform(100, 4000, clients), rng.normal(0, 0.5, clients)
    cells = _spellings([";0", *(f";{code // 10},{code % 10}" for code in range(1, 10_000))])
    with TemporaryDirectory(dir=site) as scratch:
        with (Path(scratch) / "LD2011_2014.txt").open("wb") as file:
            file.write(b'""' + b"".join(b';"MT_%03d"' % (client + 1) for client in range(clients)) + b"\n")
            for rows in np.array_split(np.arange(len(times)), 200):
                angles = 2 * np.pi * rows[:, None] / 96
                use = 1 + 0.4 * np.sin(angles + phases) + 0.1 * np.sin(angles / 7)
                use += rng.normal(0, 0.1, use.shape)
                codes = (levels * use).clip(1, len(cells) - 1).astype(np.intp) * (rows[:, None] >= joins)
                for time, line in zip(times[rows].astype(str), cells[codes], strict=True):
                    file.write(b'"%s"%s\n' % (time.encode(), _text(line)))
        _pack(_place(site, sources.ELECTRICITY_URL), Path(scratch))


def _write_kpi(site: Path) -> None:
    rng, whole, short = _generator("KPI"), CATALOGUE["KPI"], CATALOGUE["KPI-7"]
    others = [str(UUID(bytes=rng.bytes(16))) for _ in range((whole.n_train - short.n_train) // 2)]
    length = (whole.n_train * whole.length - short.n_train * short.length) // (2 * len(others))
    for part, target in enumerate(kpi_zips(site)):
        series = [_kpi_series(rng, kpi, short.length, 300, part) for kpi in KPI_7_IDS]
        series += [_kpi_series(rng, kpi, length, 60, part) for kpi in others]
        frame = pd.concat(series, ignore_index=True)
        with TemporaryDirectory(dir=site) as scratch:
            table = Path(scratch) / target.stem
            if table.suffix == ".csv":
                frame.to_csv(table, index=False)
            else:
                frame["KPI ID"] = frame["KPI ID"].map({kpi: UUID(kpi) for kpi in (*KPI_7_IDS, *others)})
                with warnings.catch_warnings(action="ignore"):  # about pickled ids, which upstream has too
                    frame.to_hdf(table, key="truth")
            _pack(target, Path(scratch))


def _kpi_series(rng: np.random.Generator, kpi: str, length: int, step: int, part: int) -> pd.DataFrame:
    """A daily cycle with gaps, and raised stretches that are labelled anomalous."""
    jumps = np.where(rng.random(length) < 1e-4, rng.integers(2, 200, length), 1)
    times = 1_470_000_000 + 20_000_000 * part + step * jumps.cumsum()
    labels = np.convolve(rng.random(length) < 1e-3, np.ones(15), "same") > 0
    values = np.sin(2 * np.pi * times / 86_400) + rng.normal(0, 0.2, length) + 0.6 * labels
    return pd.DataFrame({"timestamp": times, "value": values.round(3), "label": labels * 1, "KPI ID": kpi})


def _pack(target: Path, folder: Path, password: bytes | None = None) -> None:
    """Zip a folder's files. Python cannot encrypt, so the password is used only where `zip` is installed."""
    names = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    encrypted = []
    if password and shutil.which("zip"):
        encrypted = [name for name in names if (folder / name).stat().st_size <= ENCRYPTED_UP_TO_BYTES]
        subprocess.run(["zip", "-q", "-P", password, target.resolve(), *encrypted], cwd=folder, check=True)
    with ZipFile(target, "a", ZIP_DEFLATED, compresslevel=1) as packed:
        for name in names:
            if name not in encrypted:
                packed.write(folder / name, name)
