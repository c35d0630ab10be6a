"""How Snakemake was started. A Snakefile is read before Snakemake says so, and the plan depends on it."""

import sys
from argparse import Namespace
from contextlib import chdir, redirect_stderr
from dataclasses import dataclass, field, replace
from io import StringIO
from pathlib import Path
from typing import Any

from timesurl.bench.jobs import least
from timesurl.bench.slurm.overrides import Overrides
from timesurl.bench.suite.settings import Settings
from timesurl.errors import InputError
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
    overrides: Overrides = field(default_factory=Overrides)
    directory: Path = Path()  # the working folder, relative to where Snakemake was started

    @classmethod
    def current(cls, started_in: str) -> "Invocation":
        """Snakemake has already obeyed `--directory`, and the paths of profiles are relative to the start."""
        with chdir(started_in):
            return cls.parse(sys.argv[1:]) if "snakemake.cli" in sys.modules else cls()

    @classmethod
    def parse(cls, arguments: list[str]) -> "Invocation":
        from snakemake.cli import parse_args, parse_config
        from snakemake.settings.types import ConfigSettings
        from snakemake_interface_common.exceptions import WorkflowError

        try:
            with redirect_stderr(StringIO()) as said:  # it names the profiles each time
                _, args = parse_args(arguments)
            config = ConfigSettings(config=parse_config(args.config), configfiles=args.configfile or ())
            overrides = _overrides(args)
        except SystemExit:
            raise SystemExit(said.getvalue().splitlines()[-1]) from None
        except WorkflowError as error:
            raise InputError(str(error)) from None
        reporting = bool(args.report and not args.report_after_run)
        return cls(
            only_looking=reporting or any(getattr(args, name, False) for name in _ONLY_LOOKING),
            reporting=reporting,
            targets=tuple(map(str, args.targets)),
            on_slurm=args.executor == "slurm",
            config=config.overwrite_config,
            overrides=overrides,
            directory=Path(args.directory or ""),
        )

    def settings(self, config: dict[str, Any]) -> Settings:
        """A target such as `table5` selects that table. Default resources stand in for two of the keys."""
        defaults = {key: self.overrides.default(f"slurm_{key}") for key in ("account", "partition")}
        settings = Settings.from_config(defaults | config)
        tables = [task.table for task in TASKS.values() if task.table in self.targets]
        return settings if "all" in self.targets else replace(settings, tables=(*settings.tables, *tables))


def _overrides(args: Namespace) -> Overrides:
    from snakemake_interface_executor_plugins.registry import ExecutorPluginRegistry

    totals = {name: resource.value for name, resource in (args.resources or {}).items()}
    if threads := least(args.cores, args.max_threads):
        totals["_cores"] = threads
    return Overrides(
        defaults=args.default_resources or {},
        by_rule=args.set_resources or {},
        threads=args.set_threads or {},
        totals=totals,
        plugin=ExecutorPluginRegistry().get_plugin(args.executor or "local").get_settings(args),
        attempts=1 + (args.retries or 0),
    )
