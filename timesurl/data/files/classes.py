"""The class of each series: from a long table or a file of its own, and with one spelling for each class."""

import re
from collections import Counter
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pandas as pd

from timesurl.data.files.cells import cell_kind
from timesurl.data.files.columns import as_text
from timesurl.data.files.names import listed, plain
from timesurl.data.files.sheets import read_text
from timesurl.data.files.table import RawTable
from timesurl.data.formats import read_npy
from timesurl.errors import InputError


def classes_by_id(table: RawTable, label: str, ids: list[str], optional: bool = False) -> list[str]:
    """The class of each series in a long table, which any of its rows may give.

    If classes are `optional`, a series without one gets "".
    """
    rows = pd.DataFrame({"id": table.joined(ids) if ids else "", "label": table.text(label)})
    rows = rows.reset_index(drop=True).drop_duplicates()
    classes = []
    for key, cells in rows.groupby("id", sort=False)["label"]:
        distinct = cells[cells != ""].map(_class_name).drop_duplicates()
        if len(distinct) > 1:
            both = listed(distinct.tolist()[:2])
            raise table.error(distinct.index[1], f"series {key!r} has two labels, {both}.")
        if distinct.empty and not optional:
            raise table.error(cells.index[0], f"series {key!r} has no label.")
        classes.append("" if distinct.empty else distinct.iloc[0])
    return classes


def read_classes(path: Path, count: int) -> np.ndarray:
    """The classes of `count` series: a `.npy` vector, or a line each under an optional header."""
    labels = _classes_in_array(path) if path.suffix.lower() == ".npy" else _classes_in_text(path, count)
    if len(labels) != count or "" in labels:
        filled = len(labels) - labels.count("")
        raise InputError(f"{path}: there are {filled} labels for {count} series.")
    return np.array(labels, dtype=str)


def standard_classes(path: Path, labels: np.ndarray) -> np.ndarray:
    """The labels with one spelling for each class.

    Classes such as `a` and `A` can both be real, but one that is three times rarer than its twin is a slip.
    """
    names = [_class_name(label) for label in labels.tolist()]
    counts = Counter(names)
    commonest_by_look: dict[str, str] = {}
    for name, count in counts.most_common():
        twin = commonest_by_look.setdefault(plain(name).rstrip("."), name)
        if 3 * count <= counts[twin]:
            cause = f"series {names.index(name) + 1} has the class {name!r}, and others have {twin!r}"
            raise InputError(f"{path}: {cause}. Spell them alike, or give them distinct names.")
    return np.array(names, dtype=str)


def _class_name(label: str) -> str:
    """1.0 is 1, and accents are composed."""
    return normalize("NFC", re.sub(r"^(-?\d+)[.,]0+$", r"\1", label))


def _classes_in_array(path: Path) -> list[str]:
    array = read_npy(path)
    is_one_column = array.shape[1:] in ((), (1,))
    if array.dtype.kind not in "biufUS" or not is_one_column:
        raise InputError(f"{path}: expected a label per series, not {array.dtype} shaped {array.shape}.")
    return as_text(pd.Series(np.array(array).ravel())).tolist()


def _classes_in_text(path: Path, count: int) -> list[str]:
    labels = [line.strip().strip('"') for line in read_text(path).splitlines() if line.strip()]
    has_header = len(labels) == count + 1 and cell_kind(labels[0]) == "word" and labels[0] not in labels[1:]
    return labels[1:] if has_header else labels
