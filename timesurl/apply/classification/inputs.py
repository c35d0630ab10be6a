"""The series and the classes that `Classifier` is given, in each form that it takes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from timesurl.apply.labels import Labels
from timesurl.data.collection import Collection, collect
from timesurl.data.files.reading import FRAME, read_frame
from timesurl.errors import InputError
from timesurl.model.arrays import as_series


def is_long_frame(X: Any) -> bool:
    """Whether it has (id, time) as its index, as a frame from `read_table` does."""
    return isinstance(X, pd.DataFrame | pd.Series) and X.index.nlevels > 1


def series_of(X: Any) -> tuple[Collection, pd.Index]:
    """The series, and their ids as the user has them."""
    if isinstance(X, Collection):
        return X, pd.Index(X.ids, name="id")
    if is_long_frame(X):
        return _series_of_long_frame(X)
    try:
        values = as_series(X)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"expected a frame with (id, time) as its index, or numbers with a series to a row: {error}"
        ) from None
    ids = X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(len(values), name="id")
    return collect(FRAME, values), ids


def labelled(X: Any, y: Any) -> tuple[Collection, np.ndarray]:
    """The series and the class of each.

    `y` is a column's name, a class for each id, or the classes in the order of the series. If it is None,
    `X` must bring its classes.
    """
    if isinstance(y, str):
        if y not in getattr(X, "columns", ()):
            raise InputError(f"{y!r} is not one of the frame's columns.")
        X, y = X.drop(columns=y), X[y]
    series, ids = series_of(X)

    if y is None:
        y = getattr(X, "attrs", {}).get("labels", series.labels)
    if y is None:
        raise InputError("the series have no classes; give them as the second argument.")
    if isinstance(y, Mapping):
        y = pd.Series(y)
    if isinstance(y, pd.Series) and y.index.nlevels > ids.nlevels:
        y = _one_class_per_id(y, ids.nlevels)
    if isinstance(y, pd.Series) and _is_given_by_id(y, X, ids):
        y = y.reindex(ids)

    labels = np.asarray(y)
    if labels.shape not in ((len(ids),), (len(ids), 1)):
        raise InputError(f"there are {labels.size:,} classes for {len(ids):,} series.")
    labels = labels.ravel()
    absent = pd.isna(labels) | (labels.astype(str) == "")
    if absent.any():
        raise InputError(f"series {series.ids[absent.argmax()]!r} has no class.")
    return series, labels


def _series_of_long_frame(frame: pd.DataFrame | pd.Series) -> tuple[Collection, pd.Index]:
    table = read_frame(frame)
    labels = Labels.of(frame, table)
    id_columns = pd.DataFrame(list(labels.ids.values()))
    ids = id_columns.set_index(list(id_columns.columns)).index.set_names(labels.id)
    return collect(FRAME, table.padded(), ids=list(table.series), channels=table.roles.values), ids


def _one_class_per_id(y: pd.Series, n_id_levels: int) -> pd.Series:
    """From a class on every row."""
    by_id = y.groupby(level=list(range(n_id_levels)))
    has_several = by_id.nunique() > 1
    if has_several.any():
        raise InputError(f"series {has_several.idxmax()!r} has two classes.")
    return by_id.first()


def _is_given_by_id(y: pd.Series, X: Any, ids: pd.Index) -> bool:
    """Whether the index of `y` says which class is whose. If not, the classes are in the series' order."""
    if not isinstance(X, pd.DataFrame | pd.Series) or y.index.equals(ids):
        return False
    if ids.isin(y.index).any():
        return True
    if is_long_frame(X):
        return not isinstance(y.index, pd.RangeIndex)
    # Cross-validation picks rows of `X` and `y`, and leaves `y` with what remains of its row numbers.
    return not pd.api.types.is_integer_dtype(y.index)
