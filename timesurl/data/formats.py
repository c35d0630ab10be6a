"""The classification archives' formats, one series to a line (`.ts`, UCR `.tsv`, `.arff`), and `.npy`.

aeon reads the first three too, but importing it takes longer than most jobs' work, and GPU nodes may lack it.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from timesurl.data.collection import Collection, Stack, collect
from timesurl.data.limits import check_cells, check_file
from timesurl.errors import InputError

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ARFF_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_ARFF_CELL = re.compile(rf"(?:^|,)\s*({_QUOTED}|[^,]*)")
_LONG_LINE = 2500  # characters, from which Arrow's faster parsing repays the cost of calling it


def read_ts(path: Path) -> Collection:
    """aeon's format: a header of tags, then a series a line, with colons between channels and the class."""
    lines = text_lines(path, comments=("#", "%"))
    tags = (line.lower().split() for _, line in _header(path, lines))
    flags = {words[0] for words in tags if words[1:2] == ["true"]}
    if "@timestamps" in flags:
        raise InputError(f"{path}: .ts files with time stamps are not read; use a table with a time column.")
    labelled = bool(flags & {"@classlabel", "@targetlabel"})
    series, labels = Stack(path), []
    for number, line in lines:
        channels = line.split(":")
        if labelled:
            label = channels.pop().strip()
            if not channels or not label or "," in label:
                raise InputError(f"{path}, line {number}: the series does not end in ':' and a label.")
            labels.append(label)
        series.append(_channels(path, number, channels))
    return collect(path, series.padded(), labels if labelled else None)


def read_tsv(path: Path) -> Collection:
    """The UCR archive's format: a class and then the values of a series in each line."""
    series, labels = Stack(path), []
    for number, line in text_lines(path):
        label, _, cells = line.partition("\t")
        if not label.strip() or not cells:
            raise InputError(f"{path}, line {number}: expected a label, then values, separated by tabs.")
        labels.append(label.strip())
        series.append(_numbers(path, number, cells, "\t")[:, None])
    return collect(path, series.padded(), labels)


def read_arff(path: Path) -> Collection:
    """Numeric attributes are steps, or one relational attribute holds the channels; the class comes last."""
    lines = text_lines(path, comments=("%",))
    types = _arff_types(path, lines)
    labelled = types[-1].startswith(("{", "string"))
    value_types = types[:-1] if labelled else types
    relational = types[0].startswith("relational")
    if relational:
        readable = len(value_types) == 1
    else:
        readable = all(name.startswith(("numeric", "real", "int")) for name in value_types)
    if not readable:
        raise InputError(f"{path}: expected numeric attributes or one relational one, then the class.")
    series, labels = Stack(path), []
    for number, line in lines:
        cells = [_unquoted(cell) for cell in _ARFF_CELL.findall(line)]
        if len(cells) != len(types):
            raise InputError(f"{path}, line {number}: {len(cells)} values for {len(types)} attributes.")
        if labelled:
            if cells[-1] in ("", "?"):
                raise InputError(f"{path}, line {number}: the series has no class.")
            labels.append(cells.pop())
        series.append(_channels(path, number, cells[0].split("\\n") if relational else [",".join(cells)]))
    return collect(path, series.padded(), labels if labelled else None)


READERS = {".ts": read_ts, ".tsv": read_tsv, ".arff": read_arff}


def text_lines(path: Path, comments: tuple[str, ...] = ()) -> Iterator[tuple[int, str]]:
    """The lines that hold something, with their numbers. A leading tab stays, as it marks an empty cell."""
    check_file(path)
    try:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if not line.isspace() and not line.lstrip().startswith(comments):
                    yield number, line.rstrip()
    except UnicodeDecodeError:
        raise InputError(f"{path}: the file is not UTF-8 text. Save it as UTF-8.") from None


def read_npy(path: Path) -> np.ndarray:
    """The array mapped from disk, so that its size is checked before it is read."""
    check_file(path)
    try:
        array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path}: this is not a complete .npy array of numbers or text; pickled objects are never "
            f"loaded ({error})."
        ) from None
    check_cells(array.size, path, "the array")
    return array


def _header(path: Path, lines: Iterator[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """The lines above `@data`. Once they are used up, `lines` continues with the series."""
    for number, line in lines:
        if line.strip().lower() == "@data":
            return
        yield number, line.strip()
    raise InputError(f"{path}: there is no @data line, so this is not a {path.suffix} file.")


def _arff_types(path: Path, lines: Iterator[tuple[int, str]]) -> list[str]:
    """The type of each attribute in the header, without those that a relational attribute holds."""
    types, nested = [], False
    for _, line in _header(path, lines):
        if line.lower().startswith("@end"):
            nested = False
        elif not nested and (attribute := _ARFF_ATTRIBUTE.match(line)):
            types.append(attribute[2].lower())
            nested = types[-1].startswith("relational")
    if not types:
        raise InputError(f"{path}: the header has no @attribute line.")
    return types


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    return re.sub(r"\\(['\"])", r"\1", cell[1:-1]) if cell.startswith(("'", '"')) else cell


def _channels(path: Path, number: int, channels: list[str]) -> np.ndarray:
    """Comma-separated channels as (time, channels). One conversion per line: some have 1,000 channels."""
    commas = [channel.count(",") for channel in channels]
    length = max(commas) + 1
    check_cells(len(channels) * length, path, f"line {number}, padded to one length,")
    numbers = _numbers(path, number, ",".join(channels), ",")
    if len(numbers) == len(channels) * length:
        return numbers.reshape(-1, length).T
    values = np.full((len(channels), length), np.nan)
    values[np.arange(length) <= np.array(commas)[:, None]] = numbers
    return values.T


def _numbers(path: Path, number: int, text: str, separator: str) -> np.ndarray:
    if len(text) >= _LONG_LINE:
        # Both parsers round correctly, so they give the same bits. Gaps and faults are left to Python's.
        with suppress(pa.ArrowInvalid):
            pieces = pc.split_pattern(pa.array([text], pa.large_string()), separator).values
            return pieces.cast(pa.float64()).to_numpy()
    cells = text.split(separator)
    try:
        return np.array(cells, dtype=float)
    except ValueError:
        cells = ["nan" if cell.strip() in ("", "?") else cell for cell in cells]
    try:
        return np.array(cells, dtype=float)
    except ValueError as error:
        raise InputError(f"{path}, line {number}: {str(error)[:100]}. A missing value is ? or NaN.") from None
