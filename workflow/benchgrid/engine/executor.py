"""The executor that sees batches through Slurm or PBS.

A batch's job runs the frozen batch and not Snakemake, which would read the live workflow, cost seconds of
each allocation, and need the submit host's Python on the node. Any other job is of a user's own rule, and
runs on the submit host.
"""

import os
import shlex
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

from snakemake_interface_executor_plugins.executors.base import SubmittedJobInfo
from snakemake_interface_executor_plugins.executors.real import RealExecutor
from snakemake_interface_executor_plugins.settings import ExecMode

from benchgrid.engine.turns import Turns

# The resource that marks a batch's job. It holds the time until which a queued job is waited for, or 0.
WAIT_UNTIL = "benchgrid_until"


class Executor(RealExecutor):
    def __post_init__(self) -> None:
        self._stop = threading.Event()
        self._threads: list[threading.Thread] = []
        self._turns = Turns(len(os.sched_getaffinity(0)))

    def run_job(self, job: Any) -> None:
        is_batch = job.resources.get(WAIT_UNTIL) is not None
        self.report_job_submission(info := SubmittedJobInfo(job), register_job=False)
        thread = threading.Thread(
            target=self._attend, args=(info, self._batch if is_batch else self._own_rule)
        )
        self._threads.append(thread)
        thread.start()

    def _attend(self, info: SubmittedJobInfo, work: Callable[[Any], bool]) -> None:
        try:
            succeeded = work(info.job)
        except Exception as error:
            self.workflow.scheduler.executor_error_callback(error)
            return
        if succeeded:
            self.report_job_success(info)
        else:
            self.report_job_error(info)

    def _batch(self, job: Any) -> bool:
        from benchgrid.base.folders import BatchFolder
        from benchgrid.engine.internals import latency_wait
        from benchgrid.engine.stages import ON_A_BATCH
        from benchgrid.engine.voice import Voice
        from benchgrid.submit.patience import Patience

        voice = Voice(Path(job.log[0]))
        until = job.resources.get(WAIT_UNTIL) or float("inf")
        patience = Patience(voice.say, self._stop, latency_wait(self.workflow), until)
        *_, stage, folder = job.params.command
        with self._turns.of_a_batch():
            return ON_A_BATCH[stage](BatchFolder(Path(folder)), patience)

    def _own_rule(self, job: Any) -> bool:
        with self._turns.of_a_rule(job.threads):
            if self._stop.is_set():
                return False
            with subprocess.Popen(f"exec env {self.format_job_exec(job)}", shell=True) as process:
                while process.poll() is None:
                    if self._stop.wait(0.1):
                        process.terminate()
                        break
            return process.returncode == 0

    @property
    def cores(self) -> str:
        return "all"

    @property
    def job_specific_local_groupid(self) -> bool:
        return False

    def get_python_executable(self) -> str:
        return shlex.quote(sys.executable)

    def get_exec_mode(self) -> ExecMode:
        return ExecMode.SUBPROCESS

    def cancel(self) -> None:
        self._stop.set()
        self.shutdown()

    def shutdown(self) -> None:
        for thread in self._threads:
            thread.join()
