"""Answers drawn from the results: did it get slower, is a lower precision worth it, how far is the limit."""

from benchgrid.changes.findings import Findings, judge
from benchgrid.changes.write import write_changes

__all__ = ["Findings", "judge", "write_changes"]
