"""What the commands on a user's file show and write: progress, errors, scores and tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

from timesurl.data.files.reading import FRAME
from timesurl.errors import InputError, Unsupported
from timesurl.files import atomic, spreadsheet_text
from timesurl.model.progress import showing_progress


@contextmanager
def working_on(file: Path) -> Iterator[None]:
    """Show training progress, and name the file where its data do not suit the method."""
    try:
        with showing_progress():
            yield
    except (Unsupported, InputError) as error:
        cause = str(error).removeprefix(f"{FRAME}: ")
        raise InputError(cause if cause.startswith(str(file)) else f"{file}: {cause}") from None


def write_table(path: Path, *parts: pd.DataFrame) -> None:
    """The parts side by side. A later column gives way to an earlier one of the same name."""
    index = parts[0].index
    columns: dict[str, Any] = {} if index.name is None else {str(index.name): index}
    for name, column in (item for part in parts for item in part.items()):
        while name in columns:
            name = f"{name}_"
        columns[str(name)] = column.to_numpy()
    table = pd.DataFrame(columns)
    with atomic(path) as scratch:
        if path.suffix.lower() == ".parquet":
            table.to_parquet(scratch, index=False)
        else:
            for name in table.select_dtypes(exclude=[np.number, bool, "datetime", "datetimetz"]):
                table[name] = table[name].map(spreadsheet_text)
            table.rename(columns=spreadsheet_text).to_csv(scratch, index=False)
    typer.echo(f"Wrote {len(table):,} rows to {path}")
