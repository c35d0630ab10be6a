"""Shipped code as definitions and their statements, in a form that moving and renaming do not change.

A definition is a function, class, method or constant, named like `baselines.sr:SpectralResidual.fit`. What a
module does beside defining things is the definition `baselines.sr:`. Nothing here imports the code.
"""

import ast
import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from timesurl.bench.keys.revisions import HOOKS, WITHOUT_NUMBERS, closure, spelt
from timesurl.bench.keys.source import imports, spec, tree
from timesurl.methods.registry import is_shipped
from timesurl.tasks.table import TASKS

# What the benchmark calls in a piece that is a module.
ENTRY_POINTS = ("evaluate", "is_direct", "pretraining_input")
# Methods that the benchmark or a library calls, although no code of a piece need name them.
CALLED_FROM_OUTSIDE = {
    "save",
    "load",
    "download",
    "get_params",
    "forward",
    "backward",
    "setup_context",
    "step",
}
# These errors leave no record, so a check that only raises one changes no stored number.
REFUSALS = {"InputError", "TimesURLError", "NotFitted", "ValueError", "TypeError"}
_REPORTING = re.compile(
    r"print|check_scalar|warnings\.warn|_?log\w*\.(debug|info|warning|error)", re.IGNORECASE
)
_REGISTERING = re.compile(r"overload|register|lower")  # decorators by which numba finds a definition
_BOUNDING = re.compile(r"(.*\.)?(min|max|minimum|maximum|clip|clamp\w*)")
_BRANCHING = (ast.If, ast.IfExp, ast.While, ast.Match, ast.Compare, ast.BoolOp, ast.Lambda)
_BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")


@dataclass(frozen=True)
class Statement:
    """A simple statement, or the first line of a compound one."""

    text: str
    line: int
    form: str  # its place in the definition and its syntax, with a blank for each definition that it names
    uses: tuple[str, ...]  # those definitions
    # Why running it on small inputs does not show all that it does: a "branch", a "constant" or a "call".
    doubt: str
    numbers: tuple[str, ...]
    lines: range | None  # it has run if one of these has; None if it runs on import


@cache
def definitions(module: str) -> dict[str, list[Statement]]:
    found: dict[str, list[Statement]] = {f"{module}:": []}
    for node in tree(module).body:
        if _is_registered(node):
            found[f"{module}:"] += _statements(module, [node], on_import=True)
        elif isinstance(node, ast.FunctionDef):
            found[f"{module}:{node.name}"] = _function(module, node)
        elif isinstance(node, ast.ClassDef):
            methods = [member for member in node.body if isinstance(member, ast.FunctionDef)]
            rest = copy.copy(node)
            rest.body = [member for member in node.body if member not in methods]
            found[f"{module}:{node.name}"] = list(_statements(module, [rest], on_import=True))
            for method in methods:  # a property and its setter have one name
                found.setdefault(f"{module}:{node.name}.{method.name}", []).extend(_function(module, method))
        elif values := _constants(node):
            for name, value in values.items():
                found.setdefault(f"{module}:{name}", []).extend(_statements(module, [value], on_import=True))
        else:
            found[f"{module}:"] += _statements(module, [node], on_import=True)
    return found


def statements(definition: str) -> list[Statement]:
    return definitions(definition.partition(":")[0])[definition]


@cache
def reached(piece: str) -> set[str]:
    """The definitions that a piece can run. A method counts if anything names it."""
    path, _, hook = piece.partition(":")
    roots = [f"{path}.{name}" for name in ENTRY_POINTS] if spec(path) else [path]
    waiting, found = list(filter(None, map(_resolve, roots))), set()
    callers = set(closure(piece)).union(*(closure(task.module) for task in TASKS.values()))
    named = (CALLED_FROM_OUTSIDE.union(*map(_names_in, callers)) - HOOKS) | {hook}
    while waiting:
        if (definition := waiting.pop()) in found:
            continue
        found.add(definition)
        waiting.append(f"{definition.partition(':')[0]}:")
        waiting += [used for statement in statements(definition) for used in statement.uses]
        for method in _methods(definition):
            if (name := method.rpartition(".")[2]) in named or name.startswith("__"):
                waiting.append(method)
    return found


def _methods(definition: str) -> list[str]:
    return [one for one in definitions(definition.partition(":")[0]) if one.startswith(f"{definition}.")]


@cache
def _names_in(module: str) -> set[str]:
    """The attributes that it uses, and the texts that it might hand to `getattr`."""
    nodes = list(ast.walk(tree(module)))
    texts = {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return texts | {node.attr for node in nodes if isinstance(node, ast.Attribute)}


def _is_registered(node: ast.stmt) -> bool:
    decorators = getattr(node, "decorator_list", [])
    return any(_REGISTERING.search(ast.unparse(one).partition("(")[0]) for one in decorators)


def _constants(node: ast.stmt) -> dict[str, ast.stmt]:
    """The names that a module's statement assigns, each with a statement that gives its value."""
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return {}
    values: dict[str, ast.expr] = {}
    for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
        if isinstance(target, ast.Name):
            values[target.id] = node.value
        elif isinstance(target, ast.Tuple) and all(isinstance(one, ast.Name) for one in target.elts):
            for index, name in enumerate(map(ast.unparse, target.elts)):
                whole = ast.Subscript(node.value, ast.Constant(index), ast.Load())
                values[name] = node.value.elts[index] if isinstance(node.value, ast.Tuple) else whole
        else:
            return {}
    return {name: ast.copy_location(ast.Expr(value), node) for name, value in values.items()}


@cache
def _bound(module: str) -> dict[str, str]:
    """Each of the module's global names -> the full path of what it stands for."""
    nodes = [node for node in tree(module).body if not _is_registered(node)]
    own = [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    own += [name for node in nodes for name in _constants(node)]
    return dict(imports(module, tree(module))) | {name: f"{module}.{name}" for name in own}


@cache
def _resolve(path: str) -> str:
    """The shipped definition that a full path names, through any re-exports. Empty if there is none."""
    module, _, name = path.rpartition(".")
    if not is_shipped(module) or module in WITHOUT_NUMBERS or not spec(module) or name not in _bound(module):
        return ""
    return f"{module}:{name}" if _bound(module)[name] == path else _resolve(_bound(module)[name])


def _function(module: str, node: ast.FunctionDef) -> list[Statement]:
    return list(_statements(module, [node], on_import=False))


def _statements(module: str, nodes: list[Any], on_import: bool, place: str = "") -> Iterator[Statement]:
    for node in nodes:
        if _changes_no_number(node):
            continue
        blocks = {name: getattr(node, name) for name in _BLOCKS if getattr(node, name, None)}
        head = copy.copy(node)
        vars(head).update({name: [] for name in blocks})
        text = " ".join(ast.unparse(head).split())
        blanking = _Blanking(module)
        head = blanking.visit(copy.deepcopy(head))
        if not place and hasattr(head, "name") and not _is_registered(node):
            head.name = "_"
        numbers = tuple(ast.unparse(one) for one in ast.walk(head) if _is_number(one))
        doubt = _doubt(head, blanking.uses) or ("constant" if on_import else "")
        lines = None if on_import else _lines(node)
        line = getattr(node, "lineno", 0)
        yield Statement(text, line, place + spelt(head), tuple(blanking.uses), doubt, numbers, lines)
        for name, block in blocks.items():
            yield from _statements(module, block, on_import, f"{place}{name}/")


def _lines(node: Any) -> range:
    if isinstance(node, ast.FunctionDef | ast.Try | ast.match_case):  # these have run if their body has
        return range(node.body[0].lineno, (node.body[-1].end_lineno or 0) + 1) if node.body else range(0)
    return range(node.lineno, node.end_lineno + 1)


def _changes_no_number(node: ast.AST) -> bool:
    """Imports, since their names are resolved; messages; and checks that only refuse bad input."""
    if isinstance(node, ast.Import | ast.ImportFrom | ast.Pass):
        return True
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return _REPORTING.fullmatch(ast.unparse(node.value.func)) is not None
    if isinstance(node, ast.If | ast.For) and not node.orelse:
        return all(_changes_no_number(one) or _is_refusal(one) for one in node.body)
    return False


def _is_refusal(node: ast.AST) -> bool:
    raised = node.exc if isinstance(node, ast.Raise) else None
    return isinstance(raised, ast.Call) and ast.unparse(raised.func) in REFUSALS


def _is_number(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def _doubt(head: ast.AST, uses: list[str]) -> str:
    nodes = list(ast.walk(head))
    if any(
        isinstance(node, _BRANCHING) or (isinstance(node, ast.comprehension) and node.ifs) for node in nodes
    ):
        return "branch"
    if any(map(_may_be_limit, nodes)) or any(use.partition(":")[2].isupper() for use in uses):
        return "constant"
    attributes = [
        node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)
    ]
    # A parameter or a method of its own class. What `fit` has learnt ends in an underscore.
    own = any(ast.unparse(node.value) in ("self", "super()") and node.attr[-1] != "_" for node in attributes)
    return "call" if uses or own else ""


def _may_be_limit(node: ast.AST) -> bool:
    """Every axis of a sample is longer than 2, so a smaller number is no limit that it fails to reach."""
    if isinstance(node, ast.Constant):
        return _is_number(node) and node.value not in (0, 1, 2)
    if isinstance(node, ast.Slice):
        return any(isinstance(one, ast.Name | ast.Attribute) for one in ast.walk(node))
    if isinstance(node, ast.arguments):
        return bool(node.defaults or any(node.kw_defaults))
    return isinstance(node, ast.Call) and _BOUNDING.fullmatch(ast.unparse(node.func)) is not None


class _Blanking(ast.NodeTransformer):
    """Drops annotations and messages, blanks shipped definitions, and gives libraries' names in full."""

    def __init__(self, module: str) -> None:
        self.bound = _bound(module)
        self.uses: list[str] = []

    def visit_Name(self, node: ast.Name | ast.Attribute) -> ast.AST:
        first, dot, rest = ast.unparse(node).partition(".")
        if first in self.bound and (definition := _resolve(self.bound[first] + dot + rest)):
            self.uses.append(definition)
            return ast.Name("_", ast.Load())
        if isinstance(node, ast.Attribute):
            return self.generic_visit(node)
        return ast.Name(self.bound.get(first, first), node.ctx)

    visit_Attribute = visit_Name

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        return self.generic_visit(ast.Raise(getattr(node.exc, "func", node.exc), None))

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg, None)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        bare = ast.Assign([node.target], node.value) if node.value else ast.Expr(node.target)
        return self.generic_visit(bare)
