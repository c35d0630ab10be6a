"""Making chosen cells run again, although nothing that their keys cover has changed."""

from collections.abc import Collection

from timesurl.bench.driver import lock_results
from timesurl.bench.fingerprints import known_fingerprints
from timesurl.bench.plan import Plan
from timesurl.bench.store import Store
from timesurl.errors import InputError, unknown


def forget(plan: Plan, **chosen: Collection[object]) -> int:
    """Set aside the results of the cells that match every choice, and return how many they are.

    The choices are `task`, `dataset`, `method` and `seed`. A checkpoint goes with every cell that used it,
    so that no table mixes scores of the old and the new fit.
    """
    lock_results(plan.results)
    store, fingerprints = Store(plan.results), known_fingerprints(plan)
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
        for value in set(map(str, values)) - known:
            raise InputError(f"the suite {plan.name} has an {unknown(what, value, known)}")
    read = [(cell, one) for cell, one in zip(plan.cells, names, strict=True) if cell.data in fingerprints]
    read = [(cell, one) for cell, one in read if cell.source in fingerprints]
    cells = [cell for cell, one in read if all(one[what] in values for what, values in chosen.items())]
    cells += [one for cell in cells for part in cell.candidates for one in (part, part.on_validation())]
    checkpoints = {key for cell in cells for key in plan.checkpoint_keys(cell, fingerprints)}
    records = {key for cell in cells for key in plan.record_keys(cell, fingerprints)}
    records |= {key for key, record in store.records.items() if record.get("pretraining") in checkpoints}
    for key in checkpoints:
        store.set_aside(store.pretrainings, key)
    return sum(store.set_aside(store.records, key) for key in records)
