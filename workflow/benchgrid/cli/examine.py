"""Trying a machine with one short batch, whose cells are checks."""

import json
import os
import shlex
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from benchgrid.base import folders
from benchgrid.base.folders import BatchFolder
from benchgrid.kernels.catalog import BACKEND_PACKAGES
from benchgrid.measure.node import shortfall
from benchgrid.measure.runner import stored
from benchgrid.model.batch import Batch
from benchgrid.model.cell import Cell
from benchgrid.model.metric import Reader
from benchgrid.model.needs import Needs
from benchgrid.model.node import Node
from benchgrid.model.task import Task
from benchgrid.plan.batches import batch_name, plain_batches
from benchgrid.plan.due import Due
from benchgrid.plan.project import Project
from benchgrid.store.runs import read_output, read_run
from benchgrid.submit.follow import Follower
from benchgrid.submit.lifecycle import prepare, see_through
from benchgrid.submit.patience import Patience

_PACKAGES = "import sys\nfor name in sys.argv[1:]: print(name, __import__(name).__version__)"
_NODE = """\
import json, sys
sys.path.insert(0, sys.argv[1])
from benchgrid.measure import node
print(json.dumps(node.own_share() if sys.argv[2] == "local" else node.whole_node()))"""
_VIEW = """\
import sys
sys.path.insert(0, sys.argv[1])
from benchgrid.measure.read_only import NO_MEANS, means_for
print(means_for(sys.argv[2]) or sys.exit(NO_MEANS))"""
_APPTAINER = """\
apptainer=$(command -v apptainer || command -v singularity || echo apptainer)
"$apptainer" --version; mkdir -p empty/usr empty/etc empty/tmp
for name in bin lib lib64; do
    if [ -L /$name ]; then cp -P /$name empty/; elif [ -d /$name ]; then set -- "$@" -B /$name; fi
done
"$apptainer" --silent exec -B /usr "$@" empty /bin/true"""
_PERF = """\
perf stat -x';' -e task-clock,cycles -o counts true
if grep -q '^[0-9].*cycles' counts; then echo hardware events; else echo software events only; fi"""


class Check(NamedTuple):
    name: str
    script: str
    needed: bool  # by the config as it is
    mend: str
    python: bool = False  # the script is arguments for the node's Python


class Finding(NamedTuple):
    name: str
    verdict: str  # ok, missing, or "not needed" for what is missing and no cell uses
    words: str


def _checks(project: Project, machine: str, folder: BatchFolder) -> list[Check]:
    tasks = [task for task in project.tasks if task.cell.machine == machine]
    settings = project.sites[machine].settings
    gpus = max((task.needs.gpus for task in tasks), default=settings.gpus)
    backends = {
        dict(task.cell.params).get("backend", "cpu") for task in tasks if task.builtin and not task.container
    }
    packages = sorted({package for backend in backends or ["cpu"] for package in BACKEND_PACKAGES[backend]})
    store = shlex.quote(str(project.store.absolute()))
    return [
        Check(
            "shared folder",
            f"cd {store}; test -w .; pwd",
            True,
            "put the project and its store on a file system that the nodes share",
        ),
        Check(
            "Python",
            "--version",
            True,
            "put Python 3.11 or newer on PATH in the machine's setup",
            python=True,
        ),
        Check(
            "node",
            shlex.join(["-I", "-c", _NODE, str(folder.archive.absolute()), settings.scheduler]),
            False,
            "state the machine's node: by hand",
            python=True,
        ),
        Check(
            "read-only view",
            shlex.join(["-I", "-c", _VIEW, str(folder.archive.absolute()), os.getcwd()]),
            any(task.needs_view and not task.container for task in tasks),
            "give the machine read_only_view: if_possible, and name the project's files by relative paths",
            python=True,
        ),
        Check(
            "Python packages",
            shlex.join(["-c", _PACKAGES, *packages]),
            bool(backends),
            "install envs/kernels.txt for the nodes' Python, or use container: envs/kernels.def",
            python=True,
        ),
        Check(
            "Apptainer",
            _APPTAINER,
            any(task.container for task in tasks),
            "load it in the machine's setup, as in module load apptainer; "
            "if it is there but does not start, add export APPTAINER_USERNS=1",
        ),
        Check(
            "perf",
            _PERF,
            any(set(task.counters) - {"energy"} for task in tasks),
            "install perf (Debian: linux-perf), and ask for kernel.perf_event_paranoid of 2 or less",
        ),
        Check(
            "GPUs",
            "nvidia-smi -L || rocm-smi --showproductname || { echo none found >&2; false; }",
            gpus > 0 or "cuda" in backends,
            "give the machine gpus: 1 and a partition or queue that has them",
        ),
    ]


def _batch(project: Project, machine: str, checks: list[Check]) -> Batch:
    settings = project.sites[machine].settings
    gpus = max(
        (task.needs.gpus for task in project.tasks if task.cell.machine == machine), default=settings.gpus
    )
    needs = Needs(
        gpus=0 if settings.scheduler == "local" else gpus,
        memory=settings.memory,
        host=next(iter(settings.hosts), ""),
    )
    tasks = [
        Task(
            Cell(machine, "check", "", (("of", check.name),)),
            check.name,
            {},
            check.script,
            builtin=check.python,
            needs=needs,
            timeout=60,
            in_place=(".",),  # to see the project as the job does
        )
        for check in checks
    ]
    checking = replace(project, readers={"check": Reader()})
    (batch,) = plain_batches(checking, [(task, Due("")) for task in tasks], time.time(), "")
    batch.node = Node()  # a node that is smaller than stated must still be described
    batch.request = batch.request._replace(walltime=min(settings.walltime or 300, 300))
    return batch


def _node_finding(stated: Node, found: Node) -> Finding:
    """Printed, it is the line that the machine's config takes."""
    reason = shortfall(stated, found)
    return Finding("node", "missing" if reason else "ok", reason or str(found))


def examine(project: Project, machine: str, patience: Patience) -> Iterator[Finding]:
    """Nothing of this goes into the project's store."""
    folder = BatchFolder(folders.STATE / "doctor" / batch_name(time.time()))
    checks = _checks(project, machine, folder)
    batch = _batch(project, machine, checks)
    batch.store = str(folder.path.absolute() / "store")
    project.store.mkdir(parents=True, exist_ok=True)
    prepare(batch, folder)
    if reason := see_through(folder, patience):
        if batch.scheduler != "local" and time.time() > patience.until:
            Follower(batch, folder, patience).cancel()
        yield Finding(
            "scheduler",
            "missing",
            f"{reason}. Check the machine's keys in the config; a busy queue needs a longer --wait",
        )
        return
    store, attempts = Path(batch.store), stored(batch)[1]
    for number, check in enumerate(checks):
        name = f"{batch.machine}/{batch.name}/check-{number}-{max(attempts[number])}"
        record = read_run(store, name)
        if number == 0:
            yield Finding(
                "scheduler",
                "ok",
                "ran on {host} ({arch}, {cpus_offered} CPUs)".format_map(record.node),
            )
        if record.status == "done":
            printed = read_output(store, name, record.steps[-1])["stdout"]
            text = printed.decode(errors="replace")
            if check.name == "node":
                yield _node_finding(project.sites[machine].node, Node(*json.loads(text.splitlines()[-1])))
            else:
                yield Finding(check.name, "ok", " ".join(text.split()))
        else:
            words = record.detail.partition(": ")[2] or record.detail
            mend = "correct the machine's setup" if record.detail.startswith("the setup") else check.mend
            yield Finding(check.name, "missing" if check.needed else "not needed", f"{words}. Mend: {mend}")
    shutil.rmtree(folder.path, ignore_errors=True)
