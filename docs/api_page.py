"""Write `docs/api.md` from the docstrings of the package's public names: `make api`."""

import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docstring_parser import Docstring, DocstringStyle, parse

import timesurl

PAGE = Path(__file__).with_name("api.md")
NAMES = (
    *("Forecaster", "Imputer", "Detector", "Classifier"),
    *("TimesURL", "TimesURLPlus"),
    *("read_table", "load_dataset"),
)
# scikit-learn's own, and those that only the commands use.
LEFT_OUT = ("get_params", "set_params", "get_state", "set_state", "aligned")
INTRODUCTION = """\
# API reference

Each of these names is imported from `timesurl`. The classes are scikit-learn estimators, so they also have
`get_params` and `set_params`. [The four models](applying.md) and [Vectors](library.md) explain their use.
`make api` writes this page from the docstrings."""


def page() -> str:
    contents = ", ".join(f"[`{name}`](#{name.lower()})" for name in NAMES)
    paragraphs = [INTRODUCTION, contents]
    for name in NAMES:
        public = getattr(timesurl, name)
        paragraphs += [f"## {name}", *_described(name, public)]
        for method_name, method in public_methods(public).items():
            paragraphs += [f"### {name}.{method_name}", *_described(method_name, method)]
    return "\n\n".join(paragraphs) + "\n"


def public_methods(public: Any) -> dict[str, Any]:
    """Those that this package defines for a class, with `fit` first."""
    if not inspect.isclass(public):
        return {}
    methods = {
        name: method
        for name, method in inspect.getmembers(public, inspect.isroutine)
        if not name.startswith("_")
        and name not in LEFT_OUT
        and not name.endswith("_readout")
        and getattr(method, "__module__", "").startswith("timesurl")
    }
    return {"fit": methods.pop("fit")} | methods


def docstring(public: Any) -> Docstring:
    return parse(inspect.getdoc(public) or "", DocstringStyle.NUMPYDOC)


def parameters(public: Any) -> list[inspect.Parameter]:
    return [one for one in inspect.signature(public).parameters.values() if one.name != "self"]


def _described(name: str, public: Any) -> Iterator[str]:
    plain = [one.replace(annotation=one.empty) for one in parameters(public)]
    yield f"`{name}{inspect.Signature(plain)}`"
    doc = docstring(public)
    yield from filter(None, (doc.short_description, doc.long_description))
    sections: dict[str, list[tuple[str | None, Any]]] = {
        "Parameters": [(one.arg_name, one) for one in doc.params if one.args[0] == "param"],
        "Attributes": [(one.arg_name, one) for one in doc.params if one.args[0] == "attribute"],
        "Returns": [(one.return_name, one) for one in doc.many_returns],
        "Raises": [(None, one) for one in doc.raises],
    }
    for title, entries in sections.items():
        if entries:
            yield f"**{title}**"
            yield "\n".join(_entry(entry_name, entry) for entry_name, entry in entries)
    if example := (inspect.getdoc(public) or "").partition("Examples\n--------\n")[2]:
        yield "**Examples**"
        yield f"```python\n{example}\n```"


def _entry(name: str | None, entry: Any) -> str:
    kind = (entry.type_name or "").partition(", default")[0]
    head = f"`{name}` ({kind})" if name and kind else f"`{name or kind}`"
    text = " ".join((entry.description or "").split())
    return f"- {head}: {text}" if text else f"- {head}"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
