"""Making chosen cells run again, although nothing that their keys cover has changed."""

from collections.abc import Collection

from timesurl.bench.cells import Plan, digest
from timesurl.bench.keys.fingerprints import known_fingerprints
from timesurl.bench.run.lock import lock_results
from timesurl.bench.store import Store
from timesurl.errors import InputError, unknown


def forget(plan: Plan, **chosen: Collection[object]) -> int:
    """Set aside the results of the cells that match every choice, and return how many they are.

    The choices are `task`, `dataset`, `method` and `seed`. A checkpoint goes with every cell that used it,
    so that no table mixes scores of the old and the new fit.
    """
    lock_results(plan.results)
    store = Store(plan.results)
    # A set that has not been read yet would find another run's results as soon as it is.
    theirs = {record.get("dataset"): record["data_fingerprint"] for record in plan.reused.values()}
    fingerprints = {key: theirs[data.name] for key, data in plan.datasets.items() if data.name in theirs}
    fingerprints |= known_fingerprints(plan)
    names = [
        {
            "task": cell.task,
            "dataset": plan.datasets[cell.data].name,
            "method": cell.method,
            "seed": cell.seed,
        }
        for cell in plan.cells
    ]
    for what, values in chosen.items():
        known = {str(one[what]) for one in names}
        if strangers := sorted(set(map(str, values)) - known):
            raise InputError(f"the suite {plan.name} has an {unknown(what, strangers[0], known)}")
    read = [(cell, one) for cell, one in zip(plan.cells, names, strict=True) if cell.data in fingerprints]
    read = [(cell, one) for cell, one in read if cell.source in fingerprints]
    cells = [cell for cell, one in read if all(one[what] in values for what, values in chosen.items())]
    cells += [one for cell in cells for part in cell.candidates for one in (part, part.on_validation())]
    checkpoints = {key for cell in cells for key in plan.checkpoint_keys(cell, fingerprints)}
    records = {key for cell in cells for key in plan.record_keys(cell, fingerprints)}
    records |= {key for key, record in store.records.items() if record.get("pretraining") in checkpoints}
    for cell, _ in read:  # a reused record does not name its checkpoint
        fitted = {key for one in cell.candidates or [cell] for key in plan.checkpoint_keys(one, fingerprints)}
        if fitted & checkpoints:
            records |= set(plan.record_keys(cell, fingerprints)) & plan.reused.keys()
    for key in checkpoints:
        store.set_aside(store.pretrainings, key)
    return sum(store.set_aside(store.records, key) | _decline(plan, store, key) for key in records)


def _decline(plan: Plan, store: Store, key: str) -> bool:
    """Let another run's result count no longer. Return whether there was one."""
    if key not in plan.reused or store.declined.get(key):
        return False
    store.forgotten.put(digest(key, plan.reused[key]), plan.reused[key])
    store.declined.put(key, {"origin": plan.reused[key].get("origin", "")})
    return True
