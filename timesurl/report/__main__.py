"""`python -m timesurl.report RESULTS.jsonl` rebuilds the tables, figures and page beside that file."""

import sys
from pathlib import Path

from timesurl.errors import explained
from timesurl.report.build import build
from timesurl.results import SuiteResults

with explained():
    build(SuiteResults.read(Path(sys.argv[1])), Path(sys.argv[1]).parent)
