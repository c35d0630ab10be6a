"""Names of columns: comparing them, finding the one that a user means, and listing them in a message."""

from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

from timesurl.errors import InputError

_MOST_LISTED = 12


class MissingColumn(InputError):
    """The user named a column that the table does not have."""

    def __init__(self, name: object, names: Sequence[str], source: Path) -> None:
        super().__init__(f"{source}: {str(name)!r} is not one of the columns, which are {listed(names)}.")
        self.name = name


def plain(name: object) -> str:
    """A column name or class as it is compared: in lower case, with single spaces and standard characters."""
    words = normalize("NFKC", str(name)).split()
    return " ".join(words).casefold()


def find_name(name: object, names: Sequence[str], source: Path) -> str:
    """The one of `names` that is meant, whatever its case and spacing."""
    if name in names:
        return str(name)
    matches = [candidate for candidate in names if plain(candidate) == plain(name)]
    if len(matches) != 1:
        raise MissingColumn(name, names, source)
    return str(matches[0])


def listed(names: Sequence[str]) -> str:
    """Names in quotes, for a message. A long list is cut short."""
    shown = ", ".join(repr(name) for name in names[:_MOST_LISTED])
    if len(names) > _MOST_LISTED:
        return f"{shown} and {len(names) - _MOST_LISTED:,} more"
    return shown
