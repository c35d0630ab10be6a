"""Bring `workflow/revisions.json` up to date. docs/keys.md explains the checks.

Every piece of code that has changed gets a new revision, and so its results are computed again. With
`--keep`, it keeps its revision and its results instead, if the evidence shows that its numbers are the same.
"""

import argparse
from collections import defaultdict
from collections.abc import Collection, Iterable
from concurrent.futures import Executor
from pathlib import Path

import yaml

from timesurl.bench.cells import VIEWS
from timesurl.bench.keys.revisions import (
    REVISIONS_FILE,
    closure,
    code_hash,
    module_revisions,
    named_methods,
    pieces_of,
    revisions,
)
from timesurl.bench.keys.source import defining_module
from timesurl.bench.renew.changes import Change, Comparison, Lines
from timesurl.bench.renew.evidence import Evidence, baseline, closeness, objections, write_json
from timesurl.bench.renew.outline import definitions, reached
from timesurl.bench.renew.trials import run_samples, workers
from timesurl.bench.store import Record
from timesurl.errors import InputError, TimesURLError, unknown
from timesurl.shipped import method_definitions
from timesurl.tasks.table import TASKS


def shipped_pieces() -> dict[str, str]:
    """Each piece, with the first built-in method that has its class."""
    pieces = dict.fromkeys([VIEWS, *(task.module for task in TASKS.values())], "")
    for method in method_definitions():
        for piece in pieces_of(method):
            pieces.setdefault(piece, method)
    return dict(sorted(pieces.items()))


class Renewal:
    def __init__(self, pool: Executor) -> None:
        self.pool, self.pieces, self.evidence = pool, shipped_pieces(), Evidence.read()
        self.comparison = Comparison(self.evidence.outline, self.pieces)
        # Each piece's name in the files, which is another if its class has been moved or renamed.
        self.former = {piece: name for piece in self.pieces if (name := self._former_name(piece))}
        self.entries = {piece: revisions()[name] for piece, name in self.former.items()}
        self.baselines = {
            piece: self.evidence.baselines[name]
            for piece, name in self.former.items()
            if name in self.evidence.baselines
        }
        self.changed = [
            piece
            for piece, name in self.former.items()
            if name != piece or self.entries[piece]["hash"] != code_hash(piece)
        ]
        self.kept: list[str] = []
        self.ran: Lines = defaultdict(set)

    def keep(self, pieces: list[str], reasons: dict[str, str]) -> None:
        """Let these changed pieces keep their revisions, or raise with all that speaks against it."""
        same = set(filter(self.comparison.is_same, pieces))
        trials = self._run(pieces, quick=same, calibrate=False)
        moved = {piece: list(objections(self.baselines[piece], trials[piece])) for piece in pieces}
        for piece in pieces:
            runs = {one for method in named_methods(piece) for one in pieces_of(method)}
            renewed = [one for one in self.changed if one in runs and (one not in pieces or moved[one])]
            moved[piece] += [f"it may run {one}, which is not kept" for one in renewed]
        agreeing = [piece for piece in pieces if not moved[piece]]
        for piece in agreeing:
            self._note_lines(trials[piece], self.baselines[piece]["samples"])
        changes = self.comparison.unvouched(agreeing, self.ran)
        if (unexplained := [one for one in changes if not _reason_for(one, reasons)]) or agreeing != pieces:
            raise TimesURLError(
                _refusal({piece: moved[piece] for piece in moved if moved[piece]}, unexplained)
            )
        grounds: Record = {}
        for piece in pieces:
            hashes = {"from": self.entries[piece]["hash"], "to": code_hash(piece)}
            code = {"code": "the same" if piece in same else "changed"}
            grounds[piece] = hashes | code | closeness(self.baselines[piece], trials[piece])
            first_path = self.entries[piece].get("keyed_as", self.former[piece])
            self.entries[piece] = self.entries[piece] | {"hash": code_hash(piece), "keyed_as": first_path}
            print(f"{piece} keeps its revision: {grounds[piece]}")
        explained_by: dict[str, Record] = {}
        for change in changes:
            name = _reason_for(change, reasons)
            explained_by.setdefault(name, {"reason": reasons[name], "covers": []})
            explained_by[name]["covers"].append(change.definition.partition(":")[2])
        self.evidence.kept.append({"pieces": grounds, "reasons": explained_by})
        self.kept = pieces

    def begin(self, pieces: list[str]) -> None:
        """Give these pieces new revisions."""
        self.record(pieces)
        for piece in pieces:
            print(f"{piece} has a {'new' if piece in self.entries else 'first'} revision.")
            self.entries[piece] = {"revision": code_hash(piece), "hash": code_hash(piece)}

    def record(self, pieces: list[str]) -> None:
        for piece, trial in self._run(pieces, quick=(), calibrate=True).items():
            self.baselines[piece] = baseline(trial)
            self._note_lines(trial, trial["samples"])

    def write(self) -> None:
        entries = {}
        for piece, method in self.pieces.items():
            entry = self.entries[piece] | {"method": method}
            entries[piece] = {key: value for key, value in entry.items() if value and value != piece}
        self.evidence.baselines = {piece: self.baselines[piece] for piece in self.pieces}
        self.evidence.outline = self.comparison.outline(self.ran)
        modules = sorted({module for piece in self.pieces for module in closure(piece)})
        parts = {"pieces": entries, "modules": {module: self._module_entry(module) for module in modules}}
        self.evidence.write()
        write_json(REVISIONS_FILE, parts, {"pieces": 1, "modules": 1})

    def _former_name(self, piece: str) -> str:
        if piece in revisions():
            return piece
        role = (self.pieces[piece], piece.partition(":")[2])
        gone = {name: entry for name, entry in revisions().items() if name not in self.pieces}
        return next((name for name in gone if (gone[name].get("method"), name.partition(":")[2]) == role), "")

    def _run(self, pieces: list[str], quick: Collection[str], calibrate: bool) -> dict[str, Record]:
        running = {
            piece: self.pool.submit(
                run_samples, piece, self.pieces[piece], slow=piece not in quick, calibrate=calibrate
            )
            for piece in pieces
        }
        trials = {}
        for position, piece in enumerate(pieces, start=1):
            print(f"Running the samples of {piece} ({position} of {len(pieces)})", flush=True)
            trials[piece] = running[piece].result()
        return trials

    def _note_lines(self, trial: Record, samples: Iterable[str]) -> None:
        for run in filter(None, (trial["samples"][sample] for sample in samples)):
            for module, lines in run["lines"].items():
                self.ran[module].update(lines)

    def _module_entry(self, module: str) -> Record:
        """What the module counts as for other people's code: its pieces' revisions, or else a hash of it."""
        own = [piece for piece in self.pieces if ":" not in piece and defining_module(piece) == module]
        counts_as = [self.entries[piece]["revision"] for piece in own] or [code_hash(module)]
        if earlier := module_revisions().get(module):
            before = {entry["revision"] for entry in revisions().values()}
            if set(earlier["revisions"]) <= before:
                stays = set(earlier["revisions"]) <= {entry["revision"] for entry in self.entries.values()}
            else:
                stays = earlier["hash"] == code_hash(module) or self._is_vouched_for(module)
            counts_as = earlier["revisions"] if stays else counts_as
        return {"revisions": counts_as, "hash": code_hash(module)}

    def _is_vouched_for(self, module: str) -> bool:
        """Whether all that has changed in it, or in what it imports, was checked for a piece that is kept."""
        checked = set().union(*map(reached, self.kept))
        earlier = [
            name for one in closure(module) for name in definitions(one) if name in self.comparison.former
        ]
        return bool(self.kept) and all(name in checked for name in earlier if self.comparison.differs(name))


def _reason_for(change: Change, reasons: dict[str, str]) -> str:
    """The name under which its reason is given. A module's reason does not cover its named constants."""
    module, _, name = change.definition.partition(":")
    wider = [] if change.was_constant else [f"{module}:{name.partition('.')[0]}", module]
    return next((one for one in (change.definition, *wider) if one in reasons), "")


def _refusal(moved: dict[str, list[str]], unexplained: list[Change]) -> str:
    lines = ["no revision was changed."]
    for piece, found in moved.items():
        lines += [f"The numbers of {piece} have moved:", *(f"  {objection}" for objection in found)]
    if moved:
        lines.append(f"These cannot be kept. If that is meant, add: --new {' '.join(moved)}")
    if unexplained:
        lines.append("The samples agree, but cannot show what these changes do to larger inputs:")
        for change in unexplained:
            note = " (a constant, which needs a reason of its own)" if change.was_constant else ""
            lines += [f"  {change.definition}{note}", *(f"      {detail}" for detail in change.details)]
        lines.append(
            "If one may change a result, name the pieces that use it after --new. Otherwise say why it "
            "cannot: --reasons takes a YAML file that maps each of these names, or its class or module, to a "
            "sentence."
        )
    return "\n".join(lines)


def _read_reasons(path: Path) -> dict[str, str]:
    try:
        reasons = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path}: this is not valid YAML: {error}") from None
    if not isinstance(reasons, dict) or not all(
        isinstance(one, str) and one.strip() for one in reasons.values()
    ):
        raise InputError(f"{path}: it must map each definition or module to a sentence")
    return reasons


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m timesurl.bench.renew", description=__doc__)
    parser.add_argument("--keep", nargs="*", metavar="PIECE", help="by default, all that are not --new")
    parser.add_argument("--new", nargs="+", default=[], metavar="PIECE", help="exceptions to --keep")
    parser.add_argument("--reasons", type=Path, metavar="FILE", help="for what the samples cannot vouch for")
    parser.add_argument(
        "--record", action="store_true", help="run unchanged code on samples that have changed"
    )
    parser.add_argument("--cores", type=int, default=1, help="pieces at a time, each on one thread")
    return parser.parse_args()


def main() -> None:
    options = _arguments()
    reasons = _read_reasons(options.reasons) if options.reasons else {}
    with workers(options.cores) as pool:
        renewal = Renewal(pool)
        named = [*options.new, *(options.keep or [])]
        if strangers := [piece for piece in named if piece not in renewal.pieces]:
            raise InputError(unknown("piece of code", strangers[0], renewal.pieces))
        if options.record and renewal.changed:
            raise InputError(f"--record needs the code as it was, but {renewal.changed[0]} has changed")
        wanted = [] if options.keep is None else options.keep or renewal.changed
        if kept := [piece for piece in renewal.changed if piece in wanted and piece not in options.new]:
            renewal.keep(kept, reasons)
        if options.record:
            renewal.record(list(renewal.former))
        renewed = [piece for piece in renewal.changed if piece not in kept]
        renewal.begin([piece for piece in renewal.pieces if piece in renewed or piece not in renewal.former])
        renewal.write()
    if renewed and options.keep is None:
        print(
            "Their results will be computed again. If their numbers have not changed, restore revisions.json "
            "and evidence.json in workflow/, and run this with --keep."
        )
