"""Which look at a running program counts. The times are given, so that no test depends on the clock."""

import os
import subprocess
import sys

from benchgrid.measure.placing.glances import Glances
from benchgrid.model.cell import Cell
from benchgrid.model.needs import Needs
from benchgrid.model.task import Task

SPIN = "import time\nwhile time.process_time() < 0.1: pass\nprint(flush=True)\ninput()"


def test_a_look_just_after_the_program_has_ended_does_not_clear_it(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    glances = Glances(Task(Cell("m", "k", "", ()), "", {}, "sh job.sh", needs=Needs(threads=2)))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", SPIN], env={"OMP_NUM_THREADS": "8"}, **pipes) as program:
        program.stdout.readline()
        glances.look(0.1)
        program.kill()
        os.waitid(os.P_PID, program.pid, os.WEXITED | os.WNOWAIT)  # it stays in /proc, as an ending one does
        glances.look(0.2)
    assert "OMP_NUM_THREADS=8" in glances.mismatch()
    glances.look(0.4)  # so it was only a first phase
    assert glances.mismatch() == ""
