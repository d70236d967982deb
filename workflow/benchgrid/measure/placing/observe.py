"""What each rank reports of itself, from inside its launcher and its container.

The report is written by the shell that is about to start the program, with built-in commands alone. So it
works in any image, and starts no process.
"""

import re
import shlex
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.environment import THREAD_COUNTS
from benchgrid.measure.hardware import cpu_list
from benchgrid.measure.leftovers import Leftover
from benchgrid.measure.placing import gpus
from benchgrid.measure.placing.delays import Delay, held_up

PMI, PMIX = ("PMI_FD", "PMI_PORT"), ("PMIX_RANK", "OMPI_COMM_WORLD_SIZE")  # how MPI ranks find each other
VARIABLES = (
    *PMI,
    *PMIX,
    *THREAD_COUNTS,
    *(gpus.CUDA, gpus.ROCR, gpus.HIP),
    *("SLURM_STEP_GPUS", "SLURM_STEP_ID", "SLURMD_NODENAME", "LIKWID_PIN"),
)
NOW = "${EPOCHREALTIME-}"  # only bash 5 has a clock
_MARK = "benchgrid-rank"
_IN_OUTPUT = re.compile(rb"^.*?" + _MARK.encode() + rb"\|(.*?)\r?\n", re.MULTILINE)
READ_HOST = "_bg_host=; read -r _bg_host 2>/dev/null </proc/sys/kernel/hostname || :"
_READ_CPUS = (
    '_bg_cpus=; while IFS="\t" read -r _bg_key _bg_cpus && [ "$_bg_key" != Cpus_allowed_list: ]; do :; '
    "done 2>/dev/null </proc/self/status || :"
)
_VALUES = "|".join(f"${{{name}+{name}=${name}}}" for name in VARIABLES)


class Rank(NamedTuple):
    host: str
    cpus: frozenset[int]  # empty if it has no /proc to ask
    env: Mapping[str, str]  # those of VARIABLES that it has
    launch: str = ""  # the same for ranks that were started together


class Reports(NamedTuple):
    ranks: list[Rank]
    leftovers: list[Leftover]
    delays: Sequence[Delay] = ()
    pointed_out: bool = False  # the user has said which processes are the ranks
    has_agent: bool = False  # any Open MPI has its ranks report

    @property
    def seconds(self) -> float:
        """For how long our own lines held the ranks up."""
        return held_up(self.delays) if self.delays else 0.0


def fresh_folder(parent: Path) -> Path:
    """For one repeat's reports. Its name is new, so no NFS client has an earlier one in its cache."""
    shutil.rmtree(parent, ignore_errors=True)
    parent.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(dir=parent))


def note(folder: Path, kind: str, fields: str, *, vital: bool = False) -> str:
    """The command with which a rank adds a line to its node's file, in one write.

    If its launcher hides the `folder`, a `vital` line goes to stderr.
    """
    line = f"{kind}|$_bg_host|${{_bg_launch-}}|{fields}"
    # The quotes keep a launcher that prints its command from printing the mark.
    otherwise = f'echo "{_MARK}"\\|"{line}" >&2' if vital else ":"
    return f'echo "{line}" 2>/dev/null >>{shlex.quote(str(folder))}/"on-$_bg_host" || {otherwise}'


def report_line(folder: Path) -> str:
    """The line of shell with which a rank says where it is."""
    return "; ".join([READ_HOST, _READ_CPUS, note(folder, "rank", f"$_bg_cpus|{_VALUES}", vital=True)])


def take_reports(parent: Path, output: dict[str, bytes], own_host: str) -> Reports:
    """Those that came with the program's `output` are removed from it."""
    lines = [line for path in parent.glob("*/on-*") for line in path.read_text(errors="replace").splitlines()]
    for stream in ("stdout", "stderr"):
        if _MARK.encode() in output[stream]:
            lines += [line.decode(errors="replace") for line in _IN_OUTPUT.findall(output[stream])]
            output[stream] = _IN_OUTPUT.sub(b"", output[stream])
    ranks, leftovers, delays = [], [], []
    for line in sorted(lines):
        with suppress(ValueError):  # a rank whose line is damaged counts as missing
            kind, host, launch, *fields = line.split("|")
            if kind == "rank":
                ranks.append(_rank(host or own_host, launch, fields))
            elif kind in ("left", "daemon"):
                leftovers += [Leftover(name, detached=kind == "daemon") for name in fields if name]
            elif kind == "took":
                for phase, began, ended in (field.split(" ") for field in fields):
                    delays.append(Delay(host, launch, phase, _seconds(began), _seconds(ended)))
    return Reports(ranks, leftovers, delays)


def _seconds(clock: str) -> float:
    """It has six decimals, after the locale's point or comma."""
    return int(re.sub(r"\D", "", clock)) / 1e6


def _rank(host: str, launch: str, fields: list[str]) -> Rank:
    cpus, *variables = fields
    env = dict(variable.split("=", 1) for variable in variables if variable)
    # LIKWID confines the first thread to one CPU, and gives each later one the next of this list.
    return Rank(host, frozenset(cpu_list(f"{cpus},{env.get('LIKWID_PIN', '')}")), env, launch)
