"""Against exchanges that were recorded with a real OpenPBS 23.06."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from benchgrid.model.request import Request
from benchgrid.submit import pbs, scheduler
from benchgrid.submit.hosts import Host
from benchgrid.submit.pbs_nodes import hosts_for, read_nodes
from benchgrid.submit.scheduler import Refused, Unreachable, complaint
from support.pbs import PBSCluster

RECORDED = {
    case["case"]: case for case in json.loads(Path(__file__).with_name("pbs-transcripts.json").read_text())
}
RECORDED_NODES = {
    "n1": {"ncpus": 2, "ngpus": 2, "mem": "24102mb"},
    "n2": {"ncpus": 2, "ngpus": 0, "mem": "24102mb"},
}


def answer(case):
    return subprocess.CompletedProcess([], case["exit"], case["stdout"], case["stderr"])


def jobs(monkeypatch, name):
    monkeypatch.setattr(pbs, "call", lambda command: answer(RECORDED[name]))
    return pbs.PBS("").jobs([word for word in RECORDED[name]["argv"] if word[0].isdigit()])


@pytest.mark.parametrize(
    ("names", "phases"),
    [
        ("held waiting behind-exclhost queued-exclhost odd-env-newline", ["queued"]),
        ("exit3 sigkill walltime walltime-trap-exit0 deleted-queued deleted-running", ["lost"]),
        ("queued queued-gpu", ["never"]),
        ("unknown purged-from-history", []),
        ("running", ["running"]),
        ("exit0", ["finished"]),
        ("several-unknown-middle", ["running", "finished"]),
    ],
)
def test_a_jobs_state(monkeypatch, names, phases):
    for name in names.split():
        assert [job.phase for job in jobs(monkeypatch, f"qstat/{name}/full-x")] == phases, name


@pytest.mark.parametrize(
    ("name", "wanted", "offline", "phase"),
    [
        ("unknown host", Request([1], host="nope"), False, "never"),
        ("more nodes than exist", Request([1], 3, 3), False, "never"),
        ("fits no node, first seen while nodes are busy", Request([3]), False, "never"),
        ("max_run_res.ncpus=[u:PBS_GENERIC=1], job asks 2", Request([2]), False, "never"),
        ("named host is offline", Request([1], host="n1"), True, "blocked"),
        ("named host is offline", Request([1], host="n1"), False, "queued"),
        ("only GPU node is offline", Request([1], gpus=1), True, "blocked"),
        ("only GPU node is offline", Request([1], gpus=1), False, "queued"),
        ("queued in a stopped queue", Request([1]), False, "queued"),
        ("suspended by pre-emption", Request([1]), False, "running"),
    ],
)
def test_a_waiting_jobs_prospects(monkeypatch, name, wanted, offline, phase):
    (job,) = jobs(monkeypatch, f"limits/{name}")
    nodes = RECORDED["limits/pbsnodes -a"]
    if offline:
        nodes = nodes | {"stdout": nodes["stdout"].replace("state = free", "state = offline", 1)}
    nothing = {"exit": 0, "stdout": "", "stderr": ""}
    monkeypatch.setattr(
        scheduler, "call", lambda command: answer(nodes if "pbsnodes" in command else nothing)
    )
    if job.phase == "queued":
        job = pbs.PBS("").prospects(wanted, job, [job])
    assert job.phase == phase


@pytest.mark.parametrize(
    ("comment", "setting", "phase"),
    [
        ("would exceed user bob's limit on resource ncpus in queue q", "[u:bob=1],[u:al=9]", "never"),
        ("would exceed group hpc's limit on resource ncpus in complex", "[g:hpc=1],[g:bio=9]", "never"),
        ("would exceed project p's limit on resource ncpus in queue q", "[p:p=2]", "queued"),
        ("would exceed overall limit on resource ncpus in queue q", "[o:PBS_ALL=1]", "never"),
        ("Server per-group limit reached on resource ncpus", "[g:PBS_GENERIC=1]", "never"),
        ("Queue q job limit reached for group hpc", "[g:hpc=0]", "blocked"),
        ("Server job limit reached for user bob", "[u:bob=1]", "queued"),
    ],
)
def test_a_limit_is_waited_for_only_if_the_job_alone_fits_it(monkeypatch, comment, setting, phase):
    """The comments are worded as in the source of OpenPBS's scheduler."""
    name = "max_run_res.ncpus" if "ncpus" in comment else "max_run"
    shown = {"exit": 0, "stdout": f"    {name} = {setting}\n", "stderr": ""}
    monkeypatch.setattr(scheduler, "call", lambda command: answer(shown))
    facts = f"    job_state = Q\n    Resource_List.ncpus = 2\n    comment = Not Running: {comment}\n"
    (job,) = pbs.read_jobs(f"Job Id: 1.server\n{facts}")
    assert pbs.PBS("").prospects(Request([2]), job, [job]).phase == phase


def test_the_nodes():
    nodes = read_nodes(RECORDED["limits/pbsnodes -a"]["stdout"])
    assert hosts_for(Request([1]), nodes) == [
        Host("n1", 2, 24681188 << 10, 2),
        Host("n2", 2, 24681188 << 10, 0),
    ]


def test_an_outage_is_no_refusal(monkeypatch):
    for name in ("qstat/server-down/full-x", "limits/server shutting down (qterm -t quick)"):
        with pytest.raises(Unreachable):
            jobs(monkeypatch, name)
    assert isinstance(complaint(RECORDED["qsub/server-down"]["stderr"]), Unreachable)
    assert isinstance(complaint(RECORDED["qsub/queue-at-unknown-server"]["stderr"]), Refused)


@pytest.fixture
def stand_in(tmp_path):
    cluster = PBSCluster(tmp_path, "history")
    cluster.set_nodes(RECORDED_NODES)
    yield cluster
    cluster.stop()


@pytest.mark.parametrize(
    "name",
    [
        "version/qstat",
        "qsub/unknown-queue",
        "qsub/group-not-member",
        "qsub/mem-1.5gb",
        "qsub/walltime-2h",
        "qsub/place-without-select",
        "qsub/walltime-over-queue-max",
        "qsub/torque-gpus",
        "qsub/max-queued-exceeded",
        "qsub/server-down",
        "qdel/unknown",
        "qstat/history-off/finished/full-x",
        "qstat/unknown/full-x",
        "qstat/server-down/full-x",
        "limits/unknown chunk resource",
        "limits/ncpus over resources_max.ncpus=1",
        "limits/constraint without value",
    ],
)
def test_the_stand_in_answers_as_recorded(stand_in, name):
    if "max-queued" in name:
        stand_in.call("qsub", "-q", "stopped")
        stand_in.set("limited", True)
    stand_in.set("down", "server-down" in name)
    stand_in.set("history", "history-off" not in name)
    case, done = RECORDED[name], stand_in.call(*RECORDED[name]["argv"])
    assert (done.returncode, done.stdout, done.stderr) == (case["exit"], case["stdout"], case["stderr"])


@pytest.mark.parametrize(
    "name",
    [
        "too many gpus",
        "unknown host",
        "more nodes than exist",
        "too much memory",
        "too many cpus",
        "max_run_res.ncpus=[u:PBS_GENERIC=1], job asks 2",
        "queued in a stopped queue",
        "named host is offline",
        "only GPU node is offline",
        "fits no node, first seen while nodes are busy",
    ],
)
def test_the_stand_in_holds_a_job_with_the_recorded_comment(stand_in, name):
    (recorded,) = pbs.read_jobs(RECORDED[f"limits/{name}"]["stdout"])
    if "offline" in name:
        stand_in.set_nodes(RECORDED_NODES | {"n1": RECORDED_NODES["n1"] | {"offline": "repair"}})
    arguments = shlex.split(re.sub(r" \S+\.sh$", "", recorded.facts["submit_arguments"]))
    job = stand_in.call("qsub", *arguments).stdout.strip()
    (shown,) = pbs.read_jobs(stand_in.call("qstat", "-f", "-w", job).stdout)
    assert shown.words == recorded.words
