"""Whether a job that waits for a limit of Slurm's accounting waits in vain.

Slurm gives the same reason when other jobs fill a limit as when the job alone exceeds it.
"""

import os
import re
import time
from collections.abc import Callable, Mapping, Sequence

from benchgrid.base.clock import seconds_of
from benchgrid.model.request import Request
from benchgrid.submit.hosts import Host, large_enough
from benchgrid.submit.scheduler import JobState, other_jobs

_SHARED_LIMIT = re.compile(
    r"(?P<owner>QOS|Assoc)?(?P<scope>Grp|Max)(?P<resource>Cpu|Mem|Node|GRES|Billing|Jobs?)(?:ory)?"
    r"(?P<kind>PerUser|PerAccount|RunMinutes|)(?:Limit)?",
    re.IGNORECASE,
)
_SPENT_BUDGET = re.compile(r"(QOS|Assoc)Grp(\w*(?<!Run)Minutes|Wall)")
_ENDINGS = {"": "", "PerUser": "PU", "PerAccount": "PA", "RunMinutes": "RunMins"}  # of the limits' names
_RESOURCES = {"cpu": "cpu", "mem": "mem", "node": "node", "gres": "gres/gpu", "billing": "billing"}
_STALE_REASON = 90.0  # how long Slurm may take to look at a job again after another has ended


def with_limits(
    job: JobState,
    request: Request,
    listed: Sequence[JobState],
    hosts: Callable[[], list[Host]],
    scontrol: Callable[..., str],
) -> JobState:
    reason = job.facts["reason"]
    if shared := _SHARED_LIMIT.fullmatch(reason):
        ending, resource = _ENDINGS[shared["kind"]], _RESOURCES.get(shared["resource"].lower())
        if not resource:
            if _limit(job, shared["owner"], f"{shared['scope']}Jobs{ending}=", scontrol) == 0:
                return job._replace(phase="blocked", words=f"{job.words}; the limit is 0 jobs")
        elif limit := _exceeded(job, shared, _amounts(job, resource, request, hosts, scontrol), scontrol):
            return job._replace(phase="never", words=f"{job.words}; the limit is {limit}")
    # This also finds the limits that are not shown.
    if "PerUser" in reason and not _has_rivals(job, listed):
        return job._replace(phase="never", words=f"{job.words}, and no other job of yours runs")
    if _SPENT_BUDGET.match(reason) and not _has_rivals(job, listed):
        return job._replace(phase="blocked", words=f"{job.words}; too little of the budget is left")
    return job


def _amounts(
    job: JobState,
    resource: str,
    request: Request,
    hosts: Callable[[], list[Host]],
    scontrol: Callable[..., str],
) -> dict[str, float]:
    """What the job counts for, by each name that a limit on this kind of resource may have."""
    needed = _needed(request, hosts())
    amounts = {resource: _billing(job, needed, scontrol) if resource == "billing" else needed[resource]}
    if resource == "gres/gpu":  # `scheduler_args` may ask for GPUs of one type, or for other devices
        asked = re.findall(r"[=,](gres/[^=,\s]+)=(\d+)", scontrol("job", job.id))
        amounts |= {name: int(count) for name, count in asked}
    return amounts


def _exceeded(
    job: JobState, reason: re.Match[str], amounts: Mapping[str, float], scontrol: Callable[..., str]
) -> str:
    """The limit that the job exceeds by itself, in words; or nothing."""
    factor, unit = 1.0, ""
    if reason["kind"] == "RunMinutes":
        factor, unit = _minutes(job, scontrol), " minutes, so a shorter walltime may fit"
    for resource, amount in amounts.items():
        name = rf"{reason['scope']}TRES{_ENDINGS[reason['kind']]}=(?:\S*,)?{re.escape(resource)}="
        limit = _limit(job, reason["owner"], name, scontrol)
        if limit is not None and limit < amount * factor:
            return f"{resource}={limit}{unit}"
    return ""


def _limit(job: JobState, owner: str | None, name: str, scontrol: Callable[..., str]) -> int | None:
    """The limit that holds for the job, of those that follow the pattern `name`."""
    pattern = re.compile(rf"\b{name}(\d+)")
    if owner == "Assoc":  # the limits of the accounts above hold too
        return min(map(int, pattern.findall(_associations(job, scontrol))), default=None)
    # Either QOS may overrule the other.
    names = [job.facts["qos"], *re.findall(r"\bQoS=(?!N/A)(\S+)", _partition(job, scontrol))]
    shown = scontrol("assoc_mgr", "flags=qos", f"qos={','.join(names)}")
    return max(map(int, pattern.findall(shown)), default=None)


def _associations(job: JobState, scontrol: Callable[..., str]) -> str:
    """The records of the user in the job's account, of that account, and of those above it."""
    user = rf"(?:\S+\({os.getuid()}\))?"
    records: list[str] = []
    accounts = [job.facts["account"]]
    while accounts:
        shown = scontrol("assoc_mgr", "flags=assoc", f"accounts={accounts[0]}")
        ours = rf"^.* UserName={user} Partition=(?:{re.escape(job.facts['partition'])})? .*"
        records += (found := re.findall(ours, shown, re.MULTILINE))
        user, accounts = "", re.findall(r" ParentAccount=([^\s(]+)", "\n".join(found))
    return "\n".join(records)


def _partition(job: JobState, scontrol: Callable[..., str]) -> str:
    return scontrol("partition", job.facts["partition"])


def _minutes(job: JobState, scontrol: Callable[..., str]) -> float:
    """Its time limit, which may be the partition's default."""
    clock = re.search(r"\bTimeLimit=([\d:-]+)", scontrol("job", job.id))
    return seconds_of(clock[1]) / 60 if clock else 1


def _billing(job: JobState, needed: Mapping[str, int], scontrol: Callable[..., str]) -> float:
    """The least that it is billed for. Without weights, Slurm bills CPUs."""
    if not (stated := re.search(r"\bTRESBillingWeights=(\S+)", _partition(job, scontrol))):
        return needed["cpu"]
    weights = re.findall(r"(?:^|,)(cpu|node|gres/gpu)=([\d.]+)(?=,|$)", stated[1].lower())
    return max((int(needed[resource] * float(weight)) for resource, weight in weights), default=0)


def _needed(request: Request, hosts: Sequence[Host]) -> dict[str, int]:
    """The least that the job counts for, with memory in MB. An exclusive job counts all CPUs of its nodes."""
    fitting = large_enough(request, hosts)
    cpus = request.node_cores if request.whole_cores else request.node_cpus
    if request.exclusive:
        cpus = min((host.cpus for host in fitting), default=cpus)
    memory = min((host.memory for host in fitting), default=0) if request.all_memory else request.memory
    each = {"cpu": cpus, "mem": memory >> 20, "node": 1, "gres/gpu": request.gpus}
    return {resource: amount * request.nodes for resource, amount in each.items()}


def _has_rivals(job: JobState, listed: Sequence[JobState]) -> bool:
    """Whether another job of the user's runs, or ran while this one waited and has only just ended."""
    submitted = job.facts["submitted"]
    since = max(int(submitted) if submitted.isdecimal() else 0, time.time() - _STALE_REASON)
    return any(
        other.phase == "running"
        or (
            not other.live
            and other.facts["nodes"]
            and other.facts["ended"].isdecimal()
            and int(other.facts["ended"]) >= since
        )
        for other in other_jobs(listed)
    )
