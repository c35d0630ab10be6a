"""`timesurl classify`."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer

from timesurl.apply.classification.classifier import Classifier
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
from timesurl.methods.classification.validation import held_out


def classify(
    common: Common, files: Files, new_file: Path | None, labels: Path | None, new_labels: Path | None
) -> None:
    """Apply a saved model to the first file, or else learn from that file."""
    if files.model is not None and is_saved_model(files.model):
        if new_file is not None:
            raise InputError(
                f"{files.model}: the model knows its classes already, so give only the file to classify."
            )
        model = loaded_model(Classifier, common, files.model)
        new = _read_new(files.data, reading_for(model, common), labels)
        _answer(common, model, files.data, new)
    else:
        model = _learn_and_answer(common, files, new_file, labels, new_labels)
    save(model, files.save)


def _learn_and_answer(
    common: Common, files: Files, new_file: Path | None, labels: Path | None, new_labels: Path | None
) -> Classifier:
    """Classify the second file, or else a quarter of the first. A model to be saved learns from all of it."""
    model = new_model(Classifier, common, checkpoint=files.model)
    known = read_collection(files.data, common.reading, labels)
    if known.labels is None:
        raise InputError(
            f"{files.data}: its series have no classes; name their column with --label, or give --labels"
        )

    if new_file is not None:
        new = _read_new(new_file, common.reading, new_labels)
        _fit(model, files.data, known)
        _answer(common, model, new_file, new)
    else:
        if common.output:
            held = held_out(known.labels, common.seed)
            if not held.any():
                raise InputError(
                    f"{files.data}: no class has two series, so none can be held out; "
                    "give a second file to classify"
                )
            _fit(model, files.data, known[~held])
            _answer(common, model, files.data, known[held])
        if files.save:
            _fit(model, files.data, known)
    model.set_state({"reading_": asdict(common.reading)})
    return model


def _fit(model: Classifier, file: Path, series: Collection) -> None:
    with working_on(file):
        model.fit(series)


def _read_new(file: Path, options: Options, labels: Path | None) -> Collection:
    """The series to classify. Their file may lack the column of classes."""
    try:
        return read_collection(file, options, labels, new=True)
    except MissingColumn as error:
        if error.name != options.label:
            raise
        return read_collection(file, replace(options, label=None), labels, new=True)


def _answer(common: Common, model: Classifier, file: Path, series: Collection) -> None:
    """Classify the series, give the accuracy on those whose class is known, and write the outputs."""
    with working_on(file):
        probabilities = pd.DataFrame(model.predict_proba(series), columns=model.classes_.astype(str))
    predicted = probabilities.idxmax(axis=1).to_numpy()

    reading = reading_for(model, common)
    given = pd.DataFrame(index=pd.Index(series.ids, name=reading.id or "id"))
    confusion, title = model.confusion, "validation on the training series"
    if series.labels is not None and (series.labels != "").any():
        given[reading.label or "label"] = series.labels
        known = series.labels != ""
        confusion = pd.crosstab(series.labels[known], predicted[known])
        title = f"{known.sum():,} held-out series"
        typer.echo(f"On {title}: accuracy {np.mean(predicted[known] == series.labels[known]):.4g}")

    if common.output:
        answers = pd.DataFrame({"predicted": predicted})
        write_table(common.output, given, answers, probabilities.add_prefix("probability "))
        if common.plot:
            plots.confusion(common.plot_file, confusion, title)
