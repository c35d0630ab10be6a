"""Loading a built-in set by its name."""

from pathlib import Path

from timesurl.data.builtin.catalogue import CATALOGUE, lookup, unavailable
from timesurl.data.builtin.download import ensure
from timesurl.data.builtin.locations import locate
from timesurl.data.builtin.preparing import read
from timesurl.data.sets import DataSet, LabelledSet
from timesurl.errors import InputError


def load_dataset(name: str, data: str | Path = "data") -> DataSet:
    """Load a built-in data set with its published split, and download it first if it is absent.

    Parameters
    ----------
    name : str
        A set of the UCR or UEA archive, such as ``"GunPoint"``, a long series such as ``"ETTh1"``, or an
        anomaly set such as ``"KPI"``. The command ``timesurl list`` prints all the names.
    data : str or Path, default "data"
        The folder in which data sets are kept. Files that are already there are not downloaded again.

    Returns
    -------
    LabelledSet, LongSeries or AnomalySet
        A classification set has ``train`` and ``test``, of shape (series, time, channels), and their classes
        ``train_labels`` and ``test_labels``. A long series has ``values``, of shape (time, channels),
        ``columns``, ``times`` and ``target``; its training span ends at row ``train_end`` and its validation
        span at row ``valid_end``. An anomaly set has ``series``, each with its ``values`` and ``labels``.

    Raises
    ------
    InputError
        If no set has this name, or if its files are not the published ones.
    DownloadError
        If the files are absent and cannot be downloaded.

    Examples
    --------
    GunPoint ships with aeon, so it needs no download.

    >>> from timesurl import load_dataset
    >>> gun_point = load_dataset("GunPoint")
    >>> gun_point.train.shape, gun_point.test.shape
    ((50, 150, 1), (150, 150, 1))
    >>> gun_point.train_labels[:4].tolist()
    ['2', '2', '1', '1']
    """
    return read(lookup(name), ensure(name, Path(data)))


def load(name: str, data_dir: Path) -> DataSet:
    """Read a built-in set from the files that are present. Nothing is downloaded."""
    entry = lookup(name)
    files = locate(entry, data_dir)
    if files is None:
        raise InputError(
            unavailable(name, data_dir)
            or f"The files of {name} are not in {data_dir}. The workflow's `download` target fetches them."
        )
    return read(entry, files)


def differences(name: str, dataset: DataSet) -> str:
    """A sentence on how a set as read differs from the catalogue; empty if it does not."""
    entry = CATALOGUE.get(name)
    if entry is None or not isinstance(dataset, LabelledSet):
        return ""
    (n_train, length, _), n_test = dataset.train.shape, len(dataset.test)
    found = []
    if (n_train, n_test) != (entry.n_train, entry.n_test):
        found.append(
            f"{n_train:,} training and {n_test:,} test series (the catalogue has {entry.n_train:,} and "
            f"{entry.n_test:,})"
        )
    if length != entry.length:
        found.append(f"series of up to {length:,} steps (the catalogue has {entry.length:,})")
    if not found:
        return ""
    return f"{name} was read with {' and '.join(found)}, so it may not be the version that the paper used."
