"""Matching a table's channels to those of a model, or of another table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from timesurl.data.files.names import find_name, plain
from timesurl.errors import InputError


def numbered(count: int) -> list[str]:
    """What channels without names are called."""
    return [str(number) for number in range(count)]


def model_channels(encoder: Any) -> list[str]:
    return getattr(encoder, "channel_names_", None) or numbered(encoder.n_channels_)


def channel_order(given: Sequence[str], wanted: Sequence[str], source: Path, other: str) -> list[int]:
    """Where each wanted channel is among those given: by name, or else by position if a side has no names."""
    if not set(map(plain, wanted)) <= set(map(plain, given)):
        if len(given) < len(wanted):
            absent = next(name for name in wanted if plain(name) not in map(plain, given))
            raise InputError(
                f"{source}: it has {len(given)} channel(s), but {other} has {len(wanted)}; "
                f"{absent!r} is absent."
            )
        unnamed = numbered(len(given)) in (list(given), list(wanted))
        if len(given) == len(wanted) and (unnamed or len(given) == 1):
            return list(range(len(given)))
    return [given.index(find_name(name, given, source)) for name in wanted]
