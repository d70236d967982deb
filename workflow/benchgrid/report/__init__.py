"""The results for people and for CI: one self-contained HTML page, and JUnit XML."""

from benchgrid.report.junit import write_junit
from benchgrid.report.page import write_report

__all__ = ["write_junit", "write_report"]
