"""A project's results as they stand, for commands that measure nothing."""

import time
from collections.abc import Sequence
from pathlib import Path

from benchgrid.base import folders
from benchgrid.model.result import Results
from benchgrid.plan.project import Project, load_project
from benchgrid.plan.survey import Situation, due_cells
from benchgrid.results.assemble import assemble
from benchgrid.store.index import Index


def open_project(configfiles: Sequence[Path] | None = None) -> Project:
    """Of several config files the later wins."""
    return load_project(folders.read_configs(configfiles))


def results_of(project: Project, index: Index) -> Results:
    return assemble(project, index, Situation(due_cells(project, index, time.time()).unsettled()))
