import pytest

from support.bench import bench as bench
from support.guarded import data as data
from support.guarded import namespaces as namespaces
from support.guarded import no_view as no_view
from support.guarded import view as view


@pytest.fixture
def bench_slurm(slurm_cluster, bench, monkeypatch):
    for name, value in slurm_cluster.env.items():
        monkeypatch.setenv(name, value)
    yield slurm_cluster
    slurm_cluster.reset()
