"""Slurm. Only squeue is asked, so an accounting database makes no difference."""

import math
import os
import re
from collections.abc import Sequence

from benchgrid.folders import BatchFolder
from benchgrid.schedulers.base import JobState, Unreachable, call, complaint, largest_fitting, start_script
from benchgrid.spec import Request

# Reasons for which a job stays queued however long it waits.
_NEVER = re.compile(
    r"Partition(Config|TimeLimit|NodeLimit)|BadConstraints|Invalid(Account|QOS)|(Account|QOS)NotAllowed"
    r"|DependencyNeverSatisfied|MaxMemPerLimit|(QOS|Assoc)(Min\w+|Max\w*Per(Job|Node)\w*)|.*requeued[ _]held"
)
_NODE_DOWN = re.compile(r"ReqNodeNotAvail, UnavailableNodes:\S|.*DOWN, DRAINED")
_ENDED = (
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
)


def _cluster(request: Request) -> list[str]:
    named = re.search(r"(?:^| )(?:-M ?|--clusters?[= ])(\S+)", " ".join(request.extra))
    return [f"--clusters={named[1]}"] if named else []


class Slurm:
    def options(self, request: Request, folder: BatchFolder) -> list[str]:
        def given(*prefixes: str) -> bool:
            return any(option.startswith(prefixes) for option in request.extra)

        # An exclusive job gets the node's CPUs but not its memory, unless it asks for 0.
        memory = (
            f"{math.ceil(request.memory / 2**20)}M" if request.memory else "0" if request.exclusive else ""
        )
        values = {
            "partition": request.queue,
            "account": request.account,
            "qos": request.qos,
            "constraint": request.constraint,
            "nodelist": request.host,
            "nodes": request.nodes,
            "ntasks": request.ranks,
            "ntasks-per-node": request.ranks // request.nodes if request.nodes > 1 else "",
            "cpus-per-task": largest_fitting(request, self._node_cpus(request)),
            "gres": f"gpu:{request.gpus}" if request.gpus and not given("--gres", "--gpus", "-G") else "",
            "mem": "" if given("--mem=", "--mem-per") or "--mem" in request.extra else memory,
            "time": math.ceil(request.walltime / 60),
        }
        options = [f"--{name}={value}" for name, value in values.items() if value]
        # The job writes its own log: Slurm would read a % in its path, and fail on a folder that is late.
        named = [f"--job-name={folder.job_name}", "--output=/dev/null", "--export=ALL"]
        return [*named, *options, *["--exclusive"] * request.exclusive, *request.extra]

    def _node_cpus(self, request: Request) -> int:
        if max(request.cpus) == request.least_cpus:
            return 0
        chosen = [
            f"--{name}={value}"
            for name, value in (("partition", request.queue), ("nodes", request.host))
            if value
        ]
        listed = call(["sinfo", "--noheader", "--exact", "--format=%P %c", *chosen, *_cluster(request)])
        if listed.returncode:
            raise complaint(listed.stderr)
        nodes = re.findall(r"^(\S+) (\d+)", listed.stdout, re.MULTILINE)
        default = [cpus for partition, cpus in nodes if partition.endswith("*") and not request.queue]
        return max(map(int, default or [cpus for _, cpus in nodes]), default=0)

    def submit(self, options: Sequence[str], folder: BatchFolder) -> str:
        done = call(["sbatch", "--parsable", *options], f"#!/bin/sh\n{start_script(folder)}")
        if done.returncode:
            raise complaint(done.stderr)
        return done.stdout.split()[-1].partition(";")[0]

    def find(self, request: Request, folder: BatchFolder, job: str) -> JobState | None:
        chosen = [f"--name={folder.job_name}", f"--user={os.getuid()}", *_cluster(request)]
        listed = call(["squeue", "--noheader", "--all", "--states=all", "--format=%i|%T|%r", *chosen])
        if listed.returncode:
            raise Unreachable(" ".join(listed.stderr.split())) if job else complaint(listed.stderr)
        states = (
            _state(request, *line.split("|", 2)) for line in listed.stdout.splitlines() if line.count("|") > 1
        )
        return next((state for state in states if (state.id == job if job else state.live)), None)

    def cancel(self, request: Request, job: str) -> None:
        if (done := call(["scancel", *_cluster(request), job])).returncode:
            raise complaint(done.stderr)


def _state(request: Request, job: str, state: str, reason: str) -> JobState:
    words = state if reason in ("None", "") else f"{state} ({reason})"
    if state == "COMPLETED":
        return JobState(job, "finished", words)
    if state in _ENDED:
        return JobState(job, "lost", words)
    if state != "PENDING":
        return JobState(job, "running", words)
    never = _NEVER.match(reason) or (request.host and _NODE_DOWN.match(reason))
    return JobState(job, "never" if never else "queued", words)
