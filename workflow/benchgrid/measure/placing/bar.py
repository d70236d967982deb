"""Keeping srun from starting tasks outside of a view of the project.

Slurm's daemon starts them, so they inherit no view. A task whose prolog fails is cancelled, and that holds
however srun was called. A stand-in lifts the bar for the ranks that will enter the view by themselves.
"""

import shlex
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.read_only import OPT_OUT

_OWN_PROLOG = "BENCHGRID_TASK_PROLOG"
LIFT = (
    f'if [ "${{{_OWN_PROLOG}-}}" ]; then SLURM_TASK_PROLOG=${_OWN_PROLOG}; '
    f'elif [ "${{{_OWN_PROLOG}+set}}" ]; then unset SLURM_TASK_PROLOG; fi; unset {_OWN_PROLOG}'
)
REASON = (
    "had srun start tasks that could change the project, which was stopped; make its launcher the kernel's "
    f"`launcher`, or name the project's files by relative paths and {OPT_OUT}"
)


class Bar(NamedTuple):
    prolog: Path  # in a folder that all nodes of the job see

    def raised(self) -> str:
        """The shell text that raises it for one command."""
        self._mark.unlink(missing_ok=True)
        if not self.prolog.exists():
            self.prolog.write_text('#!/bin/sh\n: >"$0.ran"\nexit 1\n')
            self.prolog.chmod(0o700)
        prolog = shlex.quote(str(self.prolog))
        return f'export {_OWN_PROLOG}="${{SLURM_TASK_PROLOG-}}" SLURM_TASK_PROLOG={prolog}; '

    def was_hit(self) -> bool:
        """A script may ignore the failure, and MPICH may wait for the cancelled tasks for ever."""
        return self._mark.exists()

    @property
    def _mark(self) -> Path:
        return self.prolog.with_suffix(".ran")
