"""Keeping srun from starting tasks outside of a view of the project.

Slurm's daemon starts them, so they inherit no view. A task whose prolog fails is cancelled, and that holds
however srun was called. A stand-in lifts the bar for the ranks that will enter the view by themselves.
"""

_OWN_PROLOG = "BENCHGRID_TASK_PROLOG"
RAISE = f'export {_OWN_PROLOG}="${{SLURM_TASK_PROLOG-}}" SLURM_TASK_PROLOG=/bin/false; '
LIFT = (
    f'if [ "${{{_OWN_PROLOG}-}}" ]; then SLURM_TASK_PROLOG=${_OWN_PROLOG}; '
    f'elif [ "${{{_OWN_PROLOG}+set}}" ]; then unset SLURM_TASK_PROLOG; fi; unset {_OWN_PROLOG}'
)
