import os

import pytest
from hypothesis import settings

from support.pbs import PBSCluster
from support.project import Project
from support.slurm import SlurmCluster

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# Tests that run side by side must not wait for each other's cells.
os.environ["BENCHGRID_NODE_LOCK"] = f"tests-{os.getpid()}"


@pytest.fixture
def project(tmp_path):
    made = Project(tmp_path / "project", tmp_path)
    yield made
    made.clean_up()


@pytest.fixture(scope="session")
def slurm_cluster():
    cluster = SlurmCluster()
    yield cluster
    cluster.stop()


@pytest.fixture
def slurm(slurm_cluster, project):
    project.env |= slurm_cluster.env
    project.profile = ["--profile", "profiles/slurm"]
    yield slurm_cluster
    project.clean_up()
    slurm_cluster.reset()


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
