"""Scripts on PATH that stand in for srun and for the mpiexec of MPICH and Intel MPI, which is called Hydra.

Neither has a setting that starts each rank through a command. So the stand-in finds the program among the
arguments, and calls the real launcher with that command before it. If it finds none, it changes nothing.
"""

import os
import shlex
from pathlib import Path

from benchgrid.measure.placing import bar
from benchgrid.measure.software.traces import ENTER_HOOKED

# It comes after the software's observation has read PATH, which must find the real launchers.
ONTO_PATH = "PATH=${_bg_stand_ins-}$PATH; "
ESCORT = "benchgrid-as-rank"
_HYDRAS = ("mpiexec.hydra", "mpiexec", "mpirun", "mpiexec.mpich", "mpirun.mpich")
_SRUN_FLAGS = (
    "compress contiguous disable-status exact exclusive external-launcher hold immediate kill-on-bad-exit "
    "label nice no-allocate no-kill oom-kill-step overcommit overlap oversubscribe preserve-env propagate "
    "pty quiet quit-on-interrupt resv-ports send-libs spread-job unbuffered use-min-nodes verbose "
    "wait-for-children x11"
)
_HYDRA_FLAGS = (
    "aps check_mpi dac disable-auto-cleanup disable-hostname-propagation disable-x enable-auto-cleanup "
    "enable-hostname-propagation enable-x envall envnone genvall genvnone ilp64 l nolocal ordered-output "
    "pmi-port prepend-rank print-all-exitcodes print-rank-map profile rr silent-abort skip-launch-node trace "
    "tune v verbose"
)
# Cases for an option. Each says how many of the next words are its values, or leaves the command alone.
# An option that is not listed has a value, unless another option follows it.
_SRUN_OPTIONS = f"""
        --bcast* | --container*) return ;;
        --multi-prog) _bg_table=1 ;;
        -D* | --chdir*) _bg_elsewhere=1; case $_bg_word in -D | --chdir) _bg_values=1 ;; esac ;;
        -- | --*=* | {" | ".join(f"--{flag}" for flag in _SRUN_FLAGS.split())}) ;;
        --* | -[ABbCcdeFGiJLMmNnopqrSTtWwx] | -[EHlOQsuvXZ][cNn])
            case ${{1-}} in -*) ;; *) _bg_values=1 ;; esac ;;
        -*) ;;"""
_HYDRA_OPTIONS = f"""
        -configfile* | --configfile*) return ;;
        -wdir | --wdir | -gwdir | -path | -gpath) _bg_elsewhere=1 _bg_values=1 ;;
        -*=* | {" | ".join(f"-{flag} | --{flag}" for flag in _HYDRA_FLAGS.split())}) ;;
        -env | -genv | --env | --genv) case ${{1-}} in *=*) _bg_values=1 ;; *) _bg_values=2 ;; esac ;;
        -*) case ${{1-}} in -*) ;; *) _bg_values=1 ;; esac ;;"""
# What an mpirun has srun start are its daemons, and no ranks. Only for Open MPI's is it certain that their
# ranks are escorted. After a colon, another program's options begin.
# Each line in the table of --multi-prog has some ranks and then their program. A backslash continues it.
_STAND_IN = r"""#!{shell}
hooked() {{ {enter_hooked}; }}
unbarred() {{ {lift}; }}
escorted_table() {{
    _bg_line=
    while _bg_before=$_bg_line; IFS= read -r _bg_line || [ "$_bg_line" ]; do
        _bg_blank=${{_bg_line%%[![:space:]]*}}; _bg_text=${{_bg_line#"$_bg_blank"}}
        _bg_ranks=${{_bg_text%%[[:space:]]*}}
        case $_bg_before in *\\) _bg_ranks= ;; esac
        case $_bg_ranks in
        [0-9*]*) printf "%s '%s' --launch %s%s\n" "$_bg_ranks" {escort} $$ "${{_bg_text#"$_bg_ranks"}}" ;;
        *) printf '%s\n' "$_bg_line" ;;
        esac
    done
}}
with_escort() {{
    _bg_values=0 _bg_table= _bg_elsewhere= _bg_in_program=
    for _bg_word do
        shift
        if [ "$_bg_values" -gt 0 ]; then _bg_values=$((_bg_values - 1))
        elif [ "$_bg_word" = : ]; then _bg_in_program=
        elif [ -z "$_bg_in_program" ]; then case $_bg_word in{options}
        orted | */orted | prted | */prted) hooked; unbarred; return ;;
        *pmi_proxy | *hydra_*proxy) hooked; return ;;
        *)
            _bg_in_program=1
            if [ "$_bg_table" ] && [ -f "$_bg_word" ]; then
                escorted_table <"$_bg_word" >{folder}/table-$$; _bg_word={folder}/table-$$ _bg_table=
            elif [ "$_bg_elsewhere" ] || [ -x "$_bg_word" ] || command -v "$_bg_word" >/dev/null; then
                set -- "$@" {escort} --launch $$
            else return; fi ;;
        esac; fi
        set -- "$@" "$_bg_word"
    done
    hooked; unbarred; exec "$_bg_real" "$@"
}}
_bg_rest=$PATH:
while [ "$_bg_rest" ]; do
    _bg_real=${{_bg_rest%%:*}}/${{0##*/}} _bg_rest=${{_bg_rest#*:}}
    if [ -f "$_bg_real" ] && [ -x "$_bg_real" ] && ! [ "$_bg_real" -ef "$0" ]; then
        with_escort "$@"
        exec "$_bg_real" "$@"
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
    if _bg_path=$(command -v $_bg_name) &&
        {{ [ "$_bg_path" -ef "$_bg_hydra" ] || cmp -s "$_bg_path" "$_bg_hydra"; }}
    then
        _bg_stand_ins={folder}/$_bg_name:$_bg_stand_ins
    fi
done; fi"""


def install(escort: Path, shell: str, *, lifts_the_bar: bool = False) -> str:
    """The shell text that chooses, after the set-up, the stand-ins for the launchers that are on PATH.

    The `shell` is bash where there is one, since dash would drop exported functions from the environment.
    """
    folder = escort.parent
    lift = bar.LIFT if lifts_the_bar else ":"
    paths = {"escort": shlex.quote(str(escort)), "folder": shlex.quote(str(folder))}
    for name in ("srun", *_HYDRAS):
        options = _SRUN_OPTIONS if name == "srun" else _HYDRA_OPTIONS
        (folder / name).mkdir()
        path = folder / name / name
        text = _STAND_IN.format(shell=shell, options=options, enter_hooked=ENTER_HOOKED, lift=lift, **paths)
        path.write_bytes(os.fsencode(text))
        path.chmod(0o700)
    return _CHOOSE.format(folder=paths["folder"], names=" ".join(_HYDRAS))


def by_name(escort: Path) -> str:
    """The shell text, to follow that of `install`, after which the name ESCORT calls the `escort`."""
    (folder := escort.parent / "bin").mkdir()
    (folder / ESCORT).symlink_to(escort)
    return f"_bg_stand_ins={shlex.quote(str(folder))}:$_bg_stand_ins"
