"""Failures whose message is written for the user, and so is shown without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec


class TimesURLError(Exception):
    """Base of every failure that the package explains itself."""


class InputError(TimesURLError, ValueError):
    """A file, array, suite or option is wrong. The message names it and the cause."""


class NotFitted(InputError, AttributeError):
    """A model was used before `fit`. As in scikit-learn, its fitted attributes then count as absent."""


class Unsupported(TimesURLError):
    """A method cannot do this task or data set. The benchmark records the reason in place of a score."""


class Diverged(TimesURLError, FloatingPointError):
    """Training produced a loss that is not finite."""


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """The message for a misspelt name."""
    names = {one.lower(): one for one in sorted(known)}
    if close := get_close_matches(name.lower(), names, n=1):
        return f"unknown {what} {name!r}; did you mean {names[close[0]]!r}?"
    choices = ", ".join(names.values()) if len(names) <= 20 else "see `timesurl list`"
    return f"unknown {what} {name!r} (known: {choices})"


def missing_extra(name: str) -> str:
    """How to install an optional extra, or "" if it is there. An extra is named after its module."""
    command = f"pip install -e '.[{name}]'"
    return "" if find_spec(name) else f"The extra `{name}` is missing. In the checkout, run: {command}"


@contextmanager
def explained() -> Iterator[None]:
    """End the program with the message alone, where the cause is the user's input or machine."""
    try:
        yield
    except (TimesURLError, OSError) as error:
        raise SystemExit(f"error: {error}") from None
