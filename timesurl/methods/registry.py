"""The built-in methods by name. Suites and the four models both take them from `workflow/methods.yaml`.

Planning reads this, so it imports no method and no numerical library.
"""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from timesurl.shipped import method_definitions
from timesurl.tasks.table import TASKS

AUTO = "auto"
PLUS = "timesurl-plus"

Definition = Mapping[str, Any]


def built_in_names() -> list[str]:
    return list(method_definitions())


def layers(name: str) -> list[Definition]:
    """The definitions that make up a built-in method: those that it is `like`, and then its own."""
    definition = method_definitions()[name]
    return [*(layers(definition["like"]) if "like" in definition else []), definition]


def class_path(definitions: Iterable[Definition], task: str) -> str | None:
    """The import path of the class that does the task. A later definition wins."""
    path = None
    for definition in definitions:
        path = definition.get("task_classes", {}).get(TASKS[task].protocol) or definition.get("class") or path
    return path


def class_paths(name: str) -> list[str]:
    """All the classes of a built-in method."""
    paths = (class_path(layers(name), task) for task in TASKS)
    return list(dict.fromkeys(path for path in paths if path))


def class_params(definitions: Iterable[Definition], task: str, dataset: str = "") -> dict[str, Any]:
    """The parameters that the class is built with. A later definition wins, and a more specific one."""
    params: dict[str, Any] = {}
    for definition in definitions:
        params |= definition.get("params", {})
        if TASKS[task].kind != "labelled":
            params |= definition.get("long_series_params", {})
        params |= definition.get("task_params", {}).get(task, {})
        params |= definition.get("dataset_params", {}).get(dataset, {})
    return params


def name_of_class(class_name: str) -> str | None:
    """The first built-in method with a class of this name."""
    for name, definition in method_definitions().items():
        if definition.get("class", "").endswith(f".{class_name}"):
            return name
    return None


def is_import_path(name: str) -> bool:
    return "." in name and name not in method_definitions()


def is_shipped(path: str) -> bool:
    return path.partition(".")[0] in ("timesurl", "baselines")


def search_working_folder() -> None:
    """Let a user's class be imported from there. Last, so that a stray `random.py` shadows nothing."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
