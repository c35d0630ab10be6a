"""The plan that the commands on an earlier run work with."""

from pathlib import Path

from timesurl.bench.plan import Plan
from timesurl.bench.settings import Settings, check_owner


def read_plan(suite: str, results: Path) -> Plan:
    settings = Settings(suite=suite, results=str(results))
    check_owner(settings)
    return Plan.read(settings.plan_file)
