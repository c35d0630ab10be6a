"""Our part of a run's description, where users keep their own notes too."""

import re

NOTE_TAG = "mlflow.note.content"
START, END = "<!-- timesurl -->", "<!-- /timesurl -->"  # MLflow reads Markdown, which hides these
_OURS = re.compile(f"{START}.*?{END}", re.DOTALL)
_FORMAT_2_HEADLINE = re.compile(r"\A(    .*(\n+(?=    )|$))+", re.MULTILINE)  # indented lines


def with_our_part(note: str, ours: str, is_format_2_report: bool = False) -> str:
    """A note that its user has written from scratch stays as it is."""
    marked = f"{START}\n\n{ours}\n\n{END}"
    if not note:
        return marked
    earlier = _FORMAT_2_HEADLINE if is_format_2_report and START not in note else _OURS
    return earlier.sub(lambda _: marked, note, count=1)
