"""Finding and hashing a method's code without running it, so that planning imports no torch."""

import ast
import hashlib
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from timesurl.errors import InputError, unknown


def search_working_folder() -> None:
    """Last, so that a stray `random.py` there shadows nothing."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def check_class(path: str, params: list[str]) -> None:
    """Catch a misspelt module, class or parameter, as far as the source shows it."""
    module, _, name = path.rpartition(".")
    if _spec(module) is None:
        raise InputError(f"{path}: there is no module {module!r}, installed or in the working folder")
    tree = _tree(_defining_module(path))
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    if name not in classes:
        source = ast.unparse(tree)
        if classes and name not in source and "import *" not in source:
            raise InputError(f"{module}: {unknown('class', name, classes)}")
        return
    for member in classes[name].body:
        if isinstance(member, ast.FunctionDef) and member.name == "__init__" and not member.args.kwarg:
            known = [arg.arg for arg in member.args.args[1:] + member.args.kwonlyargs]
            for param in set(params) - set(known):
                raise InputError(f"{path}: {unknown('parameter', param, known)}")


@cache
def code_hash(path: str) -> str:
    """Of a module or class and all it imports of its own package, of ours and of the working folder.

    Syntax trees are hashed without docstrings, so comments and formatting change nothing.
    """
    packages = {path.partition(".")[0], "timesurl", "baselines"}
    found, waiting = set(), [_defining_module(path)]
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        if module not in found and (top in packages or _is_local(top)) and _spec(module):
            found.add(module)
            waiting += _imports(module)
    return hashlib.sha256("\0".join(_text(module) for module in sorted(found)).encode()).hexdigest()[:16]


def _defining_module(path: str) -> str:
    """Follows a re-export, so that `timesurl.TimesURL` does not depend on its neighbours."""
    if _spec(path):
        return path
    module, _, name = path.rpartition(".")
    for node in ast.walk(_tree(module)):
        if isinstance(node, ast.ImportFrom) and (None, name) in [
            (one.asname, one.name) for one in node.names
        ]:
            origin = _origin(node, module)
            return origin if _spec(origin) else module
    return module


@cache
def _spec(module: str) -> ModuleSpec | None:
    parent, _, name = module.rpartition(".")
    if not name.isidentifier() or name == "__main__":
        return None
    if not parent:
        return find_spec(module)
    package = _spec(parent)  # `find_spec` would import it
    folders = package.submodule_search_locations if package else None
    # By its last name alone: a folder without `__init__.py` would look its parent up in `sys.modules`.
    return PathFinder.find_spec(name, list(folders)) if folders else None


@cache
def _is_local(package: str) -> bool:
    spec = _spec(package)
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    return any(Path(place).parent == Path.cwd() for place in places)


@cache
def _tree(module: str) -> ast.Module:
    spec = _spec(module)
    if spec is None or not (spec.origin or "").endswith(".py"):
        return ast.Module([], [])
    try:
        tree = ast.parse(Path(str(spec.origin)).read_bytes())
    except SyntaxError as error:
        raise InputError(f"{spec.origin}, line {error.lineno}: {error.msg}") from None
    for node in ast.walk(tree):
        if (
            isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            and ast.get_docstring(node) is not None
        ):
            del node.body[0]
    return tree


@cache
def _text(module: str) -> str:
    return ast.unparse(_tree(module))


def _origin(node: ast.ImportFrom, module: str) -> str:
    spec = _spec(module)
    package = module if spec and spec.submodule_search_locations else module.rpartition(".")[0]
    return resolve_name("." * node.level + (node.module or ""), package) if package else node.module or ""


def _imports(module: str) -> Iterator[str]:
    for node in ast.walk(_tree(module)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield (origin := _origin(node, module))
            yield from (f"{origin}.{alias.name}" for alias in node.names)
