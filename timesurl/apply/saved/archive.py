"""The file of a saved model: a NumPy archive of plain arrays, with a versioned JSON tree that names them."""

import json
import zipfile
import zlib
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from timesurl.apply.saved.format1 import shared
from timesurl.apply.saved.tree import TreeReader, TreeWriter
from timesurl.data.files.grid import Timetable
from timesurl.errors import InputError
from timesurl.files import atomic
from timesurl.methods.fitted import Pretrained
from timesurl.methods.spec import MethodSpec
from timesurl.tasks.state import STORED_CLASSES

# The format is the names and fields of the stored classes, and the states of the built-in methods. With any
# change to them, raise the version and add a migration.
FORMAT_VERSION = 2
_TREE = "timesurl"


@dataclass(frozen=True)
class SavedModel:
    params: dict[str, Any]
    fitted: dict[str, Any]
    specs: list[MethodSpec]  # of every method that it holds


def write_model(path: Path, kind: str, params: dict[str, Any], fitted: dict[str, Any]) -> None:
    writer = TreeWriter(_classes())
    model = writer.encode({"kind": kind, "params": params, "fitted": fitted})
    for one in writer.objects:
        if isinstance(one, Pretrained) and one.checkpoint is None:
            raise InputError(f"{one.spec.name} has no `save` and `load`, so the model cannot be saved.")
    tree = json.dumps({"format_version": FORMAT_VERSION, "model": model})
    arrays = writer.arrays() | {_TREE: np.frombuffer(tree.encode(), np.uint8)}
    with atomic(path) as scratch, scratch.open("wb") as stream:
        np.savez(stream, allow_pickle=False, **arrays)


def is_saved_model(path: Path) -> bool:
    """Tells one from an encoder's checkpoint."""
    return zipfile.is_zipfile(path)


def read_model(path: Path, kind: str) -> SavedModel:
    """`kind` is the name of the public class that the file must be of."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file.")
    if not is_saved_model(path):
        raise InputError(f"{path}: this is not a whole saved model, as `save` writes it.")
    try:
        with np.load(path, allow_pickle=False) as archive:
            arrays = dict(archive)
        tree = json.loads(arrays[_TREE].tobytes())
        _check_header(path, tree, kind)
        return _decoded(tree, arrays, kind)
    except InputError:
        raise
    except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, TypeError, EOFError) as error:
        raise InputError(f"{path}: the model is damaged, or was not saved by timesurl ({error}).") from None


def _check_header(path: Path, tree: dict[str, Any], kind: str) -> None:
    version = tree["format_version"]
    if version not in (1, FORMAT_VERSION):
        raise InputError(
            f"{path}: model format {version} needs a newer release of timesurl; "
            f"this one reads formats up to {FORMAT_VERSION}."
        )
    saved_kind = dict(tree["model"]["dict"])["kind"]
    if saved_kind != kind:
        raise InputError(f"{path}: this is a saved {saved_kind}, not a {kind}.")


def _decoded(tree: dict[str, Any], arrays: dict[str, np.ndarray], kind: str) -> SavedModel:
    if tree["format_version"] == 1:
        migration = import_module(f"timesurl.apply.saved.format1.{kind.lower()}")
        reader = TreeReader({**_classes(), **shared.BUILDERS, **migration.BUILDERS}, arrays)
        content = reader.decode(tree["model"])
        params, fitted = migration.upgrade(content["params"], content["fitted"])
        # A migration may add methods, so they are found as saving would find them.
        found = TreeWriter(_classes())
        found.encode(fitted)
        objects = found.objects
    else:
        reader = TreeReader(_classes(), arrays)
        content = reader.decode(tree["model"])
        params, fitted, objects = content["params"], content["fitted"], reader.objects
    return SavedModel(params, fitted, [one for one in objects if isinstance(one, MethodSpec)])


def _classes() -> dict[str, type]:
    return STORED_CLASSES | {"Timetable": Timetable}
