"""Whatever happens to a job, no finished repeat is lost and none is measured twice."""

import os
import shutil
import signal
import subprocess
from collections import Counter
from dataclasses import replace

import psutil
import pytest

import needs
from benchgrid.submit.lifecycle import see_through
from support import inprocess
from support.inprocess import SILENT, planned
from support.project import SUMMARY, Project, processes_with, until

# The fourth process to start waits until the file `go` appears.
SCRIPT = """
    echo started >>$OUTSIDE/starts
    if [ $(wc -l <$OUTSIDE/starts) = 4 ]; then until [ -e $OUTSIDE/go ]; do sleep 0.05; done; fi
    echo $1 >>$TRACE
    echo rate: $1
"""


def configure(project, cluster, machine=""):
    project.write("work.sh", SCRIPT)
    project.configure(f"""
        machines: {{c: {{scheduler: {cluster.name}, {machine}}}}}
        repeats: 2
        kernels:
          a: {{run: sh work.sh 1, metrics: RATE}}
          b: {{run: 'sh work.sh {{x}} $OUTSIDE', params: {{x: [2]}}, metrics: RATE}}
    """)


def start_and_reach_the_fourth(project):
    driver = project.start_snakemake(SUMMARY)
    starts = project.outside / "starts"
    until(lambda: driver.poll() is not None or (starts.exists() and len(starts.read_text().split()) == 4))
    assert driver.poll() is None, driver.output()
    return driver


def follow_to_the_fourth(project, cluster, driver):
    """Without Snakemake, for tests of what the scheduler says. Others show what Snakemake makes of that."""
    driver.start(cluster.name)
    starts = project.outside / "starts"
    until(lambda: starts.exists() and len(starts.read_text().split()) == 4)


def go(project):
    (project.outside / "go").touch()


def assert_complete(project):
    assert project.values("kernel") == {"a": 1e9, "b": 2e9}
    assert {row["n"] for row in project.rows()} == {"2"}
    assert Counter(project.trace()) == {"1": 2, "2": 2}


def assert_lost_and_resumed(project, cluster, output, words, resume=inprocess.measure):
    assert output
    assert project.values("kernel") == {"a": 1e9}
    assert any(word in project.row(kernel="b", status="pending")["detail"] for word in words), output
    until(lambda: not cluster.live() and not processes_with(f"work.sh 2 {project.outside}"))
    resume(project)
    assert_complete(project)


def starter_and_job(project):
    (program,) = processes_with(f"sh work.sh 2 {project.outside}")[:1]
    return [parent for parent in program.parents() if "batch.zip" in " ".join(parent.cmdline())][:2]


def kill_batch(project):
    """As the kernel does for lack of memory: no warning, and only the process that it picked."""
    starter_and_job(project)[1].kill()


def test_a_cancelled_job(project, cluster):
    configure(project, cluster)
    driver = start_and_reach_the_fourth(project)
    cluster.cancel(*cluster.live())
    output = project.finish(driver, ok=False)
    assert_lost_and_resumed(project, cluster, output, ["CANCELLED", "SIGTERM"], resume=Project.measure)


def test_a_job_killed_without_warning(project, cluster, driver):
    configure(project, cluster)
    if cluster.name == "pbs":
        cluster.set("history", True)
    follow_to_the_fourth(project, cluster, driver)
    kill_batch(project)
    assert_lost_and_resumed(project, cluster, driver.finish(), ["FAILED", "Exit_status 137"])


def test_a_job_whose_starter_is_killed(project, pbs, driver):
    configure(project, pbs)
    follow_to_the_fourth(project, pbs, driver)
    starter_and_job(project)[0].kill()
    assert_lost_and_resumed(
        project, pbs, driver.finish(), ["the process that starts its commands was killed"]
    )


def test_a_job_that_vanishes_from_a_pbs_without_history(project, pbs, driver):
    configure(project, pbs)
    follow_to_the_fourth(project, pbs, driver)
    until(lambda: pbs.calls("qstat -f -w"))
    os.killpg(pbs.jobs()[0]["pid"], signal.SIGKILL)
    assert_lost_and_resumed(project, pbs, driver.finish(), ["gone from the queue"])


def test_a_preempted_job(project, slurm, driver):
    configure(project, slurm)
    follow_to_the_fourth(project, slurm, driver)
    node = slurm.call("squeue", "--noheader", "--format=%N").strip()
    assert slurm.call(
        "sbatch", "--partition=urgent", f"--nodelist={node}", "--output=/dev/null", "--wrap=true"
    )
    assert_lost_and_resumed(project, slurm, driver.finish(), ["PREEMPTED"])


def test_a_job_that_loses_its_node(project, slurm, driver):
    configure(project, slurm)
    follow_to_the_fourth(project, slurm, driver)
    node = slurm.call("squeue", "--noheader", "--format=%N").strip()
    slurm.call("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    assert_lost_and_resumed(project, slurm, driver.finish(), ["NODE_FAIL"])


def test_a_job_killed_for_time(project, slurm, driver):
    configure(project, slurm)
    follow_to_the_fourth(project, slurm, driver)
    slurm.call("scontrol", "update", f"JobId={slurm.live()[0]}", "EndTime=now+1")
    assert_lost_and_resumed(project, slurm, driver.finish(), ["TIMEOUT"])


def test_a_requeued_job_goes_on_where_it_was(project, slurm):
    configure(project, slurm, "scheduler_args: --requeue")
    driver = start_and_reach_the_fourth(project)
    (job,) = slurm.live()
    slurm.call("scontrol", "requeue", job)
    project.finish(driver)
    assert_complete(project)
    assert len(slurm.submitted()) == 1


def test_a_matrix_longer_than_the_walltime_takes_several_jobs(project, cluster):
    project.configure(f"""
        machines: {{c: {{scheduler: {cluster.name}, walltime: 9s}}}}
        repeats: 2
        kernels:
          k: {{run: 'sleep 2; echo {{x}} >>$TRACE', params: {{x: [1, 2]}}}}
          endless: {{run: sleep 600}}
    """)
    inprocess.measure(project)
    assert [row["n"] for row in project.rows(kernel="k")] == ["2", "2"]
    assert Counter(project.trace()) == {"1": 2, "2": 2}
    assert "cannot fit in the walltime of 9s" in project.row(kernel="endless", status="timeout")["detail"]
    assert len(cluster.submitted()) >= 2


def test_the_driver_waits_out_an_outage(project, cluster, driver):
    configure(project, cluster)
    cluster.go_away()
    driver.start(cluster.name)
    until(lambda: driver.has_said("waiting for the scheduler"))
    cluster.come_back()
    until(lambda: len(project.trace()) == 3)
    cluster.go_away()
    until(lambda: sum("waiting for the scheduler" in line for line in driver.said) == 2)
    cluster.come_back()
    go(project)
    assert not driver.finish()
    assert_complete(project)
    assert len(cluster.submitted()) == 1


def test_a_submission_whose_answer_was_lost_is_not_repeated(project, pbs):
    configure(project, pbs)
    pbs.set("mute", True)
    go(project)
    inprocess.measure(project)
    assert_complete(project)
    assert len(pbs.submitted()) == 1


def test_ctrl_c_cancels_the_job(project, cluster):
    configure(project, cluster)
    driver = start_and_reach_the_fourth(project)
    os.killpg(driver.pid, signal.SIGINT)
    output = project.finish(driver, ok=False)
    assert_lost_and_resumed(project, cluster, output, ["interrupted"], resume=Project.measure)


def test_a_second_driver_submits_nothing_and_a_killed_ones_job_is_taken_over(project, cluster):
    configure(project, cluster)
    first = start_and_reach_the_fourth(project)
    assert "another driver is already running" in project.measure(ok=False)
    first.kill()
    first.wait()
    second = project.start_snakemake(SUMMARY)
    until(lambda: "taking over" in second.output())
    go(project)
    project.finish(second)
    assert_complete(project)
    assert len(cluster.submitted()) == 1


@pytest.mark.parametrize("queued", [False, True], ids=["running", "queued"])
def test_a_killed_drivers_job_is_taken_over_after_snakemakes_folder_was_deleted(project, slurm, queued):
    configure(project, slurm)
    slurm.hold_all(queued)
    first = project.start_snakemake(SUMMARY) if queued else start_and_reach_the_fourth(project)
    until(lambda: "submitted job" in first.output())
    first.kill()
    first.wait()
    shutil.rmtree(project.path / ".snakemake")
    second = project.start_snakemake(SUMMARY)
    until(lambda: "taking over" in second.output())
    go(project)
    slurm.hold_all(False)
    project.finish(second)
    assert_complete(project)
    assert len(slurm.submitted()) == 1


def test_a_queued_job_measures_what_was_submitted(project, cluster):
    configure(project, cluster)
    go(project)
    cluster.hold_all(True)
    driver = project.start_snakemake(SUMMARY)
    until(cluster.live)
    for name in ("config/config.yaml", "work.sh", "Snakefile"):
        project.write(name, "}{ nonsense")
    cluster.hold_all(False)
    project.finish(driver)
    assert_complete(project)


def test_a_large_input_that_changes_in_the_queue_is_not_measured(project, pbs, driver):
    project.configure(
        "{machines: {c: {scheduler: pbs}}, kernels: {k: {run: wc -c big}, other: {run: 'true'}}}"
    )
    with (project.path / "big").open("wb") as file:
        file.truncate(40 << 20)
    pbs.hold_all(True)
    driver.start("pbs")
    until(pbs.live)
    (project.path / "big").write_text("edited")
    pbs.hold_all(False)
    assert driver.finish()
    assert "big changed after" in project.row(kernel="k", status="pending")["detail"]
    assert project.row(kernel="other")["status"] == "ok"


@pytest.mark.parametrize("in_time", [True, False])
def test_records_that_appear_late(project, cluster, in_time):
    """The driver is stopped while the job ends, and a record is hidden from it."""
    configure(project, cluster)
    project.profile += ["--latency-wait", "60" if in_time else "1"]
    driver = start_and_reach_the_fourth(project)
    until(lambda: "submitted job" in driver.output())
    psutil.Process(driver.pid).suspend()
    go(project)
    until(lambda: not cluster.live())
    (folder,) = (project.path / "store/c").iterdir()
    folder.rename(hidden := project.outside / "hidden")
    psutil.Process(driver.pid).resume()
    if in_time:
        with pytest.raises(subprocess.TimeoutExpired):
            driver.wait(2)
    else:
        assert "raise --latency-wait" in project.finish(driver, ok=False)
    hidden.rename(folder)
    project.finish(driver) if in_time else project.measure()
    assert_complete(project)


def test_a_full_disk_damages_no_record(project, pbs):
    if subprocess.run([needs.program("unshare"), "-Urm", "true"]).returncode:
        needs.absent("user namespaces are not allowed")
    project.configure("""
        machines: {c: {scheduler: pbs}}
        repeats: 4
        kernels: {k: {run: 'seq 20000; echo x >>$TRACE; echo rate: 1', metrics: RATE}}
    """)
    small = f"mkdir store; mount -t tmpfs -o size=256k none store; snakemake {SUMMARY} --profile profiles/pbs"
    output = project.run(
        "unshare", "-Urm", "sh", "-c", f"{small}; status=$?; cp -a store kept; exit $status", ok=False
    )
    assert "No space left on device" in output
    assert "after 2 repeats" in project.row(status="pending")["detail"]
    shutil.copytree(project.path / "kept", project.path / "store", dirs_exist_ok=True)
    project.take_trace()
    assert "damaged" not in project.measure()
    assert project.row(metric="rate")["n"] == "4"
    assert len(project.trace()) == 2


def test_slow_builds_are_made_once_and_do_not_count_as_too_long(project, pbs):
    project.configure("""
        machines: {c: {scheduler: pbs, walltime: 12s}}
        repeats: 2
        kernels: {k: {build: 'sleep 3; echo {x} >>$TRACE', run: 'true', params: {x: [a, b, c, d]}}}
    """)
    inprocess.measure(project)
    assert [row["status"] for row in project.rows()] == ["ok"] * 4
    assert len(project.trace()) < 4 + len(
        pbs.submitted()
    )  # a job may end between a build and its last repeat


def test_a_job_that_failed_before_its_id_was_learnt(project, pbs):
    configure(project, pbs, "arch: sparc")
    pbs.set("mute", True)
    pbs.set("slow", True)
    assert "arch: sparc" in inprocess.measure(project, ok=False)
    assert len(pbs.submitted()) == 1


def test_a_killed_drivers_queued_job_is_cancelled_once_all_its_cells_are_edited(project, pbs):
    configure(project, pbs)
    go(project)
    pbs.hold_all(True)
    first = project.start_snakemake(SUMMARY)
    until(lambda: "submitted job" in first.output())
    first.kill()
    project.edit("echo started", "echo begun", "work.sh")
    second = project.start_snakemake(SUMMARY)
    until(lambda: pbs.live() == ["1.n060"])
    pbs.hold_all(False)
    project.finish(second)
    assert_complete(project)


def test_a_job_that_waits_too_long_is_left_for_the_next_invocation(project, pbs, monkeypatch):
    configure(project, pbs)
    go(project)
    pbs.hold_all(True)
    project.edit("repeats: 2", "repeats: 2\nmax_age: 1d")
    for name in ("PATH", "TRACE", "OUTSIDE"):
        monkeypatch.setenv(name, project.env[name])
    monkeypatch.chdir(project.path)
    plan = planned("pbs")
    plan.now -= 86400
    (folder,) = plan.batches
    assert "still queued" in see_through(folder, replace(SILENT, until=plan.until))
    driver = project.start_snakemake(SUMMARY)
    until(lambda: "taking over" in driver.output())
    pbs.hold_all(False)
    project.finish(driver)
    assert len(pbs.submitted()) == 1
    assert_complete(project)


def test_a_folder_whose_removal_was_cut_short_holds_up_no_later_job(project, pbs):
    configure(project, pbs)
    go(project)
    project.write(".benchgrid-jobs/c/half-removed/job.id", "")
    inprocess.measure(project)
    assert_complete(project)
    assert not (project.path / ".benchgrid-jobs/c/half-removed").exists()
