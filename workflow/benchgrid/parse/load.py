"""A project's results as they stand, for commands that measure nothing."""

import time
from pathlib import Path

from benchgrid import folders
from benchgrid.parse.assemble import Situation, assemble
from benchgrid.parse.model import Results
from benchgrid.plan.project import due_cells, load_project


def load_results(configfile: Path | None = None) -> Results:
    path = configfile or folders.CONFIG
    project = load_project(folders.read_config(path), path)
    index = project.read_index()
    return assemble(project, index, Situation(due_cells(project, index, time.time()).unsettled()))
