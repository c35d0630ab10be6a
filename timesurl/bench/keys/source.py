"""Finding and reading a method's source without running it, so that planning imports no torch."""

import ast
import sysconfig
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

from timesurl.errors import InputError


@cache
def is_editable(package: str) -> bool:
    """Whether it lies outside Python's own and installed libraries, where someone may edit it."""
    found = spec(package)
    places = [*(found.submodule_search_locations or [found.origin or ""])] if found else []
    return any(
        place.is_absolute()
        and not {"site-packages", "dist-packages"} & set(place.parts)
        and not place.is_relative_to(sysconfig.get_path("stdlib"))
        for place in map(Path, places)
    )


@cache
def spec(module: str) -> ModuleSpec | None:
    parent, _, name = module.rpartition(".")
    if not name.isidentifier() or name == "__main__":
        return None
    if not parent:
        return find_spec(module)
    package = spec(parent)  # `find_spec` would import it
    folders = package.submodule_search_locations if package else None
    # By its last name alone: a folder without `__init__.py` would look its parent up in `sys.modules`.
    return PathFinder.find_spec(name, list(folders)) if folders else None


def source_file(module: str) -> str:
    found = spec(module)
    return (found.origin or "") if found else ""


@cache
def tree(module: str) -> ast.Module:
    """Without docstrings. Callers share it, and must not change it."""
    found = spec(module)
    if found is None or not (found.origin or "").endswith(".py"):
        return ast.Module([], [])
    try:
        parsed = ast.parse(Path(str(found.origin)).read_bytes())
    except SyntaxError as error:
        raise InputError(f"{found.origin}, line {error.lineno}: {error.msg}") from None
    for node in ast.walk(parsed):
        if (
            isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
            and ast.get_docstring(node) is not None
        ):
            del node.body[0]
    return parsed


def imports(module: str, code: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that `code`, a part of `module`, imports: as it is bound there, and its full path."""
    found = spec(module)
    package = module if found and found.submodule_search_locations else module.rpartition(".")[0]
    for node in ast.walk(code):
        if isinstance(node, ast.Import):
            yield from ((alias.asname or alias.name, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = node.module or ""
            origin = resolve_name("." * node.level + origin, package) if package else origin
            yield from ((alias.asname or alias.name, f"{origin}.{alias.name}") for alias in node.names)


@cache
def defining_module(path: str) -> str:
    """Follows a re-export, so that `timesurl.TimesURL` does not depend on its neighbours."""
    if spec(path):
        return path
    module, _, name = path.rpartition(".")
    origin, _, original = dict(imports(module, tree(module))).get(name, "").rpartition(".")
    return origin if original == name and spec(origin) else module
