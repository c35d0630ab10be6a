"""Making sure that a built-in set's files are present."""

from pathlib import Path

from timesurl.data.builtin.catalogue import Entry, lookup, unavailable
from timesurl.data.builtin.locations import FILES_IN_AEON, locate
from timesurl.errors import InputError


def ensure(name: str, data_dir: Path) -> list[Path]:
    """The files that a set is read from, downloaded only if they are absent."""
    entry = lookup(name)
    if files := locate(entry, data_dir):
        return files
    if reason := unavailable(name, data_dir):
        raise InputError(reason)
    if name in FILES_IN_AEON:
        raise InputError(f"{name} ships inside aeon: install aeon, or copy its file to {data_dir}/aeon/.")
    return _download(entry, Path(data_dir))


def _download(entry: Entry, data_dir: Path) -> list[Path]:
    # Imported here, since most calls find their files and should not wait for pandas and pooch.
    from timesurl.data.builtin.fetching import DownloadError
    from timesurl.data.builtin.sources import install, source_of
    from timesurl.locks import locked

    try:
        with locked(data_dir / ".locks" / source_of(entry)):
            if not locate(entry, data_dir):  # the lock's last holder may have fetched it
                install(entry, data_dir)
    except OSError as error:
        raise DownloadError(f"{entry.name}: cannot write to {data_dir}: {error.strerror or error}.") from None
    except DownloadError as error:
        raise DownloadError(f"{entry.name}: {error}") from None
    if files := locate(entry, data_dir):
        return files
    raise DownloadError(
        f"{entry.name}: after the download, {data_dir} does not hold just the expected series."
    )
