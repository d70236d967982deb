"""The shell text around the program in each rank, whatever started the rank.

Before the program, the rank is placed and reports. After it, the rank looks for work that was left in the
background, which srun would end unseen and which on other nodes is out of our sight. It notes how long
both took. All but the placing is for any POSIX shell.
"""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from benchgrid.measure.placing.binding import MPIRUN
from benchgrid.measure.placing.delays import SETUP
from benchgrid.measure.placing.observe import NOW, READ_HOST, note, report_line
from benchgrid.measure.placing.rank_view import BEGAN
from benchgrid.measure.software.rank_watcher import NO_WATCHER, Watcher
from benchgrid.model.task import Task

# A rank knows its own processes by their limit on file locks. Linux has long ceased to enforce it, and unlike
# a variable, a descriptor or a process group, every descendant keeps it. dash calls it -w.
_OF_SETUP, _OF_PROGRAM = "$((1000000 + 2 * $$))", "$((1000001 + 2 * $$))"
_TAG = "{{ ulimit -S -x {tag} || ulimit -S -w {tag} || :; }} 2>/dev/null"
# The fields after the name in /proc/PID/stat are the state, the parent, the group and the session.
# In the /proc of another namespace, the numbers are not those that `kill` takes.
_LOOK = f"""\
_bg_shares() {{ [ $1 -ef /proc/$$/fd/$2 ] && ! [ $1 -ef /dev/null ]; }}
_bg_holds_output() {{ _bg_shares /proc/$1/fd/1 1 || _bg_shares /proc/$1/fd/2 9; }}
_bg_see() {{
  _bg_tag=; [ $1 != $$ ] && [ -e /proc/$1 ] || return
  while read -r _ _ _bg_key _bg_tag _ && [ "$_bg_key" != locks ]; do :; done </proc/$1/limits
  if [ "$_bg_tag" = {_OF_SETUP} ] && _bg_holds_output $1; then _bg_doomed="$_bg_doomed $1"; fi
  [ "$_bg_tag" = {_OF_PROGRAM} ] || return
  read -r _bg_name </proc/$1/comm && read -r _bg_stat </proc/$1/stat || return
  read -r _bg_own </proc/$$/stat
  set -- $1 ${{_bg_own##*) }}; _bg_session=$5; set -- $1 ${{_bg_stat##*) }}
  if [ $2 = Z ]; then return; fi
  if [ $5 != $_bg_session ] && ! _bg_holds_output $1; then _bg_daemons="$_bg_daemons|$_bg_name"
  else _bg_left="$_bg_left|$_bg_name" _bg_doomed="$_bg_doomed $1"; fi
}}
_bg_look() {{
  _bg_left= _bg_daemons= _bg_doomed= _bg_last=0; read -r _ _ _ _ _bg_last </proc/loadavg
  [ /proc/self -ef /proc/$$ ] || return
  if [ $_bg_last -gt $$ ] && [ $_bg_last -lt $(($$ + 1000)) ]; then
    while [ $_bg_last -gt $$ ]; do _bg_see $_bg_last; _bg_last=$((_bg_last - 1)); done
  else
    for _bg_path in /proc/[0-9]*; do [ -O $_bg_path ] && _bg_see ${{_bg_path#/proc/}}; done
  fi
}}
set +fu; unset IFS
for _bg_pause in 0.001 0.002 0.005 0.01 0.02 0.05 0.1 0.1 0; do
  _bg_look 9>&2 2>/dev/null; [ "$_bg_left" ] || break
  sleep $_bg_pause 2>/dev/null; _bg_done={NOW}
done
[ -z "$_bg_doomed" ] || kill -9 $_bg_doomed 2>/dev/null"""
# When a signal ends a subshell, bash quotes all of its text, unless it traps that signal itself.
QUIET_END = "trap : SEGV ABRT BUS FPE ILL KILL"
# Launchers pass these on to all of a rank's processes, and only the program is to act on them.
_FOR_PROGRAM = "trap : USR1 USR2"
_BEGIN = f"_bg_began=${{{BEGAN}-{NOW}}}; unset {BEGAN}"


def escorted(
    program: str,
    folder: Path,
    placing: Sequence[str] = (),
    *,
    setup: str = "",
    stays_if: str = "true",
    watcher: Watcher = NO_WATCHER,
) -> str:
    """A rank's whole script. Its shell stays beside the program, unless the test `stays_if` fails.

    A helper that ends soon after the program is waited for, and that time counts as the program's.
    """
    lines, before = [_BEGIN], ""
    if setup:
        lines = [f"{_TAG.format(tag=_OF_SETUP)}; _bg_setup={NOW}", setup, _BEGIN]
        before = f"{SETUP} $_bg_setup $_bg_began|"
    staying = [
        f"{QUIET_END}; {_FOR_PROGRAM}; set +e; {watcher.start}_bg_ready={NOW}; "
        f"(set -e; {_TAG.format(tag=_OF_PROGRAM)}; {program}",
        f'); _bg_status=$? _bg_done={NOW}; [ "$_bg_status" = 0 ] || {{ {watcher.end}exit "$_bg_status"; }}',
        _LOOK,
        watcher.end,
        f'[ -z "$_bg_left" ] || {note(folder, "left", "$_bg_left")}',
        f'[ -z "$_bg_daemons" ] || {note(folder, "daemon", "$_bg_daemons")}',
        note(folder, "took", f"{before}start $_bg_began $_bg_ready|end $_bg_done {NOW}"),
        "exit 0\n",
    ]
    # That goes into a file, since some launchers print their command. Others hide the folder.
    (folder / "run").write_bytes(os.fsencode("\n".join(staying)))
    path = shlex.quote(str(folder / "run"))
    stay = f"if {stays_if} && [ -r {path} ]; then . {path}; fi"
    took = note(folder, "took", f"{before}start $_bg_began {NOW}")
    return "\n".join([*lines, "; ".join([*placing, report_line(folder), stay, took]), program])


def staying_test(task: Task) -> str:
    """A lone rank becomes the program, unless mpirun or srun started it.

    Its launcher may then be a profiler or a debugger, which follows only its own child.
    """
    if task.needs.ranks > 1 or MPIRUN.search(task.launcher):
        return "true"
    return f'[ "${{SLURM_STEP_ID-}}" != {shlex.quote(os.environ.get("SLURM_STEP_ID", ""))} ]'


def placed_outside(folder: Path, placing: Sequence[str]) -> str:
    """The script that places a rank before it enters its container, whose command is the arguments."""
    took = note(folder, "took", f"outside $_bg_began {NOW}")
    return "\n".join([_BEGIN, "; ".join([*placing, READ_HOST, took, 'exec "$@"'])])
