"""Failures whose message is written for the user, and so is shown without a traceback."""


class TimesURLError(Exception):
    """Base of every failure that the package explains itself."""


class InputError(TimesURLError, ValueError):
    """A file, array, suite or option is wrong. The message names it and the cause."""


class Unsupported(TimesURLError):
    """A method cannot do this task or data set. The benchmark records the reason in place of a score."""


class Diverged(TimesURLError, FloatingPointError):
    """Training produced a loss that is not finite."""
