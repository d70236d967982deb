"""Scripts on PATH that stand in for srun and for the mpiexec of MPICH and Intel MPI, which is called Hydra.

Neither has a setting that starts each rank through a command. So the stand-in finds the program among the
arguments, and calls the real launcher with that command before it. If it finds none, it changes nothing.
"""

import os
import shlex
from pathlib import Path

# It comes after the software's observation has read PATH, which must find the real launchers.
ONTO_PATH = "PATH=${_bg_stand_ins-}$PATH; "
_HYDRAS = ("mpiexec.hydra", "mpiexec", "mpirun", "mpiexec.mpich", "mpirun.mpich")
_SRUN_FLAGS = (
    "contiguous disable-status exact exclusive external-launcher hold immediate kill-on-bad-exit label nice "
    "no-allocate no-kill overcommit overlap oversubscribe preserve-env propagate pty quiet quit-on-interrupt "
    "spread-job unbuffered use-min-nodes verbose wait-for-children x11"
)
_HYDRA_FLAGS = (
    "aps check_mpi dac disable-auto-cleanup disable-hostname-propagation disable-x enable-auto-cleanup "
    "enable-hostname-propagation enable-x envall envnone genvall genvnone ilp64 l nolocal ordered-output "
    "prepend-rank print-all-exitcodes print-rank-map rr silent-abort trace tune v verbose"
)
# Cases for an option. Each says how many of the next words are its values, or leaves the command alone.
_SRUN_OPTIONS = f"""
        --multi-prog | --bcast* | --container*) leave=1 ;;
        -D* | --chdir*) elsewhere=1; case $word in -D | --chdir) values=1 ;; esac ;;
        -- | --*=* | {" | ".join(f"--{flag}" for flag in _SRUN_FLAGS.split())}) ;;
        --* | -[ABbCcdeFGiJLMmNnopqrSTtWwx] | -[EHlOQsuvXZ][cNn]) values=1 ;;
        -*) ;;"""
_HYDRA_OPTIONS = f"""
        -wdir | --wdir | -gwdir | -path | -gpath) elsewhere=1 values=1 ;;
        -*=* | {" | ".join(f"-{flag} | --{flag}" for flag in _HYDRA_FLAGS.split())}) ;;
        -env | -genv | --env | --genv) case ${{1-}} in *=*) values=1 ;; *) values=2 ;; esac ;;
        -*) values=1 ;;"""
# What an mpirun has srun start are its daemons, and no ranks. After a colon, another program's options begin.
_STAND_IN = """\
#!/bin/sh
with_escort() {{
    values=0 leave= elsewhere= in_program=
    for word do
        shift
        if [ "$values" -gt 0 ]; then values=$((values - 1))
        elif [ "$word" = : ]; then in_program=
        elif [ -z "$in_program" ]; then case $word in{options}
        orted | */orted | prted | */prted | */hydra_*proxy) leave=1 ;;
        *)
            [ "$elsewhere" ] || [ -x "$word" ] || command -v "$word" >/dev/null || leave=1
            in_program=1; set -- "$@" {escort} --launch $$ ;;
        esac; fi
        [ -z "$leave" ] || return
        set -- "$@" "$word"
    done
    exec "$real" "$@"
}}
rest=$PATH:
while [ "$rest" ]; do
    real=${{rest%%:*}}/${{0##*/}} rest=${{rest#*:}}
    if [ -f "$real" ] && [ -x "$real" ] && ! [ "$real" -ef "$0" ]; then
        with_escort "$@"
        exec "$real" "$@"
    fi
done
echo "${{0##*/}}: command not found" >&2; exit 127
"""
# An mpirun may also be Open MPI's, or Intel's script that calls mpiexec.hydra.
# So each stand-in has a folder of its own, and can be left out.
_CHOOSE = """\
_bg_stand_ins=
if [ "${{SLURM_JOB_ID-}}" ] && command -v srun >/dev/null; then _bg_stand_ins={folder}/srun:; fi
if _bg_hydra=$(command -v mpiexec.hydra); then for _bg_name in {names}; do
    if [ "$(command -v $_bg_name)" -ef "$_bg_hydra" ]; then
        _bg_stand_ins={folder}/$_bg_name:$_bg_stand_ins
    fi
done; fi"""


def install(escort: Path) -> str:
    """The shell text that chooses, after the set-up, the stand-ins for the launchers that are on PATH."""
    folder = escort.parent
    for name in ("srun", *_HYDRAS):
        options = _SRUN_OPTIONS if name == "srun" else _HYDRA_OPTIONS
        (folder / name).mkdir()
        path = folder / name / name
        path.write_bytes(os.fsencode(_STAND_IN.format(options=options, escort=shlex.quote(str(escort)))))
        path.chmod(0o700)
    return _CHOOSE.format(folder=shlex.quote(str(folder)), names=" ".join(_HYDRAS))
