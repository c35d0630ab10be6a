"""`timesurl classify`."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from timesurl.apply.classification.classifier import Classifier
from timesurl.apply.classification.inputs import held_out
from timesurl.apply.saved.archive import is_saved_model
from timesurl.cli import plots
from timesurl.cli.on_files.models import loaded_model, new_model, reading_for, save
from timesurl.cli.options import Common, Files
from timesurl.cli.printing import working_on, write_table
from timesurl.data.collection import Collection
from timesurl.data.files.names import MissingColumn
from timesurl.data.files.options import Options
from timesurl.data.files.reading import read_collection
from timesurl.errors import InputError


def classify(
    common: Common, files: Files, new_file: Path | None, labels: Path | None, new_labels: Path | None
) -> None:
    if files.model and is_saved_model(files.model):
        if new_file is not None:
            raise InputError(
                f"{files.model}: the model knows its classes already, so give only the file to classify."
            )
        model = loaded_model(Classifier, common, files.model)
        _answer(common, model, files.data, _read_new(files.data, reading_for(model, common), labels))
        save(model, files.save)
        return
    model, known = (
        new_model(Classifier, common, checkpoint=files.model),
        read_collection(files.data, common.reading, labels),
    )
    if known.labels is None:
        raise InputError(
            f"{files.data}: its series have no classes; name their column with --label, or give --labels"
        )
    new = _read_new(new_file, common.reading, new_labels) if new_file else None
    with working_on(files.data):
        if new is None and common.output:
            if not (held := held_out(known.labels, common.seed)).any():
                raise InputError(
                    "no class has two series, so none can be held out; give a second file to classify"
                )
            _answer(common, model.fit(known[~held]), files.data, known[held])
        if new is not None or files.save:
            model.fit(known)
    if new is not None and new_file is not None:
        _answer(common, model, new_file, new)
    vars(model)["reading_"] = asdict(common.reading)
    save(model, files.save)


def _read_new(file: Path, options: Options, labels: Path | None) -> Collection:
    try:
        return read_collection(file, options, labels, new=True)
    except MissingColumn as error:
        if error.name != options.label:
            raise
        return read_collection(file, replace(options, label=None), labels, new=True)


def _answer(common: Common, model: Classifier, file: Path, series: Collection) -> None:
    with working_on(file):
        chances = model.predict_proba(series).rename(columns=str)
    predicted, reading = chances.idxmax(axis=1).to_numpy(), reading_for(model, common)
    table, confusion = pd.DataFrame(index=pd.Index(series.ids, name=reading.id or "id")), model.confusion
    title = "validation on the training series"
    if series.labels is not None and (known := series.labels != "").any():
        table[reading.label or "label"], title = series.labels, f"{known.sum():,} held-out series"
        typer.echo(f"On {title}: accuracy {np.mean(predicted[known] == series.labels[known]):.4g}")
        confusion = pd.crosstab(series.labels[known], predicted[known])
    if common.output:
        write_table(
            common.output, table, pd.DataFrame({"predicted": predicted}), chances.add_prefix("probability ")
        )
    if common.output and common.plot:
        plots.confusion(common.plot_file, confusion, title)
