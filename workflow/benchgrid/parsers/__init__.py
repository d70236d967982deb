"""Read the logs of standard programs. Each format is one file in `formats/`."""

from benchgrid.parsers.fact import Fact
from benchgrid.parsers.perf.review import review_counters
from benchgrid.parsers.registry import FORMATS
from benchgrid.parsers.scan import parse_file, parse_text

__all__ = ["FORMATS", "Fact", "parse_file", "parse_text", "review_counters"]
