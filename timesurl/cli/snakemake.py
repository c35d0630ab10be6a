"""The command line that starts the workflow."""

import argparse
import json
from collections.abc import Mapping
from pathlib import Path

from timesurl.shipped import WORKFLOW_ROOT


def snakemake_arguments(
    extra: list[str], config: Mapping[str, object], cores: int | None, profile: str | None
) -> list[str]:
    """`extra` holds the user's further arguments. Their configuration keys are added to `config`, and win."""
    # Snakemake keeps only its last --config, however that is spelt, so all are gathered into one.
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--config", "-C", nargs="*", action="extend", default=[])
    given, rest = parser.parse_known_args(extra)
    # Snakemake strips a value's outer quotes and reads the rest as YAML. The tag and the last space keep
    # the quotes inside, so that a name such as 010 or "a #1" stays as it is.
    entries = [
        f"{key}={'!!str' if isinstance(value, str) else '!!seq'} {json.dumps(value, ensure_ascii=False)} "
        for key, value in config.items()
        if value
    ]
    if profile == "slurm" and not Path(profile).exists():
        profile = str(WORKFLOW_ROOT / "workflow" / "profiles" / "slurm")
    # The Snakefile holds a lock that dies with its process. Snakemake's own would outlive a kill.
    options = [f"--snakefile={WORKFLOW_ROOT / 'Snakefile'}", f"--cores={cores or 'all'}", "--nolock"]
    return [
        *rest,
        "--config",
        *entries,
        *given.config,
        *options,
        *([f"--profile={profile}"] if profile else []),
    ]
