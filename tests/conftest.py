import os

import pytest
from hypothesis import settings

import needs
from benchgrid.submit import watch
from support.pbs import PBSCluster
from support.project import Project
from support.slurm import SlurmCluster

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Tests that run side by side must not wait for each other's cells.
os.environ["BENCHGRID_NODE_LOCK"] = f"tests-{os.getpid()}"


@pytest.fixture(autouse=True)
def no_earlier_cluster():
    """Until it is collected, an earlier test's watch remembers the nodes and limits of its cluster."""
    watch._watches.clear()


@pytest.fixture
def project(tmp_path):
    needs.view()
    made = Project(tmp_path / "project", tmp_path)
    yield made
    made.clean_up()


@pytest.fixture(scope="session")
def slurm_cluster():
    cluster = SlurmCluster()
    yield cluster
    cluster.stop()


@pytest.fixture(scope="session")
def accounted_slurm_cluster():
    cluster = SlurmCluster(accounting=True)
    yield cluster
    cluster.stop()


def _on_slurm(cluster, project):
    project.env |= cluster.env
    project.profile = ["--profile", "profiles/slurm"]
    yield cluster
    project.clean_up()
    cluster.reset()


@pytest.fixture
def slurm(slurm_cluster, project):
    yield from _on_slurm(slurm_cluster, project)


@pytest.fixture
def accounted_slurm(accounted_slurm_cluster, project):
    """A Slurm with a database, whose `accounting.limit` sets limits of the default QOS."""
    yield from _on_slurm(accounted_slurm_cluster, project)


@pytest.fixture
def pbs(tmp_path, project):
    cluster = PBSCluster(tmp_path / "pbs")
    project.env |= cluster.env
    project.profile = ["--profile", "profiles/pbs"]
    yield cluster
    project.clean_up()
    cluster.stop()


@pytest.fixture(params=["slurm", "pbs"])
def cluster(request):
    """One suite runs over every scheduler."""
    return request.getfixturevalue(request.param)
