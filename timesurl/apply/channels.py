"""Matching a table's channels to those of a model, or of another table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from timesurl.data.files.names import find_name, plain
from timesurl.errors import InputError


def numbered(count: int) -> list[str]:
    """What channels without names are called."""
    return [str(number) for number in range(count)]


def model_channels(encoder: Any, otherwise: Sequence[str] = ()) -> list[str]:
    """The channels that an encoder was fitted on. A user's class need not say, and then gets `otherwise`."""
    if getattr(encoder, "channel_names_", None):
        return encoder.channel_names_
    if hasattr(encoder, "n_channels_"):
        return numbered(encoder.n_channels_)
    return list(otherwise)


def channel_order(given: Sequence[str], wanted: Sequence[str], source: Path, other: str) -> list[int]:
    """Where each wanted channel is among those given: by name, or else by position if a side has no names.

    An error names `source`, the file with the given channels, and `other`, whatever wants them.
    """
    given_names = {plain(name) for name in given}
    absent = [name for name in wanted if plain(name) not in given_names]
    if absent and len(given) < len(wanted):
        raise InputError(
            f"{source}: it has {len(given)} channel(s), but {other} has {len(wanted)}; "
            f"{absent[0]!r} is absent."
        )
    if absent and _match_by_position(given, wanted):
        return list(range(len(given)))
    return [given.index(find_name(name, given, source)) for name in wanted]


def _match_by_position(given: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether the two are equally many, and their names cannot contradict their order."""
    if len(given) != len(wanted):
        return False
    numbers = numbered(len(given))
    return len(given) == 1 or list(given) == numbers or list(wanted) == numbers
