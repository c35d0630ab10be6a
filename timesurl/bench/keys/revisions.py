"""What a piece of code counts as in a key.

A piece is a protocol, the views, a method's class, or that class with one read-out (`class:hook`). Its hash
covers the modules that it imports. `workflow/revisions.json` maps the hash of each shipped piece to its
revision: the hash that it had when its numbers last changed. Any other hash stands for itself.
"""

import ast
import copy
import hashlib
import json
from collections.abc import Iterator
from functools import cache
from typing import Any

from timesurl.bench.keys.source import defining_module, imports, is_editable, spec, tree
from timesurl.methods.registry import AUTO, class_paths, is_shipped, layers
from timesurl.shipped import WORKFLOW_ROOT, method_definitions
from timesurl.tasks.table import TASKS

REVISIONS_FILE = WORKFLOW_ROOT / "workflow" / "revisions.json"
WITHOUT_NUMBERS = ("timesurl.errors", "timesurl.files")
REGISTRY = layers.__module__
_SETTINGS = ("params", "long_series_params", "task_params")
HOOKS = {task.hook for task in TASKS.values()}


@cache
def revisions() -> dict[str, dict[str, Any]]:
    return json.loads(REVISIONS_FILE.read_bytes())["pieces"]


@cache
def module_revisions() -> dict[str, dict[str, Any]]:
    """Of the modules that pieces are made of, which other people's code may import."""
    return json.loads(REVISIONS_FILE.read_bytes())["modules"]


@cache
def revision(piece: str) -> str:
    path, _, hook = piece.partition(":")
    if hook and not has_readout(piece):
        return ""
    if is_shipped(path):
        return _entry(piece).get("revision") or code_hash(piece)
    modules = closure(piece)
    texts = [ast.unparse(_tree(module, hook)) for module in modules if not is_shipped(module)]
    return _hash(texts + [name for module in modules if is_shipped(module) for name in _names(module, hook)])


def other_spelling(piece: str) -> str:
    """Release 0.1 hashed some pieces differently under Python 3.12 and later. Its results still count."""
    return _entry(piece).get("also") or revision(piece)


def keyed_as(path: str) -> str:
    """The path that a class had when its revision began, if it has been moved or renamed since."""
    return _entry(path).get("keyed_as", "")


@cache
def _entry(piece: str) -> dict[str, Any]:
    """Empty unless it is shipped, and its code is as listed. A moved class answers to its first path too."""
    moved = {entry["keyed_as"]: entry for entry in revisions().values() if "keyed_as" in entry}
    entry = revisions().get(piece) or moved.get(piece)
    return entry if entry and entry["hash"] == code_hash(piece) else {}


@cache
def has_readout(piece: str) -> bool:
    path, _, hook = piece.partition(":")
    return any(
        _tree(module, hook) is not _tree(module, "")
        or (is_shipped(module) and not is_shipped(path) and has_readout(f"{module}:{hook}"))
        for module in closure(path)
    )


@cache
def code_hash(piece: str) -> str:
    """Of shipped code. Comments, formatting, error messages and Python's version do not count."""
    hashes = _module_hashes(piece)
    for method in named_methods(piece):
        settings = [{key: one.get(key) for key in _SETTINGS} for one in layers(method)]
        hashes += [method, json.dumps(settings, sort_keys=True)]
        hashes += [one for named in pieces_of(method) for one in _module_hashes(named)]
    return _hash(hashes)


def pieces_of(method: str) -> list[str]:
    """A built-in method's classes, and each with its read-outs."""
    paths = class_paths(method)
    return [*paths, *filter(has_readout, (f"{path}:{hook}" for path in paths for hook in sorted(HOOKS)))]


@cache
def named_methods(piece: str) -> list[str]:
    """The built-in methods that it may run by name, through the registry, without importing them."""
    found: set[str] = set()
    waiting = [piece]
    while waiting:
        if REGISTRY in (modules := closure(waiting.pop())):
            names = set().union(*map(_texts, modules)) & (method_definitions().keys() - found - {AUTO})
            found |= names
            waiting += [one for name in names for one in pieces_of(name)]
    return sorted(found)


@cache
def _texts(module: str) -> set[Any]:
    return {node.value for node in ast.walk(tree(module)) if isinstance(node, ast.Constant)}


def _module_hashes(piece: str) -> list[str]:
    return [_module_hash(_tree(module, piece.partition(":")[2])) for module in closure(piece)]


def _names(module: str, hook: str) -> Iterator[str]:
    """What a shipped module counts as for other people's code: its methods' revisions, if it has any."""
    paths = [path for path in revisions() if ":" not in path and defining_module(path) == module] or [module]
    entry = module_revisions().get(module, {})
    readout = "".join(revision(f"{path}:{hook}") for path in paths) if hook else ""
    for name in entry["revisions"] if entry.get("hash") == code_hash(module) else map(revision, paths):
        yield from (name, readout)


@cache
def closure(piece: str) -> list[str]:
    """The modules that a piece depends on. From other people's code, shipped modules are ends."""
    path, _, hook = piece.partition(":")
    found, waiting = set(), [defining_module(path)]
    while waiting:
        module = waiting.pop()
        top = module.partition(".")[0]
        followed = top == path.partition(".")[0] or is_shipped(top) or is_editable(top)
        if module in found or module in WITHOUT_NUMBERS or not (followed and spec(module)):
            continue
        found.add(module)
        if not is_shipped(module) and is_editable(top) and tree(parent := module.rpartition(".")[0]).body:
            waiting.append(parent)  # its `__init__.py` runs first
        if is_shipped(module) and not is_shipped(path) and module != top:
            continue
        for _, name in imports(module, _tree(module, hook)):
            waiting += [defining_module(name)] if is_shipped(name) else [name, *_origin(name, module, hook)]
    return sorted(found)


def _origin(name: str, module: str, hook: str) -> list[str]:
    """The module of `from module import name`; none for `import name`."""
    return [] if name in _whole_imports(module, hook) else [name.rpartition(".")[0]]


@cache
def _whole_imports(module: str, hook: str) -> set[str]:
    nodes = (node for node in ast.walk(_tree(module, hook)) if isinstance(node, ast.Import))
    return {alias.name for node in nodes for alias in node.names}


@cache
def _tree(module: str, hook: str) -> ast.Module:
    """The module without the read-outs of other tasks, and so without what they import."""
    if not (hooks := _hooks(module)):
        return tree(module)
    if hook and hook not in hooks:
        return _tree(module, "")
    pruned = copy.deepcopy(tree(module))
    for cls in (node for node in ast.walk(pruned) if isinstance(node, ast.ClassDef)):
        cls.body = [member for member in cls.body if getattr(member, "name", "") not in HOOKS - {hook}]
    return pruned


@cache
def _hooks(module: str) -> set[str]:
    return HOOKS & {node.name for node in ast.walk(tree(module)) if isinstance(node, ast.FunctionDef)}


@cache
def _module_hash(code: ast.Module) -> str:
    return _hash([spelt(code)])


def spelt(node: Any) -> str:
    """Unlike `ast.dump` and `ast.unparse`, the same in every version of Python."""
    if isinstance(node, list):
        return f"[{','.join(map(spelt, node))}]"
    if not isinstance(node, ast.AST):
        return repr(node)
    fields = {name: value for name, value in ast.iter_fields(node) if value is not None and value != []}
    if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call):
        fields["exc"] = node.exc.func
    elif isinstance(node, ast.JoinedStr):
        fields["values"] = [part for part in node.values if getattr(part, "value", None) != ""]
    return f"{type(node).__name__}({','.join(f'{name}={spelt(value)}' for name, value in fields.items())})"


def _hash(texts: list[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]
