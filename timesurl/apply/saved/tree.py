"""Plain values as a JSON tree, with the arrays kept beside it.

Each JSON object in a tree has one key, which says what it stands for. Decoding builds only the classes that
it is given, so a file cannot name code to run.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import fields
from os import PathLike, fspath
from typing import Any

import numpy as np
import pandas as pd

from timesurl.errors import InputError

_OFFSETS = ("DateOffset", "BusinessDay", "MonthEnd", "BusinessMonthEnd", "BusinessMonthBegin")


class TreeWriter:
    """`objects` lists the instances of `classes` that were met. One that is met again is written once."""

    def __init__(self, classes: Mapping[str, type]) -> None:
        self.classes = classes
        self.objects: list[Any] = []
        self._numbers: dict[int, int] = {}
        self._pieces: dict[str, list[np.ndarray]] = defaultdict(list)
        self._sizes = Counter[str]()

    def encode(self, item: Any) -> Any:
        if isinstance(item, np.generic):
            return item.item()
        if item is None or isinstance(item, bool | int | float | str):
            return item
        if isinstance(item, PathLike):
            return fspath(item)
        if isinstance(item, pd.DatetimeIndex):
            return {"times": self.encode([item.as_unit("ns").asi8, item.tz and str(item.tz)])}
        if isinstance(item, list | tuple | pd.Index):
            return [self.encode(one) for one in item]
        if isinstance(item, dict):
            return {"dict": self.encode(list(item.items()))}
        if isinstance(item, np.ndarray) and item.dtype.kind in "biuf":
            return {"array": self._keep(item)}
        if isinstance(item, pd.Timestamp):
            return {"time": [item.value, item.tz and str(item.tz)]}
        if isinstance(item, pd.Timedelta):
            return {"duration": item.value}
        if isinstance(item, pd.offsets.BaseOffset) and type(item).__name__ in _OFFSETS:
            settings = item.kwds if type(item) is pd.DateOffset else {}
            return {"offset": self.encode([type(item).__name__, item.n, settings])}
        if self.classes.get(type(item).__name__) is type(item):
            return self._encode_object(item)
        raise InputError(f"{item!r} cannot be saved. Use text or numbers for names, ids and classes.")

    def arrays(self) -> dict[str, Any]:
        """Those of one type are laid end to end, since thousands of series have many small ones."""
        return {dtype: np.concatenate(pieces) for dtype, pieces in self._pieces.items()}

    def _encode_object(self, item: Any) -> dict[str, Any]:
        if id(item) in self._numbers:
            return {"same": self._numbers[id(item)]}
        content = {field.name: self.encode(getattr(item, field.name)) for field in fields(item)}
        self._numbers[id(item)] = len(self.objects)
        self.objects.append(item)
        return {type(item).__name__: content}

    def _keep(self, array: np.ndarray) -> list[Any]:
        dtype = array.dtype.name
        start = self._sizes[dtype]
        self._pieces[dtype].append(array.ravel())
        self._sizes[dtype] += array.size
        return [dtype, start, start + array.size, array.shape]


class TreeReader:
    """`builders` make an object from the fields of the class of that name. `objects` lists what they made."""

    def __init__(self, builders: Mapping[str, Callable[..., Any]], arrays: dict[str, np.ndarray]) -> None:
        self.builders, self.arrays = builders, arrays
        self.objects: list[Any] = []

    def decode(self, tree: Any) -> Any:
        if isinstance(tree, list):
            return [self.decode(one) for one in tree]
        if not isinstance(tree, dict):
            return tree
        ((kind, content),) = tree.items()
        if kind in self.builders:
            built = self.builders[kind](**{name: self.decode(one) for name, one in content.items()})
            self.objects.append(built)
            return built
        match kind, self.decode(content):
            case "same", number:
                return self.objects[number]
            case "dict", pairs:
                return dict(pairs)
            case "array", [dtype, start, stop, shape]:
                return self.arrays[dtype][start:stop].reshape(shape)
            case "time", [value, zone]:
                return pd.Timestamp(value, tz=zone)
            case "times", [values, zone]:
                return pd.to_datetime(values, utc=True).tz_convert(zone)
            case "duration", value:
                return pd.Timedelta(value)
            case "offset", [name, count, settings] if name in _OFFSETS:
                return getattr(pd.offsets, name)(count, **settings)
        raise ValueError(f"it holds an unknown {kind!r}")
