"""Measure a matrix of machines, kernels and precisions, and keep it current."""

from pathlib import Path

__version__ = "0.1.0"

_PACKAGE = Path(__file__).parent
# A wheel carries the workflow, profiles and config inside the package; a checkout has them around it.
PROJECT_FILES = _PACKAGE / "project" if (_PACKAGE / "project").is_dir() else _PACKAGE.parent.parent
SNAKEFILE = str(PROJECT_FILES / "workflow/Snakefile")
