"""What the user can say about a file: a data set's keys in a suite, and the commands' options."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from timesurl.errors import InputError

Layout = Literal["rows", "columns"]  # a series to a row, or a channel to a column
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}
_CHOICES = {"decimal": (".", ","), "layout": ("rows", "columns"), "repeats": ("mean", "sum", "first", "last")}


@dataclass
class Options:
    time: str | None = None
    id: str | None = None
    label: str | None = None
    columns: Sequence[str] | None = None
    layout: Layout | None = None
    separator: str | None = None
    decimal: str | None = None
    missing: Sequence[str] | None = None
    date_format: str | None = None
    timezone: str | None = None
    step: str | float | None = None
    repeats: str | None = None

    def __post_init__(self) -> None:
        for key, allowed in _CHOICES.items():
            if getattr(self, key) not in (None, *allowed):
                raise InputError(f"`{key}` must be one of {allowed}, not {getattr(self, key)!r}.")
        for key in ("columns", "missing"):
            if isinstance(getattr(self, key), str):
                setattr(self, key, [getattr(self, key)])
        if self.separator is not None:
            self.separator = mark = _SEPARATORS.get(self.separator, self.separator)
            if len(mark) != 1 or mark in '"\r\n' or not mark.isascii():
                raise InputError(f"`separator` must be one character, 'tab' or 'space', not {mark!r}.")

    @property
    def names(self) -> list[str]:
        """The columns that the user named."""
        ids = (self.id, *self.id.split(",")) if self.id else ()
        return [name for name in (self.time, *ids, self.label, *(self.columns or ())) if name is not None]
