"""Running one job's cells, and skipping those that the store has."""

import os
import resource
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import lru_cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from timesurl.bench.fingerprints import fingerprint, known_fingerprints, read_data
from timesurl.bench.methods import call_with, create, seed_globals
from timesurl.bench.plan import VIEWS, Cell, Plan
from timesurl.bench.source import code_hash, search_working_folder
from timesurl.bench.store import Record, Store, file_hash
from timesurl.errors import TimesURLError, Unsupported
from timesurl.files import atomic
from timesurl.snapshots import resumable
from timesurl.tasks.views import pretraining_input

UNFINISHED = "Its job is still running, or was killed, perhaps for lack of memory or time."


def run_job(plan: Plan, name: str) -> None:
    search_working_folder()
    job, runner = plan.jobs[name], _Runner(plan, name)
    cells = [plan.cells[index] for index in job.cells]
    if job.stage == "pretrain":
        cells = cells[:1]
    # A cell that killed an earlier attempt goes last, so that it cannot keep its neighbours from running.
    cells.sort(key=lambda cell: (runner.store.attempts.get(runner.key(cell)) or {}).get("started", 0))
    failures = [failure for cell in cells if (failure := runner.run(cell))]
    if failures:
        raise TimesURLError("\n".join([f"{len(failures)} of {len(cells)} cells failed:", *failures]))


class _Runner:
    def __init__(self, plan: Plan, job: str) -> None:
        self.plan, self.stage, self.store = plan, plan.jobs[job].stage, Store(plan.results)
        self.log = str(plan.folder / "logs" / f"{self.stage}-{job}.log")
        self.fingerprints = known_fingerprints(plan)
        self.data = lru_cache(maxsize=2)(self._read)
        self.fitted: dict[str, Any] = {}  # the latest encoder, by its key

    def key(self, cell: Cell) -> str:
        return self.plan.record_key(cell, self.fingerprints)

    def run(self, cell: Cell) -> str | None:
        """Return what went wrong, if anything."""
        key = self.key(cell)
        if self.stage == "evaluate" and self.store.records.get(key):
            return None
        label = f"{cell.task} of {self.plan.datasets[cell.data].name} with {cell.method}, seed {cell.seed}"
        print(f"{self.stage}: {label}", flush=True)
        attempt = {"status": "pending", "reason": UNFINISHED, "log": self.log, "started": time.time()}
        self.store.attempts.put(key, attempt)
        try:
            try:
                result = self._compute(cell, key)
            except Unsupported as refusal:
                result = {"status": "unsupported", "reason": str(refusal)}
            if result:
                self.store.records.put(key, self._describe(cell) | result)
        except (Exception, SystemExit) as error:
            explained = isinstance(error, TimesURLError)
            reason = str(error) if explained else f"{type(error).__name__}: {error}"
            print(reason if explained else traceback.format_exc(), flush=True)
            self.store.attempts.put(key, attempt | {"status": "failed", "reason": reason})
            return f"{label}: {reason}"
        self.store.attempts.discard(key)
        return None

    def _compute(self, cell: Cell, key: str) -> Record | None:
        for path in (cell.path, cell.evaluator, VIEWS):
            if code_hash(path) != self.plan.code[path]:
                raise TimesURLError(f"the code of {path} has changed since the run began; start it again")
        protocol = import_module(cell.evaluator)
        method = create(cell.path, cell.params, cell.seed, self.plan.device)
        data, pretraining = self.data(cell.data), ""
        if not protocol.is_direct(method):
            pretraining = self.plan.checkpoint_key(cell, self.fingerprints)
            if pretraining not in self.fitted:
                self.fitted = {pretraining: self._pretrained(method, cell, pretraining)}
            method = self.fitted[pretraining]
        if self.stage == "pretrain":
            return None
        if cell.source != cell.data:
            _check_transfer(self.data(cell.source), data, bool(pretraining))
        seed_globals(cell.seed)
        # One snapshot serves one training, and a detector trains once per series.
        single_fit = not pretraining and len(cell.options.get("horizons", ())) == 1
        with _measured() as usage, self._resumable(key) if single_fit else nullcontext():
            outcome = protocol.evaluate(method, data, cell.seed, **cell.options)
        result = {"status": "done", "reason": outcome.unsupported, "pretraining": pretraining}
        return result | {"metrics": outcome.metrics, "example": outcome.example} | usage | _ran_on(method)

    def _pretrained(self, method: Any, cell: Cell, key: str) -> Any:
        saves = hasattr(method, "save") and hasattr(method, "load")
        path = self.store.checkpoint(key)
        if saves and self.store.has_checkpoint(key):
            return call_with(method.load, str(path), params={}, device=self.plan.device) or method
        X = pretraining_input(cell.protocol, self.data(cell.source), method, **cell.view)
        with _measured() as usage, self._resumable(key):
            method.fit(X)
        if saves:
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
        record = self._describe(cell) | usage | _ran_on(method) | {"curves": curves}
        record |= {
            "dataset": self.plan.datasets[cell.source].name,
            "data_fingerprint": self.fingerprints[cell.source],
        }
        self.store.pretrainings.put(key, record | {"checkpoint_sha256": file_hash(path) if saves else ""})
        return method

    def _resumable(self, key: str) -> Any:
        return resumable(self.store.snapshot(key), float(os.getenv("TIMESURL_SNAPSHOT_SECONDS", "300")))

    def _read(self, key: str) -> Any:
        dataset = read_data(self.plan.datasets[key])
        if fingerprint(dataset) != self.fingerprints[key]:
            raise TimesURLError(
                f"the files of {dataset.name} have changed since the run began; start it again"
            )
        return dataset

    def _describe(self, cell: Cell) -> Record:
        return {
            "protocol": cell.protocol,
            "dataset": self.plan.datasets[cell.data].name,
            "class": cell.path,
            "params": cell.params,
            "options": cell.options,
            "seed": cell.seed,
            "data_fingerprint": self.fingerprints[cell.data],
            "code_version": f"{version('timesurl')}+{self.plan.code[cell.path]}",
        }


def _check_transfer(source: Any, target: Any, pretrained: bool) -> None:
    if not pretrained:
        raise Unsupported("a classifier has no pretraining to transfer")
    if source.train.shape[2] != target.train.shape[2]:
        raise Unsupported(f"{source.name} and {target.name} differ in their number of channels")


def _ran_on(method: Any) -> Record:
    hardware = sys.modules.get("timesurl.model.hardware")
    if (
        hardware
        and not hasattr(method, "precision_")
        and getattr(method, "precision", "") in hardware.PRECISIONS
    ):
        # A forecaster is fitted as a copy, so ask what its setting means on this machine.
        hardware.training_dtype(method, hardware.resolve_device(getattr(method, "device", "cpu")))
    params = method.get_params(deep=False) if hasattr(method, "get_params") else {}
    plain = {name: value for name, value in params.items() if isinstance(value, str | int | float | None)}
    return {
        "device": str(getattr(method, "device", "cpu")),
        "precision": str(getattr(method, "precision_", "native")),
        "all_params": {name: str(value) for name, value in plain.items()},
    }


@contextmanager
def _measured() -> Iterator[Record]:
    with suppress(OSError):
        Path("/proc/self/clear_refs").write_text("5")  # Linux then forgets the earlier cells' peak
    usage: Record = {}
    start, cpu_start = time.perf_counter(), time.process_time()
    yield usage
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    usage.update(seconds=round(time.perf_counter() - start, 3), peak_memory_mb=round(peak))
    usage.update(cpu_seconds=round(time.process_time() - cpu_start, 3))
