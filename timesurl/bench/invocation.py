"""How Snakemake was started. A Snakefile is read before Snakemake says so, and the plan depends on it."""

import sys
from contextlib import redirect_stderr
from dataclasses import dataclass, field, replace
from io import StringIO
from typing import Any

from timesurl.bench.settings import Settings
from timesurl.tasks.table import TASKS

# With any of these options Snakemake describes the work, and does none.
_ONLY_LOOKING = (
    *("dryrun", "dag", "rulegraph", "filegraph", "d3dag", "summary", "detailed_summary", "lint", "unlock"),
    *("list_rules", "list_target_rules", "list_changes", "list_untracked", "print_compilation"),
)


@dataclass(frozen=True)
class Invocation:
    only_looking: bool = False
    reporting: bool = False  # on an earlier run, with `--report`
    targets: tuple[str, ...] = ()
    on_slurm: bool = False
    config: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)  # the account and partition that a profile sets

    @classmethod
    def current(cls) -> "Invocation":
        return cls.parse(sys.argv[1:]) if "snakemake.cli" in sys.modules else cls()

    @classmethod
    def parse(cls, arguments: list[str]) -> "Invocation":
        from snakemake.cli import parse_args, parse_config

        try:
            with redirect_stderr(StringIO()) as said:  # it names the profiles each time
                _, args = parse_args(arguments)
        except SystemExit:
            raise SystemExit(said.getvalue().splitlines()[-1]) from None
        looking = any(getattr(args, name, False) for name in _ONLY_LOOKING)
        resources = args.default_resources or {}
        job = {
            "wildcards": {},
            "input": [],
            "attempt": 1,
            "threads": 1,
            "rulename": "evaluate",
            "async_run": None,
        }
        defaults = {
            key: str(resources[f"slurm_{key}"].evaluate(**job).value)
            for key in ("account", "partition")
            if f"slurm_{key}" in resources
        }
        reporting, on_slurm = bool(args.report and not args.report_after_run), args.executor == "slurm"
        config = parse_config(args.config)
        return cls(looking or reporting, reporting, tuple(map(str, args.targets)), on_slurm, config, defaults)

    def settings(self, config: dict[str, Any]) -> Settings:
        """A target such as `table5` selects that table."""
        settings = Settings.from_config(self.defaults | config)
        tables = [task.table for task in TASKS.values() if task.table in self.targets]
        return settings if "all" in self.targets else replace(settings, tables=(*settings.tables, *tables))
