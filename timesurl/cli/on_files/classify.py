"""`timesurl classify`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import typer

from timesurl.cli import plots
from timesurl.cli.on_files.channels import in_channel_order, model_channels
from timesurl.cli.on_files.methods import create, load_model, with_controls
from timesurl.cli.options import Common
from timesurl.cli.printing import print_scores, working_on, write_table
from timesurl.data.files.reading import Collection, read_collection
from timesurl.data.files.table import MissingColumn
from timesurl.errors import InputError
from timesurl.model.arrays import as_series
from timesurl.tasks.classification import is_direct, predict
from timesurl.tasks.views import labelled_view

CONTROLS = ("untrained", "minirocket")


def classify(
    common: Common,
    file: Path,
    new_file: Path | None,
    checkpoint: Path | None,
    labels: Path | None,
    new_labels: Path | None,
) -> None:
    known = read_collection(file, labels=labels, **common.reading)
    if known.labels is None:
        raise InputError(
            f"{file}: its series have no classes; name their column with --label, or give --labels"
        )
    if len(classes := np.unique(known.labels)) < 2:
        raise InputError(f"{file}: there is only one class, {str(classes[0])!r}; classifying needs two")
    model = load_model(checkpoint, common) if checkpoint else None
    if model is not None:
        common = replace(common, method="your model")
    channels = known.channels if model is None else model_channels(model)
    known = replace(known, values=in_channel_order(known.values, known.channels, channels, file, "the model"))
    new = None if new_file is None else _read_new(common, new_file, new_labels)
    if new is not None and new_file is not None:
        new = replace(new, values=in_channel_order(new.values, new.channels, channels, new_file, str(file)))
    train, test = (
        (known, new) if new is not None and new.labels is not None else _hold_out(known, common.seed)
    )
    with working_on(file):
        if test.ids:
            guesses = {
                name: _predict(common, name, model, train, test) for name in with_controls(common, *CONTROLS)
            }
            scores = {
                name: {"accuracy": float(np.mean(guess == test.labels))} for name, guess in guesses.items()
            }
            print_scores(f"On {len(test.ids):,} held-out series:", scores)
        elif new is None:
            raise InputError(
                "no class has two series, so none can be held out; give a second file to classify"
            )
        else:
            typer.echo("No class has two series, so there is no held-out score.")
        target = test if new is None else new
        predicted = (
            guesses[common.method]
            if target is test
            else _predict(common, common.method, model, known, target)
        )
    table = pd.DataFrame(index=pd.Index(target.ids, name=common.id or "id"))
    if target.labels is not None:
        table[common.label or "label"] = target.labels
    write_table(common.output, table, pd.DataFrame({"predicted": predicted}))
    if common.plot:
        plots.classes(common.plot_file, target.values[:, :, 0], predicted, channels[0])


def _read_new(common: Common, file: Path, labels: Path | None) -> Collection:
    try:
        return read_collection(file, labels=labels, **common.reading)
    except MissingColumn as error:
        if error.name != common.label:
            raise
        return read_collection(file, labels=labels, **common.reading | {"label": None})


def _hold_out(known: Collection, seed: int) -> tuple[Collection, Collection]:
    """A quarter of each class, but never its only series."""
    labels, generator = np.asarray(known.labels), np.random.default_rng(seed)
    held = np.zeros(len(labels), dtype=bool)
    for name in np.unique(labels):
        members = generator.permutation(np.flatnonzero(labels == name))
        held[members[: (len(members) + 2) // 4]] = True

    def part(rows: np.ndarray) -> Collection:
        return Collection(
            known.values[rows], np.array(known.ids)[rows].tolist(), labels[rows], known.channels
        )

    return part(~held), part(held)


def _predict(common: Common, name: str, model: Any, train: Collection, test: Collection) -> np.ndarray:
    labels = np.asarray(train.labels)
    if model is not None and name == common.method:  # it standardises with its own statistics
        return predict(model, train.values, labels, test.values)
    method = create(common, name)
    both = as_series([*train.values, *test.values])
    X, new = labelled_view(both[: len(labels)], both[len(labels) :], method)
    if not is_direct(method):
        method.fit(X)
    return predict(method, X, labels, new)
