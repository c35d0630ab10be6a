"""Where each planned cell stands, according to the store."""

from dataclasses import dataclass

from timesurl.bench.cells import Cell, Plan, digest
from timesurl.bench.keys.fingerprints import known_fingerprints
from timesurl.bench.plan.reuse import as_record_of
from timesurl.bench.store import Record, Store
from timesurl.results import Status


@dataclass(frozen=True)
class CellState:
    cell: Cell
    dataset: str
    source: str  # the name of the transfer source, else empty
    status: Status
    key: str
    record: Record  # or the note of an attempt

    @property
    def finished(self) -> bool:
        return self.status in ("done", "unsupported", "unavailable")

    @property
    def id(self) -> str:
        """One record can serve several cells, which differ in their names."""
        return digest(self.key, self.cell.task, self.dataset, self.source, self.cell.method)


def finished(plan: Plan, store: Store, keys: list[str]) -> tuple[str, Record] | None:
    """A cell's key and record. One that was computed here comes before one from another run."""
    return store.records.first(keys) or next(
        ((key, plan.reused[key]) for key in keys if key in plan.reused and not store.declined.get(key)), None
    )


def cell_states(plan: Plan, fingerprints: dict[str, str] | None = None) -> list[CellState]:
    store, states = Store(plan.results), []
    fingerprints = known_fingerprints(plan) if fingerprints is None else fingerprints
    for cell in plan.cells:
        data, key = plan.datasets[cell.data], ""
        record: Record | None
        if cell.data in fingerprints and cell.source in fingerprints:
            keys = plan.record_keys(cell, fingerprints)
            key, record = finished(plan, store, keys) or (keys[0], store.attempts.get(keys[0]))
            if record and record is plan.reused.get(key):
                record = as_record_of(cell, record, plan)
        else:
            record = {"status": "pending", "reason": "Its data set has not been downloaded and read."}
        lacking = data.unavailable or cell.unavailable
        if lacking and (record or {}).get("status") not in ("done", "unsupported"):
            record = {"status": "unavailable", "reason": lacking}
        record = record or {"status": "pending", "reason": "It has not run yet."}
        source = plan.datasets[cell.source].name if cell.definition.has_sources else ""
        states.append(CellState(cell, data.name, source, record["status"], key, record))
    return states


def state_hash(plan: Plan, states: list[CellState]) -> str:
    """Changes whenever the report would."""
    return digest(plan.report, [(state.id, state.record, state.cell.steps_capped) for state in states])
