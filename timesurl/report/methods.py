"""What the built-in methods' definitions tell the report: a role, a name, and a place in the tables."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from timesurl import published
from timesurl.results import SuiteResults
from timesurl.shipped import method_definitions

PUBLISHED_MARK = " (published)"
OWN_MARK = " (own)"
TIMESURL = "timesurl"
# The heading over each role's columns, in the tables' order.
BANDS = {
    "paper": "The paper's methods",
    "own": "Your methods",
    "ablation": "Ablations",
    "variant": "Variants",
    "oracle": "Oracles",
    "published": "Not run here",
    "addition": "Additions",
    "pretrained": "Pretrained elsewhere",
    "control": "Controls",
}


def role(method: str) -> str:
    """A built-in method's own, or else "published" or "own"."""
    return _entry(method, "role") or ("published" if method.endswith(PUBLISHED_MARK) else "own")


def display(method: str) -> str:
    """Its name in the paper. A user's method keeps its own, with a mark if a built-in one has that too."""
    taken = any(entry.get("label") == method for entry in method_definitions().values())
    return _entry(method, "label") or (method + OWN_MARK if taken else method)


def shown_names(results: SuiteResults) -> dict[str, str]:
    """What the report calls each of the suite's own methods: its label, or else its name.

    The rest of the report tells a method's role and figures by its name. So a mark is added to one that a
    built-in method or a published column has, and the suite's name to a label that two methods share.
    """
    wanted = {name: label or name for name, label in results.own_methods.items()}
    counts, shown = Counter(wanted.values()), {}
    for name, text in wanted.items():
        if counts[text] > 1 and text != name:
            text = f"{text} ({name})"
        shown[name] = text + OWN_MARK if text in method_definitions() or role(text) != "own" else text
    return shown


def as_shown(results: SuiteResults) -> SuiteResults:
    names = shown_names(results)
    cells = [
        replace(cell, method=names[cell.method]) if cell.method in names else cell for cell in results.cells
    ]
    return replace(results, cells=cells, own_methods={})


def built_in(label: str) -> str:
    return next(name for name, entry in method_definitions().items() if entry.get("label") == label)


def published_name(method: str) -> str:
    """The column under which its published figures are, if there are any."""
    return _entry(method, "published_as") or _entry(method, "label")


def removed_part(method: str) -> str:
    return _entry(method, "removes") or method


def is_fixed(method: str) -> bool:
    """Whether one score stands for every seed."""
    return role(method) == "published" or bool(_entry(method, "deterministic"))


def in_table_order(methods: Iterable[str], task: str) -> list[str]:
    """By role, with the paper's methods in the order of its table. Otherwise the suite's order stays."""
    roles, papers = list(BANDS), published.papers_methods(task)
    places = {name: place for place, name in enumerate(papers)}
    return sorted(methods, key=lambda m: (roles.index(role(m)), places.get(display(m), len(papers))))


def _entry(method: str, key: str) -> str:
    return method_definitions().get(method, {}).get(key, "")
