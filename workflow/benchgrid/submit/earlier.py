"""What earlier invocations left of their batches."""

import time
from pathlib import Path

from benchgrid.base.folders import BatchFolder
from benchgrid.model.batch import Batch
from benchgrid.plan.project import Project
from benchgrid.submit import local, shelter
from benchgrid.submit.follow import Follower
from benchgrid.submit.freeze import read_batch
from benchgrid.submit.patience import Lost, Patience
from benchgrid.submit.scheduler import Refused


def living_batches(
    batches: Path, project: Project, scheduler: str, patience: Patience
) -> dict[BatchFolder, Batch]:
    """The batches of a killed driver whose jobs still live. What is left of others is removed."""
    local.await_earlier_batches()
    shelter.link_again(batches)
    began, followers = time.monotonic(), []
    living, current = {}, {task.cell: task.fingerprint for task in project.tasks}
    for folder in map(BatchFolder, sorted(batches.glob("*/*"))):
        if not folder.job_id.exists():
            shelter.remove(folder)
            continue
        try:
            batch = read_batch(folder)
        except FileNotFoundError:  # a kill cut its removal short
            shelter.remove(folder)
            continue
        except (KeyError, TypeError):  # another release froze it, and its job may still need the folder
            continue
        if batch.scheduler != scheduler:
            continue
        # While an earlier follower exists, the next shares the scheduler's answer.
        followers.append(follower := Follower(batch, folder, patience))
        try:
            job = follower.live_job(began)
        except (Refused, Lost):  # it may live, and nothing can be submitted now either
            continue
        edited = all(current.get(task.cell, task.fingerprint) != task.fingerprint for task in batch.tasks)
        if not job:
            shelter.remove(folder)
        elif batch.store != str(project.store.absolute()):  # this project is a copy of the job's own
            continue
        elif job.phase != "running" and edited:
            patience.say(f"{batch.machine}: every cell of the queued job {job.id} has been edited since")
            follower.cancel()
        else:
            living[folder] = batch
    return living
