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


def series_of(X: Any) -> tuple[Collection, pd.Index]:
    """With the ids as the user has them."""
    if isinstance(X, Collection):
        return X, pd.Index(X.ids, name="id")
    if isinstance(X, pd.DataFrame | pd.Series) and X.index.nlevels > 1:
        labels = Labels.of(X, placed := read_frame(X))
        ids = (
            pd.DataFrame([*labels.ids.values()])
            .set_index(list(range(len(labels.id))))
            .index.set_names(labels.id)
        )
        return collect(FRAME, placed.padded(), None, [*placed.series], placed.roles.values), ids
    try:
        values = as_series(X)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"expected a frame with (id, time) as its index, or numbers with a series to a row: {error}"
        ) from None
    return collect(FRAME, values), X.index if isinstance(X, pd.DataFrame) else pd.RangeIndex(
        len(values), name="id"
    )


def labelled(X: Any, y: Any) -> tuple[Collection, np.ndarray]:
    """`y` is a column's name, a class for each id, or the classes in the order of the series."""
    if isinstance(y, str):
        if y not in getattr(X, "columns", ()):
            raise InputError(f"{y!r} is not one of the frame's columns.")
        X, y = X.drop(columns=y), X[y]
    series, ids = series_of(X)
    if y is None and (y := getattr(X, "attrs", {}).get("labels", series.labels)) is None:
        raise InputError("the series have no classes; give them as the second argument.")
    if isinstance(y, pd.Series) and y.index.nlevels > ids.nlevels:  # a class on every row
        by_id = y.groupby(level=list(range(ids.nlevels)))
        if (several := by_id.nunique() > 1).any():
            raise InputError(f"series {several.idxmax()!r} has two classes.")
        y = by_id.first()
    y = pd.Series(y) if isinstance(y, Mapping) else y
    if isinstance(y, pd.Series) and isinstance(X, pd.DataFrame | pd.Series) and not y.index.equals(ids):
        y = y.reindex(ids) if ids.isin(y.index).any() or not isinstance(y.index, pd.RangeIndex) else y
    if (labels := np.asarray(y)).shape != (len(ids),):
        raise InputError(f"there are {labels.size:,} classes for {len(ids):,} series.")
    if (absent := pd.isna(labels) | (labels.astype(str) == "")).any():
        raise InputError(f"series {series.ids[absent.argmax()]!r} has no class.")
    return series, labels


def held_out(labels: np.ndarray, seed: int) -> np.ndarray:
    """Which series to hold out: a quarter of each class, but never its only one."""
    generator, held = np.random.default_rng(seed), np.zeros(len(labels), dtype=bool)
    for name in np.unique(labels):
        members = generator.permutation(np.flatnonzero(labels == name))
        held[members[: (len(members) + 2) // 4]] = True
    return held
