"""The ranks that `run` starts itself. Each is started through one script, which escorts its program.

The user can put that script before any program. Open MPI has a setting that does so, and for srun and
MPICH's Hydra a stand-in does.
"""

import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from benchgrid.measure.placing import observe, rank_view, ranks, stand_ins
from benchgrid.measure.placing.binding import AS_RANK
from benchgrid.measure.placing.escort import escorted
from benchgrid.measure.placing.launches import INSIDE, widest
from benchgrid.measure.placing.placement import Placement
from benchgrid.measure.read_only import ReadOnly
from benchgrid.measure.software.rank_watcher import Watcher
from benchgrid.measure.software.traces import LEAVE_HOOKED
from benchgrid.measure.strict import BASH
from benchgrid.model.task import Task

_FOLDER = "launched"
_HAS_AGENT = "has-agent"  # a file beside the ranks' reports
_AGENTS = ("OMPI_MCA_orte_fork_agent", "PRTE_MCA_odls_base_exec_agent")  # of Open MPI 4 and 5
_NAMES_AN_AGENT = re.compile(r"(fork|exec)_agent\b")
# Open MPI splits the agent's path at spaces, and hands it to the shell of an ssh.
# With any other path, the script is called by a name on PATH.
_PLAIN_PATH = re.compile(r"[\w/.+@-]+")
_BY_USER, BY_AGENT = "user-", "mpirun"  # how the names of their launches start
# Launchers also find a program in the working directory, and mpirun in its --path.
_START = f"""\
if [ "${{1-}}" = --launch ]; then
    export BENCHGRID_LAUNCH="$2-${{PMIX_NAMESPACE-}}${{BENCHGRID_LAUNCH:+{INSIDE}$BENCHGRID_LAUNCH}}"
    _bg_launch=; shift 2
else _bg_launch={_BY_USER}; fi
_bg_launch=$_bg_launch${{BENCHGRID_LAUNCH-}}
{LEAVE_HOOKED}
if [ "${{OMPI_exec_path-}}" ]; then PATH=$OMPI_exec_path:$PATH; fi
command -v "$1" >/dev/null || PATH=$PATH:."""


def install(
    task: Task,
    placement: Placement,
    variables: Mapping[str, str],
    scratch: Path,
    view: ReadOnly | None,
    watcher: Watcher,
) -> str:
    """The untimed shell text that sets the hooks for one repeat. `variables` are to reach the ranks."""
    folder = observe.fresh_folder(scratch / _FOLDER)
    if task.container:  # the launcher is then the image's, which may have no bash
        shell, text = "/bin/sh", escorted('exec "$@"', folder)
    else:
        program = " ".join(["exec", *map(shlex.quote, placement.prefix), '"$@"'])
        placing = ranks.commands(task, placement, variables, folder)
        shell, text = f"{BASH} -p", escorted(watcher.tracing + program, folder, placing, watcher=watcher)
    path = folder / "rank"
    entering = rank_view.entering(view, folder, f'{shell} "$0" "$@"')
    path.write_bytes(os.fsencode(f"#!{shell}\n{entering}{_START}\n{text}\n"))
    path.chmod(0o700)
    can_run = os.access(path, os.X_OK)  # some file systems run no programs
    command = str(path) if can_run else f"{shell} {path}"
    is_plain = _PLAIN_PATH.fullmatch(str(path))
    if can_run and not is_plain:
        command = stand_ins.ESCORT
    lines = [f"export {AS_RANK}={shlex.quote(command)}"]
    if is_plain or can_run:  # an agent of the user's own follows ours
        lines += [f'export {name}="${AS_RANK} --launch {BY_AGENT}${{{name}:+ ${name}}}"' for name in _AGENTS]
        if not _NAMES_AN_AGENT.search(task.run):
            (folder / _HAS_AGENT).touch()
    if can_run:
        lines.append(stand_ins.install(path, shell, lifts_the_bar=bool(view)))
        if not is_plain:
            lines.append(stand_ins.by_name(path))
    return "\n".join(lines)


def reports(task: Task, scratch: Path, own_host: str) -> observe.Reports:
    """With the most ranks that ran at once. If the user has pointed out ranks, only those count."""
    found = observe.take_reports(scratch / _FOLDER, {"stdout": b"", "stderr": b""}, own_host)
    pointed_out = [rank for rank in found.ranks if rank.launch.startswith(_BY_USER)]
    return found._replace(
        ranks=widest(task, pointed_out or found.ranks, found.delays),
        pointed_out=bool(pointed_out),
        has_agent=any((scratch / _FOLDER).glob(f"*/{_HAS_AGENT}")),
    )
