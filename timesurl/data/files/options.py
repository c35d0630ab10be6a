"""What the user can say about a file: a data set's keys in a suite, and the commands' options."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from timesurl.errors import InputError

Layout = Literal["rows", "columns"]  # a series to a row, or a channel to a column
_NAMED_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_CHOICES = {"decimal": (".", ","), "layout": ("rows", "columns"), "repeats": ("mean", "sum", "first", "last")}


@dataclass
class Options:
    """`read_table` describes each option. One that is None is found from the file."""

    time: str | None = None
    id: str | None = None
    label: str | None = None
    columns: Sequence[str] | None = None
    layout: Layout | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: Sequence[str | float] | None = None
    date_format: str | None = None
    timezone: str | None = None
    step: str | float | None = None
    repeats: str | None = None

    def __post_init__(self) -> None:
        for key, allowed in _CHOICES.items():
            value = getattr(self, key)
            if value is not None and value not in allowed:
                raise InputError(f"`{key}` must be one of {allowed}, not {value!r}.")
        if isinstance(self.columns, str):
            self.columns = [self.columns]
        if isinstance(self.missing, str):
            self.missing = [self.missing]
        if self.separator is not None:
            self.separator = _separator_character(self.separator)

    @property
    def names(self) -> list[str]:
        """The columns that the user named. An `id` with a comma may be one column or several."""
        ids = [self.id, *self.id.split(",")] if self.id else []
        names = [self.time, *ids, self.label, *(self.columns or [])]
        return [name for name in names if name is not None]


def _separator_character(separator: str) -> str:
    character = _NAMED_SEPARATORS.get(separator, separator)
    if len(character) != 1 or character in '"\r\n' or not character.isascii():
        raise InputError(f"`separator` must be one character, 'tab' or 'space', not {character!r}.")
    return character
