"""The plan that the commands on an earlier run work with.

The run's own plan names the code, parameters and data as they were. These may have been edited since, so the
suite is planned again, and a score counts only if a run that started now would find it. Nothing that a live
run reads is changed, and its lock is not taken.
"""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from timesurl.bench.cells import Plan, digest
from timesurl.bench.suite.settings import Settings, check_owner, suite_file
from timesurl.errors import InputError


def read_plan(suite: str, results: Path) -> Plan:
    # Imported here, since every command of the command line imports this module.
    from timesurl.bench.keys.fingerprints import known_fingerprints, last_fingerprints

    settings = Settings(suite=suite, results=str(results))
    check_owner(settings)
    last = Plan.read(settings.plan_file)
    try:
        plan = _planned_again(last, settings)
    except InputError as error:
        code = _code_now(last)
        plan = replace(
            last,
            code=code,
            former_code={
                piece: one for piece, one in last.former_code.items() if code[piece] == last.code[piece]
            },
            fingerprints=last_fingerprints(last),
            notes=[f"This is the suite as it was last run, since it no longer plans: {error}"],
        )
    if changes := _changes(last, known_fingerprints(last), plan):
        note = f"Changed since the last run: {'; '.join(changes)}. Scores that this outdates are left out."
        plan = replace(plan, notes=[note, *plan.notes])
    return plan


def _planned_again(last: Plan, settings: Settings) -> Plan:
    from timesurl.bench.keys.fingerprints import last_fingerprints
    from timesurl.bench.plan.planner import make_plan
    from timesurl.bench.plan.states import cell_states

    fingerprints: dict[str, str] = {}

    def unfinished(plan: Plan, selected: list[int]) -> list[int]:
        fingerprints.update(last_fingerprints(plan))
        return [index for index, state in enumerate(cell_states(plan, fingerprints)) if not state.finished]

    settings = replace(settings, suite=_suite(last, settings), data=_data_folder(last), device=last.device)
    plan = make_plan(settings, unfinished=unfinished)
    return replace(plan, fingerprints=fingerprints, limits=last.limits, slurm=last.slurm)


def _suite(last: Plan, settings: Settings) -> str:
    """A suite may be asked for by its name alone. Its plan then says where its file is."""
    with suppress(InputError):
        suite_file(settings.suite)
        return settings.suite
    file = last.folder.resolve() / last.suite
    return str(file.resolve()) if file.is_file() else settings.suite


def _data_folder(last: Plan) -> str:
    """An earlier release's plan has it only in its built-in data sets."""
    folders = [data.spec["folder"] for data in last.datasets.values() if data.group != "own"]
    return str(last.project / (last.data or next(iter(folders), "data")))


def _code_now(last: Plan) -> dict[str, str]:
    """Code that cannot be found from here is taken to be as it was. Code that does not parse has changed."""
    from timesurl.bench.keys.revisions import revision
    from timesurl.bench.keys.source import spec
    from timesurl.methods.registry import search_working_folder

    search_working_folder()
    code = dict(last.code)
    for piece in (piece for piece in code if spec(piece.partition(".")[0])):
        try:
            code[piece] = revision(piece)
        except InputError:
            code[piece] = "unreadable"
    return code


def _changes(last: Plan, fingerprints: dict[str, str], plan: Plan) -> list[str]:
    edited = [piece for piece, now in plan.code.items() if last.code.get(piece, now) != now]
    changes = [f"the code of {path}" for path in dict.fromkeys(piece.partition(":")[0] for piece in edited)]
    before = {(data.name, data.kind): fingerprints.get(key) for key, data in last.datasets.items()}
    for key, data in plan.datasets.items():
        if before.get((data.name, data.kind)) not in (None, (plan.fingerprints or {}).get(key)):
            changes.append(f"the data of {data.name}")
    then, now = _settings(last), _settings(plan)
    methods = [method for method in now if not now[method] <= then.get(method, now[method])]
    return changes + [f"the settings of {method}" for method in methods]


def _settings(plan: Plan) -> dict[str, set[str]]:
    """By method: all that its cells say of how it is built and scored."""
    found: dict[str, set[str]] = {}
    for cell in (one for whole in plan.cells for one in whole.candidates or [whole]):
        found.setdefault(cell.method, set()).add(
            digest(cell.params, sorted(cell.files.values()), cell.options)
        )
    return found
