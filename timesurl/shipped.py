"""The workflow's files that ship with the package: the Snakefile, the suites and the built-in methods."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the workflow inside the package; a checkout has it beside.
WORKFLOW_ROOT = _PACKAGE if (_PACKAGE / "Snakefile").exists() else _PACKAGE.parent
SUITES = WORKFLOW_ROOT / "workflow" / "suites"
REFERENCE_RESULTS = (
    WORKFLOW_ROOT / ("" if WORKFLOW_ROOT == _PACKAGE else "results") / "reference" / "results.jsonl"
)


@cache
def method_definitions() -> dict[str, dict[str, Any]]:
    """Each built-in method's entry in `workflow/methods.yaml`, as it is written."""
    return yaml.safe_load((WORKFLOW_ROOT / "workflow" / "methods.yaml").read_bytes())
