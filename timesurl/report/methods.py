"""What the built-in methods' definitions tell the report: a role, and a name in published tables."""

from timesurl.shipped import method_definitions

PUBLISHED_MARK = " (published)"


def role(method: str) -> str:
    """A built-in method's own, or else "published" or "own"."""
    return _entry(method, "role") or ("published" if method.endswith(PUBLISHED_MARK) else "own")


def display(method: str) -> str:
    """Its name in the paper. A user's method keeps the name that the suite gave it."""
    return _entry(method, "label") or method


def published_name(method: str) -> str:
    """The column under which its published figures are, if there are any."""
    return _entry(method, "published_as") or _entry(method, "label")


def removed_part(method: str) -> str:
    return _entry(method, "removes") or method


def _entry(method: str, key: str) -> str:
    return method_definitions().get(method, {}).get(key, "")
