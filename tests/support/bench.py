"""A project in the working directory that is measured without Snakemake, with a place outside it."""

import shutil
import subprocess
import textwrap
import time
from pathlib import Path

import pytest

import needs
from benchgrid.base import folders
from benchgrid.plan.project import load_project
from benchgrid.plan.survey import due_cells
from support.inprocess import invoke
from support.project import RATE


class Bench:
    """In its texts, OUT stands for the folder outside. OUT/bin is on PATH, and $TRACE is a file."""

    def __init__(self, top):
        self.out, self._trace = top / "out", top / "trace"

    def write(self, name, text):
        """Scripts can be executed."""
        path = Path(self._filled(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self._filled(text))
        path.chmod(0o755 if text.startswith("#!") else 0o644)
        return path

    def _filled(self, text):
        return textwrap.dedent(str(text)).replace("RATE", RATE).replace("OUT/", f"{self.out}/")

    def configure(self, text):
        self.write(folders.CONFIG, text)

    def kernel(self, text, repeats=1):
        self.configure(f"repeats: {repeats}\nkernels: {{k: {{metrics: RATE, {text}}}}}")

    def compile(self, name, source, *options):
        (target := Path(self._filled(name))).parent.mkdir(parents=True, exist_ok=True)
        command = [needs.program("cc"), "-xc", "-", "-o", target, *map(self._filled, options)]
        subprocess.run(command, input=source, text=True, check=True)

    def project(self):
        return load_project(folders.read_config(folders.CONFIG), folders.CONFIG)

    def due(self):
        """The reasons, by kernel."""
        project = self.project()
        driven = frozenset(task.cell[:2] for task in project.tasks)
        found = due_cells(project, project.read_index(), time.time(), driven)
        return {cell.kernel: why.reason for cell, why in found.due.items()}

    def rates(self, scheduler="local"):
        """Measures what is due. The rates in GB/s, all of which must be ok."""
        self.rows = invoke(scheduler)
        assert {row["status"] for row in self.rows} == {"ok"}, [row["detail"] for row in self.rows]
        return [float(row["value"]) / 1e9 for row in self.rows if row["metric"] == "rate"]

    def take_trace(self):
        lines = self._trace.read_text().splitlines() if self._trace.exists() else []
        self._trace.unlink(missing_ok=True)
        return lines


@pytest.fixture
def bench(tmp_path, monkeypatch):
    needs.view()
    made = Bench(tmp_path)
    for folder in (tmp_path / "project", made.out / "bin"):
        folder.mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", f"{made.out}/bin:/usr/bin:/bin")
    monkeypatch.setenv("TRACE", str(tmp_path / "trace"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    yield made
    shutil.rmtree(tmp_path / "project")  # some hold large files
