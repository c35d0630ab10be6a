"""What a method's source says of its class: its parameters, their defaults and types, and its constants."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from timesurl.bench.keys.source import defining_module, imports, is_editable, spec, tree
from timesurl.errors import InputError, unknown
from timesurl.methods.registry import is_shipped

LONGEST_TEXT = 500
# An annotation's name -> the values from a suite file that suit it, and how to ask for one.
_TYPES: dict[str, tuple[tuple[type, ...], str]] = {
    "bool": ((bool,), "true or false"),
    "int": ((int,), "a whole number"),
    "float": ((int, float), "a number"),
    "str": ((str,), "text"),
    "None": ((type(None),), "null"),
    **dict.fromkeys(("list", "tuple", "Sequence"), ((list,), "a list")),
    **dict.fromkeys(("dict", "Mapping"), ((dict,), "a mapping")),
}


@dataclass(frozen=True)
class Parameter:
    annotation: ast.expr | None
    default: Any  # `...` where there is none, or it is no literal


def check_class(path: str, params: dict[str, Any]) -> None:
    """Catch a misspelt module, class or parameter, or a value of a wrong type, if the source shows it."""
    module, _, name = path.rpartition(".")
    if spec(module) is None:
        raise InputError(f"{path}: there is no module {module!r}, installed or in the working folder")
    if not _lineage(path):
        code = tree(defining_module(path))
        classes, source = (
            [node.name for node in code.body if isinstance(node, ast.ClassDef)],
            ast.unparse(code),
        )
        if classes and name not in source and "import *" not in source:
            raise InputError(f"{module}: {unknown('class', name, classes)}")
    if (known := parameters(path)) is None:
        return
    for param, value in params.items():
        if param not in known:
            raise InputError(f"{path}: {unknown('parameter', param, known)}")
        if wanted := _unmet(path, known[param], value):
            raise InputError(f"{path}: `{param}` must be {wanted}, got {value!r}")


@cache
def parameters(path: str) -> dict[str, Parameter] | None:
    """The constructor's. None where the source does not show them all."""
    own: dict[str, Parameter] = {}
    for module, member in ((module, member) for module, cls in _lineage(path) for member in cls.body):
        if isinstance(member, ast.FunctionDef) and member.name == "__init__":
            args = member.args
            defaults = [*[None] * (len(args.args) - len(args.defaults)), *args.defaults, *args.kw_defaults]
            pairs = list(zip(args.args + args.kwonlyargs, defaults, strict=False))[1:]
            found = {arg.arg: Parameter(arg.annotation, _value(module, default)) for arg, default in pairs}
            found |= own
            if not args.kwarg:
                return found
            # Only a constructor that does nothing with `**params` but hand them on has just its parent's.
            uses = [n for n in ast.walk(member) if isinstance(n, ast.Name) and n.id == args.kwarg.arg]
            if len(uses) != 1 or not re.search(
                rf"__init__\(.*\*\*{args.kwarg.arg}\)", ast.unparse(ast.Module(member.body, []))
            ):
                return None
            own = found
    return None


def defaults(path: str) -> dict[str, Any]:
    return {name: one.default for name, one in (parameters(path) or {}).items() if one.default is not ...}


def default_texts(path: str) -> dict[str, str | None]:
    """The constructor's parameters, with None for a default that the source does not show."""
    known = parameters(path) or {}
    return {name: None if one.default is ... else as_text(one.default) for name, one in known.items()}


def as_text(value: Any) -> str:
    """A parameter's value in a record. An object's address would differ from run to run."""
    return re.sub(r" at 0x[0-9a-f]+", "", str(value))[:LONGEST_TEXT]


@cache
def readout_params(path: str) -> list[str]:
    """The parameters that the class says only its read-outs use."""
    for member in (member for _, cls in _lineage(path) for member in cls.body):
        if isinstance(member, ast.Assign | ast.AnnAssign):
            target = member.target if isinstance(member, ast.AnnAssign) else member.targets[0]
            if ast.unparse(target) == "readout_params":
                return list(names) if isinstance(names := _literal(member.value), tuple | list) else []
    return []


@cache
def _lineage(path: str) -> list[tuple[str, ast.ClassDef]]:
    """The class and its ancestors, with their modules. Several bases, or generated members, cut it short."""
    module = defining_module(path)
    classes = {node.name: node for node in tree(module).body if isinstance(node, ast.ClassDef)}
    if (cls := classes.get(path.rpartition(".")[2])) is None:
        return []
    if len(cls.bases) != 1 or cls.decorator_list:
        return [(module, cls)]
    head, dot, rest = (base := ast.unparse(cls.bases[0])).partition(".")
    imported = dict(imports(module, tree(module)))
    parent = imported[head] + dot + rest if head in imported else f"{module}.{base}"
    return [(module, cls), *(_lineage(parent) if parent != path else [])]


def _value(module: str, node: ast.expr | None) -> Any:
    """Of a literal, or of a constant that the module sets once, or imports."""
    if not isinstance(node, ast.Name):
        return _literal(node)
    assignments = [one for one in tree(module).body if isinstance(one, ast.Assign)]
    values = [one.value for one in assignments if ast.unparse(one.targets[0]) == node.id]
    origin, _, name = dict(imports(module, tree(module))).get(node.id, "").rpartition(".")
    if not values and is_shipped(origin):
        return _value(origin, ast.Name(name))
    return _literal(values[0]) if len(values) == 1 else ...


def _literal(node: ast.expr | None) -> Any:
    try:
        return ... if node is None else ast.literal_eval(node)
    except ValueError:
        return ...


def _unmet(path: str, parameter: Parameter, value: Any) -> str:
    """What the value should have been; empty if it will do, or if that cannot be told."""
    names = list(_alternatives(parameter.annotation)) if parameter.annotation else []
    if not names and isinstance(parameter.default, bool) and isinstance(value, str):
        names = ["bool"] if is_editable(path.partition(".")[0]) else []  # a library may also take "auto"
    if not is_shipped(path):  # other people's annotations are often loose about numbers
        names = ["float" if name == "int" else name for name in names]
    if not names or set(names) - _TYPES.keys() or (value is None and parameter.default is None):
        return ""
    suits = any(type(value) in _TYPES[name][0] for name in names)
    return "" if suits else " or ".join(_TYPES[name][1] for name in names)


def _alternatives(annotation: ast.expr) -> Iterator[str]:
    if isinstance(annotation, ast.BinOp):
        yield from (*_alternatives(annotation.left), *_alternatives(annotation.right))
    else:
        yield ast.unparse(annotation.value if isinstance(annotation, ast.Subscript) else annotation)
