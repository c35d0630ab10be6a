"""The format of a saved model: a NumPy archive of plain arrays, with a versioned JSON tree that names them.

Nothing is pickled. Loading builds only the classes that are marked `stored`.
"""

import json
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, fields
from os import PathLike, fspath
from pathlib import Path
from typing import Any, TypeVar, dataclass_transform

import numpy as np
import pandas as pd

from timesurl.data.files.grid import Timetable
from timesurl.errors import InputError
from timesurl.files import atomic

# The names and fields of the stored classes are the format. With any change to them, raise the version and
# upgrade the older tree in `read_model`.
FORMAT_VERSION = 1
_TREE = "timesurl"
_CLASSES: dict[str, Any] = {"Timetable": Timetable}
_OFFSETS = ("DateOffset", "BusinessDay", "MonthEnd", "BusinessMonthEnd", "BusinessMonthBegin")

Class = TypeVar("Class", bound=type)


@dataclass_transform()
def stored(cls: Class) -> Class:
    """Make a dataclass that a saved model may hold."""
    assert _CLASSES.setdefault(cls.__name__, cls) is cls, "stored classes need different names"
    dataclass(eq=False)(cls)
    return cls


def write_model(path: Path, content: dict[str, Any]) -> None:
    # Arrays of one type are laid end to end, since thousands of series have many small ones.
    parts, sizes = defaultdict(list), Counter[str]()

    def keep(array: np.ndarray) -> list[Any]:
        kind = array.dtype.name
        parts[kind].append(array.ravel())
        sizes[kind] += array.size
        return [kind, sizes[kind] - array.size, sizes[kind], array.shape]

    tree = json.dumps({"format_version": FORMAT_VERSION, "model": _encoded(content, keep)})
    arrays: dict[str, Any] = {kind: np.concatenate(pieces) for kind, pieces in parts.items()}
    with atomic(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **arrays, **{_TREE: np.frombuffer(tree.encode(), np.uint8)})


def is_saved_model(path: Path) -> bool:
    """Tells one from an encoder's checkpoint."""
    return zipfile.is_zipfile(path)


def read_model(path: Path) -> tuple[dict[str, Any], list[Any]]:
    """The content, and every object of a stored class in it."""
    built: list[Any] = []
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if not is_saved_model(path):
        raise InputError(f"{path}: this is not a whole saved model, as `save` writes it.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        tree = json.loads(arrays[_TREE].tobytes())
        if (version := tree["format_version"]) == FORMAT_VERSION:
            return _decoded(tree["model"], arrays, built), built
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, EOFError) as error:
        raise InputError(f"{path}: the model is damaged, or was not saved by timesurl ({error}).") from None
    raise InputError(
        f"{path}: model format {version} needs a newer release of timesurl; this one reads {FORMAT_VERSION}."
    )


def _encoded(item: Any, keep: Callable[[np.ndarray], list[Any]]) -> Any:
    """A JSON value. Each object in it has one key, which says what it stands for."""
    if item is None or isinstance(item, bool | int | float | str):
        return item
    if isinstance(item, np.generic):
        return item.item()
    if isinstance(item, PathLike):
        return fspath(item)
    if isinstance(item, list | tuple | pd.Index):
        return [_encoded(one, keep) for one in item]
    if isinstance(item, dict):
        return {"dict": _encoded(list(item.items()), keep)}
    if isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
        return {"array": keep(item)}
    if isinstance(item, pd.Timestamp):
        return {"time": [item.value, item.tz and str(item.tz)]}
    if isinstance(item, pd.Timedelta):
        return {"duration": item.value}
    if isinstance(item, pd.offsets.BaseOffset) and type(item).__name__ in _OFFSETS:
        settings = item.kwds if type(item) is pd.DateOffset else {}
        return {"offset": _encoded([type(item).__name__, item.n, settings], keep)}
    if _CLASSES.get(name := type(item).__name__) is type(item):
        return {name: {field.name: _encoded(getattr(item, field.name), keep) for field in fields(item)}}
    raise InputError(f"{item!r} cannot be saved. Use text or numbers for names, ids and classes.")


def _decoded(tree: Any, arrays: dict[str, np.ndarray], built: list[Any]) -> Any:
    if isinstance(tree, list):
        return [_decoded(one, arrays, built) for one in tree]
    if not isinstance(tree, dict):
        return tree
    ((kind, content),) = tree.items()
    if kind in _CLASSES:
        built.append(_CLASSES[kind](**{name: _decoded(one, arrays, built) for name, one in content.items()}))
        return built[-1]
    match kind, _decoded(content, arrays, built):
        case "dict", pairs:
            return dict(pairs)
        case "array", [name, start, stop, shape]:
            return arrays[name][start:stop].reshape(shape)
        case "time", [value, zone]:
            return pd.Timestamp(value, tz=zone)
        case "duration", value:
            return pd.Timedelta(value)
        case "offset", [name, count, settings] if name in _OFFSETS:
            return getattr(pd.offsets, name)(count, **settings)
    raise ValueError(f"it holds an unknown {kind!r}")
