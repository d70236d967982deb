"""The pass that samples a cell's functions, on every rank."""

import json
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from benchgrid.measure.commands import Shell
from benchgrid.measure.counting import sampler
from benchgrid.measure.counting.counters import NotCounted, refusal
from benchgrid.measure.counting.functions import as_facts
from benchgrid.measure.job import Job
from benchgrid.measure.own_programs import command_for
from benchgrid.measure.placing.binding import STARTS_STEPS
from benchgrid.measure.process import Ended
from benchgrid.model.hotspots import Profile

_SAMPLES = 200_000  # on one node; more tell nothing new, and fill the disk
_FASTEST, _USUAL = 3999, 499  # samples a second; odd, so as not to keep step with the program's timers
_TO_REPORT = 120.0


def sample(job: Job, shell: Shell, folder: Path, seconds: float) -> tuple[Ended, bytes]:
    """One untimed run, and its facts. `seconds` is how long a repeat takes, if known. Raises NotCounted."""
    task = shell.task
    if STARTS_STEPS.search(task.run):
        raise NotCounted(
            "the scheduler starts the ranks, out of perf's sight; move that command to `launcher`"
        )
    if reason := refusal("cpu-clock"):
        raise NotCounted(reason)
    results = job.scratch / "samples"
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir()
    busy = seconds * max(len(shell.placement.cpus), 1)
    frequency = min(_FASTEST, int(_SAMPLES / busy) | 1) if busy else _USUAL
    wrapper = (*command_for(sampler.__name__), str(results), str(frequency))
    wrapped = replace(
        shell,
        # In a subshell, neither the script's `exec` nor its own trap takes the place of the sampler's trap.
        task=task if task.builtin else replace(task, run=f"(\n{task.run}\n)"),
        sampler=wrapper,
        prelude=sampler.PRELUDE,
    )
    with job.node_to_itself():
        ended, failure = job.run(wrapped.repeat(folder, gated=False, env={}), task.timeout + _TO_REPORT)
    if failure:
        raise NotCounted(f"the program {failure}")
    return ended, as_facts(_of_all_ranks(results))


def _of_all_ranks(results: Path) -> Profile:
    times: dict[str, float] = defaultdict(float)
    for path in results.glob(f"*/{sampler.RESULT}"):
        result = json.loads(path.read_text())
        if "trouble" in result:
            raise NotCounted(result["trouble"])
        for name, time in result["times"].items():
            times[name] += time
    if not times:
        raise NotCounted("the program used too little CPU time to be sampled")
    return times
