"""Sharing work out among processes."""

import os
import select
import subprocess
import sys

import pytest

from benchgrid.base import workers
from benchgrid.base.errors import BenchgridError


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_A_WORKER", 1e-9)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1})


def test_short_work_starts_no_process():
    assert set(workers.shared_out(lambda _: os.getpid(), range(100))) == {os.getpid()}


@pytest.mark.usefixtures("eager")
def test_long_work_is_done_elsewhere_and_comes_back_in_order():
    answers = list(workers.shared_out(lambda item: (item, os.getpid()), range(20)))
    assert [item for item, _ in answers] == list(range(20))
    assert answers[-1][1] != os.getpid()


@pytest.mark.usefixtures("eager")
def test_an_error_in_a_worker_reaches_the_caller():
    def refuse(item):
        if item == 5:
            raise BenchgridError("a newer format")

    with pytest.raises(BenchgridError, match="a newer format"):
        list(workers.shared_out(refuse, range(9)))


def test_the_workers_end_with_a_killed_parent():
    script = """if True:
        import os, time
        from benchgrid.base import workers
        workers._WORTH_A_WORKER, os.sched_getaffinity = 1e-9, lambda _: {0, 1}
        list(workers.shared_out(lambda item: item and (os.write(1, b"."), time.sleep(40)), range(3)))
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.read(2) == b".."
        parent.kill()
        # The pipe ends once no worker holds it.
        assert select.select([parent.stdout], [], [], 20)[0] and not parent.stdout.read()
