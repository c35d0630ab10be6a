"""Telling the user how a file was read."""

import logging

from timesurl.data.files.names import listed
from timesurl.data.files.roles import Roles
from timesurl.data.files.table import RawTable
from timesurl.data.files.usual_names import looks_like_time, numbering

LOG = logging.getLogger("timesurl.reading")  # what was read, and as a warning what was left out or merged
_CONTENT_OF_KIND = {
    "word": "text",
    "missing": "empty",
    "date": "dates",
    "clock": "clock times",
    "number": "numbers",
}


def report_reading(table: RawTable, roles: Roles, description: str) -> None:
    """Log what was read, and warn of what was left out or changed. The table's notes then hold both."""
    table.notes.extend(_notes_on_columns(table, roles))
    label = "" if roles.label is None else f"; label {roles.label!r}"
    headline = f"Read {len(table.cells):,} rows of {table.path}: {description}{label}."
    LOG.info("%s", headline)
    if table.notes:
        LOG.warning("%s: %s", table.path.name, " ".join(table.notes))
    table.notes.insert(0, headline)


def _notes_on_columns(table: RawTable, roles: Roles) -> list[str]:
    """Name every column that has no role, and every one that is called like a time but is not the time."""
    used = {*roles.time, *roles.id, roles.label, *roles.values}
    unused = [name for name in table.cells if name not in used]
    notes = []
    for kind, content in _CONTENT_OF_KIND.items():
        names = table.holding(kind, unused)
        if names:
            notes.append(f"Left out {listed(names)} ({content}).")

    values_like_time = [name for name in roles.values if looks_like_time(name) and not numbering([name])]
    if values_like_time and not table.options.columns:
        notes.append(f"Used {listed(values_like_time)} as values, not as the time.")
    unused_like_time = [name for name in unused if looks_like_time(name)]
    if unused_like_time and not roles.time:
        names_text = listed(unused_like_time)
        notes.append(f"{names_text} is not read as the time, so the first row counts as the oldest.")
    return notes
