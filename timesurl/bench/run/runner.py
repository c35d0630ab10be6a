"""Computing one cell, and storing its checkpoint and its record."""

import copy
import math
import sys
import time
import traceback
from contextlib import suppress
from functools import lru_cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from statistics import fmean
from typing import Any

from timesurl.bench.cells import Cell, Plan
from timesurl.bench.keys.fingerprints import fingerprint, known_fingerprints, read_data
from timesurl.bench.keys.revisions import revision
from timesurl.bench.run.provenance import measured, ran_on
from timesurl.bench.store import Record, Store, file_hash
from timesurl.errors import Diverged, TimesURLError, Unsupported
from timesurl.files import atomic
from timesurl.methods.creating import create, seed_globals
from timesurl.snapshots import resumable
from timesurl.tasks.calling import call_with
from timesurl.tasks.views import pretraining_input


class Runner:
    def __init__(self, plan: Plan, stage: str, snapshot_seconds: float) -> None:
        self.plan, self.stage, self.store = plan, stage, Store(plan.results)
        self.snapshot_seconds = snapshot_seconds
        self.fingerprints = known_fingerprints(plan)
        self.data = lru_cache(maxsize=2)(self._read)
        self.fitted: dict[str, Any] = {}  # the latest encoder, by its key

    def run(self, cell: Cell) -> str:
        """Return what went wrong, if anything."""
        try:
            self._record(cell)
        except (Exception, SystemExit) as error:
            explained = isinstance(error, TimesURLError)
            reason = str(error) if explained else f"{type(error).__name__}: {error}"
            print(reason if explained else traceback.format_exc(), flush=True)
            return reason or type(error).__name__
        finally:
            sys.stdout.flush()  # the worker is killed when its job ends
        return ""

    def _record(self, cell: Cell) -> Record:
        """The cell's, computed unless the store has it. A pretraining job leaves none."""
        keys = self.plan.record_keys(cell, self.fingerprints)
        if found := self.store.records.first(keys):
            return found[1]
        began = time.perf_counter()
        try:
            result = self._select(cell) if cell.candidates else self._compute(cell, keys[0])
        except Unsupported as refusal:
            result = {"status": "unsupported", "reason": str(refusal)}
        if result:
            self.store.records.put(keys[0], self._describe(cell) | result)
        print(f"  {_outcome(cell, result)}, in {time.perf_counter() - began:.1f} s", flush=True)
        return result

    def _select(self, cell: Cell) -> Record:
        """The result of the candidate that scores best, the first in a tie. One that diverges loses."""
        metric, scores, sound = cell.definition.metrics[0], {}, []
        for index, candidate in enumerate(cell.candidates):
            with suppress(Diverged):
                record = self._record(candidate if cell.oracle else candidate.on_validation())
                sound.append(index)
                if record["status"] == "done":
                    scores[index] = fmean(values[metric.name] for values in record["metrics"].values())
        # Where nothing can be held out, as with one series to a class, all tie.
        best = cell.candidates[
            max(sound, key=lambda i: metric.sign * scores[i] if i in scores else -math.inf, default=0)
        ]
        named = {cell.candidates[index].method: score for index, score in scores.items()}
        choice = {
            "params": best.params,
            "chosen": best.method,
            "test" if cell.oracle else "validation": named,
        }
        return self._record(best) | choice

    def _compute(self, cell: Cell, key: str) -> Record:
        self._check_unchanged(cell)
        protocol = import_module(cell.definition.module)
        method = create(cell.path, cell.params, cell.seed, self._device(cell))
        data, pretraining = self.data(cell.data), ""
        if not protocol.is_direct(method):
            pretraining, method = self._encoder(method, cell)
        if self.stage == "pretrain":
            return {}
        if cell.source != cell.data:
            _check_transfer(self.data(cell.source), data, bool(pretraining))
        seed_globals(cell.seed)
        with measured() as usage, resumable(self.store.snapshot(key), self.snapshot_seconds):
            outcome = protocol.evaluate(method, data, cell.seed, **cell.options)
        if problem := cell.definition.impossible_score(outcome.metrics):
            raise TimesURLError(f"its {problem}")
        result = {"status": "done", "reason": outcome.unsupported, "pretraining": pretraining}
        result |= {"predictions": outcome.predictions} if outcome.predictions else {}
        return (
            result
            | {"metrics": outcome.metrics, "example": outcome.example}
            | usage
            | self._ran_on(method, cell)
        )

    def _check_unchanged(self, cell: Cell) -> None:
        changed = [f"the code of {one}" for one in cell.pieces if revision(one) != self.plan.code[one]]
        changed += [name for name, content in cell.files.items() if file_hash(Path(name)) != content]
        if changed:
            raise TimesURLError(f"{changed[0]} has changed since the run began; start it again")

    def _device(self, cell: Cell) -> str:
        return self.plan.device if cell.gpu else "cpu"

    def _ran_on(self, method: Any, cell: Cell) -> Record:
        return ran_on(method, cell.params, random_state=cell.seed, device=self._device(cell))

    def _encoder(self, fresh: Any, cell: Cell) -> tuple[str, Any]:
        """The checkpoint's key, and the pretrained encoder with this cell's read-out settings."""
        keys = self.plan.checkpoint_keys(cell, self.fingerprints)
        settings = {name: getattr(fresh, name) for name in cell.readout_params}
        if not (key := next((key for key in keys if key in self.fitted), "")):
            self.fitted = {}  # frees its memory before the next fit
            key = next(filter(self.store.has_checkpoint, keys), "") if _saves(fresh) else ""
            if key:
                path = str(self.store.checkpoint(key))
                self.fitted[key] = call_with(fresh.load, path, params={}, device=self._device(cell)) or fresh
            else:
                self.fitted[key := keys[0]] = self._pretrain(fresh, cell, key=keys[0])
        encoder = copy.copy(self.fitted[key]) if settings else self.fitted[key]
        for name, value in settings.items():
            setattr(encoder, name, value)
        return key, encoder

    def _pretrain(self, method: Any, cell: Cell, key: str) -> Any:
        X = pretraining_input(cell.definition.view, self.data(cell.source), method, **cell.view)
        path = self.store.checkpoint(key)
        with resumable(self.store.snapshot(key), self.snapshot_seconds):
            with measured() as usage:
                method.fit(X)
            if _saves(method):
                with atomic(path) as scratch:
                    method.save(str(scratch))
                    if not scratch.is_file():
                        raise TimesURLError(
                            f"{cell.path}.save must write one file, at exactly the path it is given"
                        )
            curves = {
                name: [float(f"{value:.5g}") for value in curve]
                for name, curve in getattr(method, "curves_", {}).items()
            }
            record = self._describe(cell) | usage | self._ran_on(method, cell) | {"curves": curves}
            record |= {
                "dataset": self.plan.datasets[cell.source].name,
                "data_fingerprint": self.fingerprints[cell.source],
                "checkpoint_sha256": file_hash(path) if _saves(method) else "",
            }
            self.store.pretrainings.put(key, record)
        return method

    def _read(self, key: str) -> Any:
        dataset = read_data(self.plan.datasets[key])
        if fingerprint(dataset) != self.fingerprints[key]:
            raise TimesURLError(
                f"the files of {dataset.name} have changed since the run began; start it again"
            )
        return dataset

    def _describe(self, cell: Cell) -> Record:
        return {
            "protocol": cell.definition.protocol,
            "dataset": self.plan.datasets[cell.data].name,
            "class": cell.path,
            "params": cell.params,
            "options": cell.options,
            "seed": cell.seed,
            "data_fingerprint": self.fingerprints[cell.data],
            "code_version": f"{version('timesurl')}+{self.plan.code[cell.path]}",
        }


def _outcome(cell: Cell, result: Record) -> str:
    """For the log."""
    if "metrics" not in result:
        return result.get("reason", "pretrained")
    metric = cell.definition.metrics[0]
    scores = [
        f"{values[metric.name]:.{metric.digits}f}" + (f" at {setting}" if setting else "")
        for setting, values in result["metrics"].items()
    ]
    split = "validation " if cell.options.get("validation") else ""
    return f"{result.get('chosen', cell.method)}: {split}{metric.name} {', '.join(scores)}"


def _saves(method: Any) -> bool:
    return hasattr(method, "save") and hasattr(method, "load")


def _check_transfer(source: Any, target: Any, pretrained: bool) -> None:
    if not pretrained:
        raise Unsupported("a classifier has no pretraining to transfer")
    if source.train.shape[2] != target.train.shape[2]:
        raise Unsupported(f"{source.name} and {target.name} differ in their number of channels")
