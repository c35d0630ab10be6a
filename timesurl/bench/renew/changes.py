"""How shipped code differs from its recorded outline, and which differences the samples cannot vouch for.

The outline has a line for each definition: a hash of its shape, and then a short hash of each statement.
`?` marks a statement that no sample ran, and `!` one that may act otherwise on a large input. The numbers in
the statement follow either mark.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher

from timesurl.bench.cells import digest
from timesurl.bench.keys.revisions import closure
from timesurl.bench.keys.source import spec
from timesurl.bench.renew.outline import Statement, definitions, reached, statements

Outline = dict[str, str]
Lines = dict[str, set[int]]  # by module, those that samples ran
SPARE = "spare"  # ends the line of a definition that no piece reaches
_LENGTH = 6  # of a hash


@dataclass(frozen=True)
class Change:
    """What has changed in one definition, beyond what the samples show."""

    definition: str
    details: list[str]
    was_constant: bool  # a named constant that has been changed or removed


class Comparison:
    def __init__(self, recorded: Outline, pieces: Collection[str]) -> None:
        self.pieces = pieces
        self.shapes = {name: line.split()[0] for name, line in recorded.items()}
        self.spare = {name for name, line in recorded.items() if line.endswith(SPARE)}
        self.marks = {name: line.removesuffix(SPARE).split()[1:] for name, line in recorded.items()}
        modules = sorted({module for piece in pieces for module in closure(piece)})
        self.present = [name for module in modules for name in definitions(module)]
        self.former = self._former_names()
        self.gone = sorted(self.marks.keys() - self.former.values())

    def differs(self, definition: str) -> bool:
        return self._hashes_then(definition) != self._hashes_now(definition)

    def is_same(self, piece: str) -> bool:
        """Whether its code has only been moved, renamed or reworded."""
        return not (any(map(self.differs, reached(piece))) or self._gone_from([piece]))

    def unvouched(self, pieces: Collection[str], ran: Lines) -> list[Change]:
        found = []
        for name in sorted(set().union(*map(reached, pieces))):
            then, now = self.marks.get(self.former.get(name, ""), []), statements(name)
            matcher = SequenceMatcher(None, self._hashes_then(name), self._hashes_now(name), autojunk=False)
            edits = [edit for edit in matcher.get_opcodes() if edit[0] != "equal"]
            details = _removed(mark for _, start, stop, _, _ in edits for mark in then[start:stop])
            for statement in (one for _, _, _, start, stop in edits for one in now[start:stop]):
                if doubt := statement.doubt if _has_run(name, statement, ran) else "not run":
                    details.append(f"line {statement.line}, {doubt}: {statement.text}")
            if details:
                found.append(Change(name, details, bool(then) and _is_constant(name, self.marks)))
        for name in self._gone_from(pieces):
            if details := _removed(self.marks[name]):
                found.append(Change(name, details, _is_constant(name, self.marks)))
        return found

    def outline(self, ran: Lines) -> Outline:
        """Of today's code. An unchanged statement that ran for the recorded outline still counts as run."""
        used, found = set().union(*map(reached, self.pieces)), {}
        for name in (name for name in self.present if statements(name)):
            then = self.marks.get(self.former.get(name, ""), [])
            ran_then = {mark[:_LENGTH] for mark in then if "?" not in mark}
            marks = [_shape(name)]
            for statement, former in zip(statements(name), self._hashes_now(name), strict=True):
                has_run = former in ran_then or _has_run(name, statement, ran)
                sign = "!" * bool(statement.doubt) if has_run else "?"
                marks.append(_hash(statement, {}) + (sign and sign + ",".join(statement.numbers)))
            found[name] = " ".join(marks if name in used else [*marks, SPARE])
        return found

    def _hashes_then(self, definition: str) -> list[str]:
        return [mark[:_LENGTH] for mark in self.marks.get(self.former.get(definition, ""), [])]

    def _hashes_now(self, definition: str) -> list[str]:
        return [_hash(statement, self.former) for statement in statements(definition)]

    def _gone_from(self, pieces: Collection[str]) -> list[str]:
        """The removed definitions that these pieces may have used."""
        modules = {module for piece in pieces for module in closure(piece)}
        return [
            name
            for name in self.gone
            if name not in self.spare and ((module := name.partition(":")[0]) in modules or not spec(module))
        ]

    def _former_names(self) -> dict[str, str]:
        """Today's definitions -> the recorded ones: of the same name, else moved, else renamed."""
        former = {name: name for name in self.present if name in self.marks}
        new = [name for name in self.present if name not in former and statements(name)]
        free = [name for name in self.marks if name not in former]
        unchanged = {name: [one for one in free if self.shapes[one] == _shape(name)] for name in new}
        namesakes = {name: [one for one in free if _own_name(one) == _own_name(name)] for name in new}
        both = {name: [one for one in unchanged[name] if one in namesakes[name]] for name in new}
        for candidates in (both, namesakes, unchanged):
            for name in (name for name in new if "." not in _own_name(name) and name not in former):
                if left := [one for one in candidates[name] if one not in former.values()]:
                    former[name] = left[0]
        for name in (name for name in new if "." in _own_name(name)):  # a method goes with its class
            owner, _, method = name.rpartition(".")
            if (then := f"{former.get(owner)}.{method}") in free:
                former[name] = then
        return former


def _own_name(definition: str) -> str:
    return definition.partition(":")[2]


def _is_constant(definition: str, recorded: Collection[str]) -> bool:
    """Some classes are named in capitals too, but they have methods."""
    has_methods = any(name.startswith(f"{definition}.") for name in recorded)
    return re.fullmatch(r"_?[A-Z][A-Z0-9_]*", _own_name(definition)) is not None and not has_methods


def _hash(statement: Statement, former: dict[str, str]) -> str:
    return digest(statement.form, [former.get(name, name) for name in statement.uses])[:_LENGTH]


def _shape(definition: str) -> str:
    """The same after any renaming. A class's covers the names of its methods."""
    siblings = definitions(definition.partition(":")[0])
    methods = [name.removeprefix(definition) for name in siblings if name.startswith(f"{definition}.")]
    return digest([statement.form for statement in statements(definition)], methods)[:_LENGTH]


def _has_run(definition: str, statement: Statement, ran: Lines) -> bool:
    return statement.lines is None or not ran.get(definition.partition(":")[0], set()).isdisjoint(
        statement.lines
    )


def _removed(marks: Iterable[str]) -> list[str]:
    """A line on those removed statements that the samples never vouched for, if there are any."""
    doubtful = [mark for mark in marks if len(mark) > _LENGTH]
    numbers = dict.fromkeys(
        filter(None, (one for mark in doubtful for one in mark[_LENGTH + 1 :].split(",")))
    )
    held = f", with the numbers {', '.join(numbers)}" if numbers else ""
    return [f"{len(doubtful)} earlier statement(s) changed or gone{held}"] if doubtful else []
