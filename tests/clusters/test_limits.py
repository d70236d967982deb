"""Nothing waits for a job that cannot run, and what benchgrid adds to a request blocks none."""

import os
import shutil
import subprocess

import pytest

from support.pbs import NODES
from support.project import until


def configure(project, machine, threads=""):
    project.configure(f"""
        machines: {{c: {{{machine}}}}}
        repeats: 1
        kernels:
          k:
            run: 'echo rate: ${{OMP_NUM_THREADS:-$(nproc)}}'
            metrics: RATE
            params: {{{threads and f"threads: {threads}"}}}
    """)


def wrap(project, command, lines):
    """Put a script in front of one of the scheduler's commands. In it, $REAL is the command itself."""
    real = shutil.which(command, path=project.env["PATH"])
    project.write(project.outside / "site" / command, f"#!/bin/bash\nREAL={real}\n{lines}\n", executable=True)
    project.env["PATH"] = f"{project.outside}/site:{project.env['PATH']}"


def assert_only_one_thread_is_measured(project, words):
    assert project.values("param_threads") == {"1": 1e9}
    detail = project.row(param_threads="2", status="skipped")["detail"]
    assert "needs 2 threads" in detail and words in detail


def test_a_limit_on_memory_for_each_cpu_costs_neither_a_cell_nor_the_whole_node(project, slurm, driver):
    configure(project, "scheduler: slurm, partition: percpu", "[1, 2]")
    assert not driver.measure("slurm")
    assert project.values("param_threads") == {"1": 1e9, "2": 2e9}
    (job,) = (job for job in slurm.submitted() if "BadConstraints" not in job)
    assert "OverSubscribe=NO" in job


@pytest.mark.parametrize("limit", ["MaxTRESPerUser=mem=4G", "GrpTRES=mem=4G", "MaxTRESPerJob=mem=4G"])
def test_a_limit_on_memory_does_not_hold_back_a_default_machine(project, accounted_slurm, driver, limit):
    accounted_slurm.accounting.limit(limit)
    configure(project, "scheduler: slurm, constraint: fast", "[1, 2]")
    assert not driver.measure("slurm")
    assert project.values("param_threads") == {"1": 1e9, "2": 2e9}


@pytest.mark.parametrize("limit", ["MaxTRESPerUser=cpu=1", "MaxTRESPerAccount=cpu=1"])
def test_a_slurm_limit_on_cpus_skips_only_the_cell_that_is_too_wide(project, accounted_slurm, driver, limit):
    accounted_slurm.accounting.limit(limit)
    configure(project, "scheduler: slurm, exclusive: false", "[1, 2]")
    assert not driver.measure("slurm")
    assert_only_one_thread_is_measured(project, "the limit is cpu=1")


@pytest.mark.parametrize(
    ("of", "limit", "words"),
    [
        ("account faculty", "GrpTRES=cpu=1", "the limit is cpu=1"),
        ("account team", "GrpTRES=billing=1", "the limit is billing=1"),
        ("account team", "GrpTRESRunMins=cpu=15", "a shorter walltime"),
    ],
)
def test_a_limit_of_an_account_skips_only_the_cell_that_is_too_wide(
    project, accounted_slurm, driver, of, limit, words
):
    accounted_slurm.accounting.limit(limit, of)
    configure(project, "scheduler: slurm, exclusive: false, account: team, walltime: 10m", "[1, 2]")
    assert not driver.measure("slurm")
    assert_only_one_thread_is_measured(project, words)


@pytest.mark.parametrize(
    ("of", "limit"),
    [("account faculty", "GrpJobs=0"), ("account team", "MaxJobs=0"), ("qos normal", "MaxJobsPerAccount=0")],
)
def test_an_account_that_may_run_no_jobs_is_not_waited_for(project, accounted_slurm, driver, of, limit):
    accounted_slurm.accounting.limit(limit, of)
    configure(project, "scheduler: slurm, account: team")
    (loss,) = driver.measure("slurm")
    assert "the limit is 0 jobs" in loss and not accounted_slurm.live()


def test_a_limit_on_one_type_of_gpu_is_not_waited_for(project, accounted_slurm, driver):
    accounted_slurm.accounting.limit("GrpTRES=gres/gpu:old=0", "account team")
    configure(project, "scheduler: slurm, account: team, scheduler_args: '--gres=gpu:old:1'")
    (loss,) = driver.measure("slurm")
    assert "the limit is gres/gpu:old=0" in loss and not accounted_slurm.live()


def test_a_whole_node_is_given_up_only_if_it_was_the_default(project, accounted_slurm, driver):
    accounted_slurm.accounting.limit("MaxTRESPerUser=cpu=1")
    configure(project, "scheduler: slurm, exclusive: true", "[1]")
    (loss,) = driver.measure("slurm")
    assert "can never run" in loss and "QOSMaxCpuPerUserLimit" in loss

    configure(project, "scheduler: slurm", "[1, 2]")
    project.edit("kernels:", "kernels:\n  whole: {run: 'true'}")
    assert not driver.measure("slurm")
    assert_only_one_thread_is_measured(project, "QOSMaxCpuPerUserLimit")
    assert "did not have the node to itself" in project.row(metric="rate", status="ok")["detail"]
    assert "takes a whole node" in project.row(kernel="whole", status="skipped")["detail"]


def test_a_limit_that_another_job_fills_is_waited_for(project, accounted_slurm, driver):
    slurm = accounted_slurm
    slurm.accounting.limit("MaxTRESPerUser=cpu=2")
    other = slurm.call("sbatch", "--parsable", "--output=/dev/null", "--wrap=sleep 200").strip()
    until(lambda: slurm.call("squeue", "--noheader", "--states=R"))
    wrap(project, "squeue", 'echo >>$OUTSIDE/rounds; exec $REAL "$@"')
    configure(project, "scheduler: slurm, exclusive: false", "[1, 2]")
    driver.start("slurm")
    until(lambda: driver.has_said("QOSMaxCpuPerUserLimit"))
    rounds = (project.outside / "rounds").stat().st_size
    until(lambda: (project.outside / "rounds").stat().st_size > rounds + 1)
    slurm.cancel(other)
    assert not driver.finish()
    assert project.values("param_threads") == {"1": 1e9, "2": 2e9}
    assert len(slurm.submitted()) == 1


@pytest.mark.parametrize(("queue", "words"), [("narrow", "violates queue"), ("runlim", "per-user limit")])
def test_a_pbs_limit_on_cpus_skips_only_the_cell_that_is_too_wide(project, pbs, driver, queue, words):
    configure(project, f"scheduler: pbs, queue: {queue}", "[1, 2]")
    assert not driver.measure("pbs")
    assert_only_one_thread_is_measured(project, words)
    assert "select=1:ncpus=1:mem=16gb -l place=exclhost" in pbs.submitted()[-1]
    jobs = len(pbs.submitted())
    driver.measure("pbs")
    assert len(pbs.submitted()) == jobs


def test_an_exclusive_pbs_job_names_the_cpus_and_memory_of_its_node(project, pbs, driver):
    pbs.set("cgroups", True)
    cpus = len(os.sched_getaffinity(0))
    usual = {"ncpus": cpus, "ngpus": 0, "mem": "24681188kb"}
    pbs.set_nodes({"login": usual | {"ncpus": 1}, "n1": usual, "n2": usual, "fat": usual | {"ncpus": 999}})
    configure(project, "scheduler: pbs")
    assert not driver.measure("pbs")
    assert f"select=1:ncpus={cpus}:mem=24102mb -l place=exclhost" in pbs.submitted()[0]
    assert project.values("machine") == {"c": cpus * 1e9}


def test_a_shared_slurm_job_asks_for_a_core_for_each_thread(project, slurm, driver):
    configure(project, "scheduler: slurm, partition: smt, exclusive: false", "[2]")
    slurm.call("scontrol", "update", "NodeName=n3", "State=DRAIN", "Reason=only the request matters")
    driver.measure("slurm")
    assert "CPUs/Task=4" in slurm.submitted()[0]


@pytest.mark.parametrize("state", ["REQUEUE_HOLD", "SPECIAL_EXIT"])
def test_a_job_that_is_requeued_and_held_is_not_waited_for(project, slurm, driver, state):
    project.configure(
        "{machines: {c: {scheduler: slurm, scheduler_args: --requeue}}, kernels: {k: {run: sleep 200}}}"
    )
    driver.start("slurm")
    job = until(lambda: slurm.call("squeue", "--noheader", "--states=R", "--format=%i")).strip()
    slurm.call("scontrol", "requeuehold", *(["State=SpecialExit"] if state == "SPECIAL_EXIT" else []), job)
    (loss,) = driver.finish()
    assert state in loss or "requeued in held state" in loss
    until(lambda: not slurm.live())


def test_a_job_whose_qos_has_become_invalid_is_not_waited_for(project, slurm, driver):
    slurm.hold_all(True)
    wrap(project, "squeue", '$REAL "$@" | sed -E "s/\\|(None|PartitionDown)\\|/|InvalidQOS|/"')
    configure(project, "scheduler: slurm")
    (loss,) = driver.measure("slurm")
    assert "InvalidQOS" in loss and not slurm.live()


@pytest.mark.parametrize("machine", ["hosts: 'n[1-2]'", "gpus: 1"])
def test_a_job_for_an_offline_pbs_node_is_not_waited_for(project, pbs, driver, machine):
    pbs.set_nodes(NODES | {"n1": NODES["n1"] | {"offline": "bad memory"}})
    configure(project, f"scheduler: pbs, {machine}")
    (loss,) = driver.measure("pbs")
    assert "n1 is offline: bad memory" in loss
    assert "bad memory" in project.row(status="pending")["detail"]
    assert len(pbs.submitted()) == len(project.rows(metric="rate"))


def test_a_pbs_job_that_fits_no_single_node_is_not_waited_for(project, pbs, driver):
    configure(project, "scheduler: pbs, cpus: 257")
    (loss,) = driver.measure("pbs")
    assert "no node is large enough" in loss


@pytest.mark.parametrize(
    "lines",
    [
        'echo "Welcome to Cluster 3, with 1848 nodes"; echo "--> Verifying project (4711)...OK"; $REAL "$@"',
        'echo 2024; $REAL "$@"; echo "Hours left:"; echo 99999',
        '$REAL "$@" >/dev/null; echo "Thank you"',
    ],
    ids=["before", "around", "instead"],
)
def test_a_banner_does_not_hide_the_job(project, slurm, driver, lines):
    wrap(project, "sbatch", lines)
    project.configure("{machines: {c: {scheduler: slurm}}, repeats: 1, kernels: {k: {run: sleep 200}}}")
    driver.start("slurm")
    job = until(lambda: slurm.call("squeue", "--noheader", "--states=R", "--format=%i")).strip()
    slurm.cancel(job)
    (loss,) = driver.finish()
    assert f"job {job} ended as CANCELLED" in loss


def test_a_job_that_a_cached_qstat_does_not_know_yet_is_waited_for(project, pbs, driver):
    pbs.set("cached", True)
    pbs.hold_all(True)
    configure(project, "scheduler: pbs", "[1]")
    driver.start("pbs")
    until(lambda: (pbs.folder / "calls").exists() and len(pbs.calls("qstat -f")) > 2)
    pbs.set("cached", False)
    until(lambda: driver.has_said("is queued"))
    pbs.hold_all(False)
    assert not driver.finish()
    assert len(pbs.submitted()) == 1 and project.values("machine") == {"c": 1e9}


def test_batches_keep_within_a_limit_on_submitted_jobs(project, accounted_slurm, driver):
    accounted_slurm.accounting.limit("MaxSubmitJobsPerUser=1")
    configure(project, "scheduler: slurm, hosts: 'n[1-2]'", "[1]")
    assert not driver.measure("slurm")
    assert project.values("param_host") == {"n1": 1e9, "n2": 1e9}
    assert driver.has_said("waiting for a place in the queue")


def test_the_refusal_of_a_select_names_the_mend(project, pbs, driver):
    pbs.set("gadi", True)
    configure(project, "scheduler: pbs")
    (loss,) = driver.measure("pbs")
    assert "give the machine a request:" in loss
    configure(project, "scheduler: pbs, request: '-l ncpus={total_cpus}'")
    (loss,) = driver.measure("pbs")
    assert "export: false" in loss


def test_a_second_driver_stops_even_where_flock_is_local_to_a_host(project):
    """As on GPFS: the other host's driver shows only as a record lock."""
    project.configure("kernels: {k: {run: 'echo x >>$TRACE'}}")
    (lock := project.path / ".snakemake/benchgrid/driver.lock").parent.mkdir(parents=True)
    holder = "import fcntl, sys; fcntl.lockf(file := open(sys.argv[1], 'w'), fcntl.LOCK_EX); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(["python", "-u", "-c", holder, lock], env=project.env, **pipes) as other:
        other.stdout.readline()
        assert "another driver is already running" in project.measure(ok=False)
        other.communicate(b"\n")
    assert not project.trace()
