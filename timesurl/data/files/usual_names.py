"""What a column's name says about it: that it is the time, a part of a date, an id, a label or a step."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from timesurl.data.files.names import plain

TIME_NAMES = ("timestamp", "timestamps", "datetime", "date", "dates", "time", "ds", "step", "timestep")
ID_NAMES = ("id", "series", "series_id", "unique_id", "item_id")  # the earlier is preferred
LABEL_NAMES = ("label", "class", "is_anomaly", "anomaly")
HEADER_WORDS = (*TIME_NAMES, *ID_NAMES, "label", "class", "target")  # a row with one of these is a header

_TIME_WORD = re.compile(
    r"(?<![a-z])((date)?time(stamp)?|date|datum|fecha|zeit|epoch|unix\w*|ts|period|yy\w+|ym|jahr|yr"
    r"|year(month|week)?|fy|quarter|month|week|day|hour)(?![a-z])|_at$"
)
_OTHER_NAMES_OF_PARTS = {
    "year": ("yr", "yy", "yyyy", "jahr"),
    "quarter": ("qtr",),
    "month": ("mo", "mon", "mm", "monat"),
    "day": ("dd", "dy", "tag", "date"),
    "hour": ("hr", "hh"),
}
_PART_BY_NAME = {name: part for part, names in _OTHER_NAMES_OF_PARTS.items() for name in names}
_STEM_AND_NUMBER = re.compile(r"(\D*?)[ _]?(\d+(?:\.\d+)?)")


class Numbering(NamedTuple):
    """The names t0, t1 and t2 have the stem `t`, and the numbers 0, 1 and 2."""

    stem: str
    numbers: list[float]


def is_usual_time_name(name: str) -> bool:
    """Whether this is one of `TIME_NAMES`, perhaps with a unit as in `Time (s)`, or a lower-case `t`."""
    without_unit = re.split(r" ?[(\[]", plain(name))[0]
    return without_unit in TIME_NAMES or name == "t"  # `T` is a temperature


def is_time_word(name: str) -> bool:
    """Whether the whole name is a word for a time, such as `epoch` or `period`."""
    return bool(_TIME_WORD.fullmatch(plain(name)))


def looks_like_time(name: str) -> bool:
    """Whether the name holds a word for a time, as `start_date`, `readingTime` and `created_at` do."""
    camel_case_parted = re.sub("(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(_TIME_WORD.search(plain(camel_case_parted)))


def date_part(name: str) -> str:
    """The part of a date that a column of this name holds: `year` for `#YY`, `month` for `Month (1-12)`.

    The name of any other column comes back in its plain spelling.
    """
    bare = re.sub(r"^# ?| ?[(\[].*|/m+$", "", plain(name))
    return _PART_BY_NAME.get(bare, bare)


def numbering(names: Sequence[str]) -> Numbering | None:
    """How these names are numbered, if every one is the same stem and then a number."""
    stems, numbers = set(), []
    for name in names:
        match = _STEM_AND_NUMBER.fullmatch(plain(name))
        if match is None:
            return None
        stems.add(match[1])
        numbers.append(float(match[2]))
    return Numbering(stems.pop(), numbers) if len(stems) == 1 else None
