"""OpenPBS, PBS Professional and Torque, with job history on or off."""

import getpass
import os
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Literal

from benchgrid.base.errors import BenchgridError
from benchgrid.base.folders import BatchFolder
from benchgrid.model.request import Request
from benchgrid.submit.hosts import Host, with_nodes, within
from benchgrid.submit.pbs_nodes import amount_of, hosts_for, read_nodes, whole_node
from benchgrid.submit.pbs_request import options
from benchgrid.submit.scheduler import (
    Answers,
    JobState,
    Refused,
    Unreachable,
    call,
    complaint,
    hand_in,
    other_jobs,
)

_UNKNOWN_JOB, _JOB_FINISHED = 153, 35
_EXITS = {"-29": "over its walltime", "-11": "over its walltime", "271": "deleted", "143": "deleted"}
_NO_NODES = re.compile(r"Insufficient amount|Not enough|No available|ineligible state|Node is|Offline")
# PBS words a limit for all users alike otherwise than one for a user, group or project that it names.
_LIMITS = (
    r"(?:Queue (?P<queue>\S+)|Server) (?:per-(?P<of>\w+) |job )?limit reached on resource (?P<resource>\w+)",
    r"would exceed (?P<of>\w+) (?:(?P<name>\S+)'s )?limit on resource (?P<resource>\w+) in "
    r"(?:queue (?P<queue>\S+)|complex)",
    r"(?:Queue (?P<queue>\S+)|Server) job limit reached for (?P<of>\w+) (?P<name>\S+)",
)
_MENDS = {
    r"\bselect\b|\bplace\b": "To ask in the site's own form, give the machine a request:",
    r"(?<!\w)-V\b": "To leave out -V, give the machine export: false",
}


def read_jobs(text: str) -> list[JobState]:
    """From the output of qstat -f. Its JSON is not always valid, so that is not used."""
    jobs = []
    for block in re.split(r"^Job Id: ", text.replace("\n\t", ""), flags=re.MULTILINE)[1:]:
        attributes = re.findall(r"^    (\S+) = (.*)$", block, re.MULTILINE)
        jobs.append(_state(block.split()[0], {name.lower(): value for name, value in reversed(attributes)}))
    return jobs


def _state(job: str, facts: dict[str, str]) -> JobState:
    letter, comment = facts.get("job_state", ""), facts.get("comment", "").strip()
    words = f"state {letter}" + (f" ({comment})" if comment else "")
    state = JobState(job, "queued", words, facts.get("job_name", ""), facts)
    if letter in ("F", "C", "X"):
        status = facts.get("exit_status")
        how = "deleted while queued" if status is None else f"Exit_status {status}"
        how += f" ({_EXITS[status]})" if status in _EXITS else ""
        return state._replace(phase="finished" if status == "0" else "lost", words=how)
    if letter in ("R", "E", "B", "S", "U"):
        return state._replace(phase="running")
    if letter == "H" and (
        "too many failed attempts" in comment
        or (comment and "s" in facts.get("hold_types", "") and "depend" not in facts)
    ):
        return state._replace(phase="blocked")
    return state._replace(phase="never") if comment.startswith("Can Never Run") else state


def server_of(request: Request) -> str:
    return request.queue.partition("@")[2]


class PBS:
    def __init__(self, server: str) -> None:
        self._server, self._answers = server, Answers()

    @cached_property
    def _torque(self) -> bool:
        answer = call(["qstat", "--version"])
        return bool(
            re.search(r"^version:", f"{answer.stdout}\n{answer.stderr}", re.IGNORECASE | re.MULTILINE)
        )

    def fitted(self, request: Request) -> Request:
        if request.form:  # it has no place=exclhost of ours, so only all CPUs keep other jobs away
            request = request._replace(all_cpus=request.exclusive)
        elif re.search(r"\bselect=", " ".join(request.extra)):  # that replaces ours
            request = request._replace(all_cpus=False, all_memory=False)
        cpus, memory = request.node_cores, 0
        if request.form and cpus:
            request = within(request, [Host("", cpus)])
            memory = whole_node(request, [])[1]
        elif request.all_cpus or request.all_memory or max(request.cpus) > request.least_cpus:
            request = within(request, hosts := self._hosts(request))
            cpus, memory = whole_node(request, hosts)
        form = " ".join(request.form)
        if request.exclusive and not cpus and "cpus}" in form and "excl" not in form:
            raise BenchgridError(
                "its request is for whole nodes of unknown size; give the machine node: {cores: N}"
            )
        all_cpus = request.all_cpus and cpus > request.node_cpus
        all_memory = request.all_memory and memory > 0
        return request._replace(
            all_cpus=all_cpus,
            all_memory=all_memory,
            node_cores=cpus if all_cpus else 0,
            node_memory=memory if all_memory else 0,
        )

    def _hosts(self, request: Request) -> list[Host]:
        command = ("pbsnodes", "-a", *(("-s", self._server) if self._server else ()))
        return hosts_for(
            request, self._answers.recent("nodes", lambda: read_nodes(self._answers.printed(*command)))
        )

    def submit(self, request: Request, folder: BatchFolder) -> str:
        command = ["qsub", *options(request, folder.job_name, torque=self._torque)]
        try:
            return hand_in(command, folder, r"(\d+(?:\.[A-Za-z][\w.@-]*)?)")
        except Refused as error:
            mends = [mend for pattern, mend in _MENDS.items() if re.search(pattern, str(error))]
            if not mends or "usage:" in str(error) or "Illegal" in str(error):
                raise
            raise Refused(". ".join([str(error).rstrip("."), *mends])) from error

    def jobs(self, ids: Collection[str] = ()) -> list[JobState]:
        if not ids:
            listed = call([*self._qstat, *self._destination("")])
            if listed.returncode:
                raise complaint(listed.stderr)
            user = getpass.getuser()
            jobs = read_jobs(listed.stdout)
            return [job for job in jobs if job.facts.get("job_owner", user).partition("@")[0] == user]
        said = self._about([*self._qstat, *sorted(ids)])
        # This is said only with history on, where -x tells how they ended.
        if finished := re.findall(r"^qstat: (\S+) Job has finished", said, re.MULTILINE):
            said += self._about(["qstat", "-x", "-f", "-w", *finished])
        return read_jobs(said)

    @property
    def _qstat(self) -> list[str]:
        return ["qstat", "-f"] if self._torque else ["qstat", "-f", "-w"]

    def _destination(self, queue: str) -> list[str]:
        return list(filter(None, [f"{queue}@{self._server}" if self._server else queue]))

    def _about(self, command: list[str]) -> str:
        listed = call(command)
        trouble = complaint(listed.stderr)
        if listed.returncode not in (os.EX_OK, _UNKNOWN_JOB, _JOB_FINISHED) or (
            listed.returncode and isinstance(trouble, Unreachable)
        ):
            raise Unreachable(str(trouble))
        return f"{listed.stdout}\n{listed.stderr}\n"

    def prospects(self, request: Request, job: JobState, listed: Sequence[JobState]) -> JobState:
        comment = job.facts.get("comment", "")
        for wording in _LIMITS:
            if found := re.search(wording, comment):
                limit = found.groupdict("")
                hopeless: Literal["never", "blocked"] = "never" if "resource" in limit else "blocked"
                return job._replace(phase=hopeless) if self._exceeds(job, limit) else job
        if request.host or _NO_NODES.search(comment):
            return with_nodes(job, request, self._hosts(request))
        return job

    def _exceeds(self, job: JobState, limit: Mapping[str, str]) -> bool:
        """Whether the job alone is over a limit. PBS says the same when other jobs fill it."""
        where = (
            ["-Q", "-f", *self._destination(limit["queue"])]
            if limit["queue"]
            else ["-B", "-f", *filter(None, [self._server])]
        )
        settings = self._answers.printed("qstat", *where).replace("\n\t", "")
        resource = limit.get("resource")  # without one, the limit is on the number of jobs
        setting = rf"max_run_res\.{resource}" if resource else "max_run"
        stated = "".join(re.findall(rf"\b{setting} = (.*)", settings))
        kind = (limit["of"] or "overall")[0]
        limits = {
            name: amount_of(amount) for name, amount in re.findall(rf"\[{kind}:([^=]+)=(\w+)\]", stated)
        }
        if (name := limit.get("name", "")) in limits:
            limits = {"": limits[name]}
        elif kind == "u" and limits:
            limits = {"": limits.get(getpass.getuser(), limits.get("PBS_GENERIC", max(limits.values())))}
        if limits:
            needed = amount_of(job.facts.get(f"resource_list.{resource}", "")) if resource else 1
            return needed > max(limits.values())
        # A limit that is not shown is too low if nothing else of the user's counts against it.
        mine = self._answers.recent(job.id, self.jobs) if kind == "u" else None
        return mine is not None and not any(other.phase == "running" for other in other_jobs(mine))

    def cancel(self, job: str) -> None:
        if (done := call(["qdel", job])).returncode not in (os.EX_OK, _UNKNOWN_JOB, _JOB_FINISHED):
            raise complaint(done.stderr)
