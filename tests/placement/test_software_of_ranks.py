"""Software that only some of a wide cell's ranks use counts too, on whichever node they run."""

import glob
import os
import subprocess

import pytest

import needs
from support.programs import LINGERS, gives
from support.project import MPI_ON_LOOPBACK


@pytest.fixture
def install(project):
    """Puts a version of the program, of its library or of a Python module where no text names it."""
    app = project.outside / "app"
    project.write("../where", str(app))
    project.write("../app/mine.py", "")
    project.write(
        "go.sh",
        '#!/bin/bash\n[ "$1" = 0 ] && exit\nread -r app <$OUTSIDE/where\n'
        "export PATH=$app:$PATH PYTHONPATH=$PYTHONPATH:$app; solver; python3 -Bc 'import mine'\n",
        executable=True,
    )

    def install(name, version):
        if name == "mine.py":
            return project.write("../app/mine.py", f"version = {version}")
        if name == "solver":
            source, options = (
                f"{LINGERS}int version = {version};",
                [f"-L{app}", "-lrate", f"-Wl,-rpath,{app}"],
            )
        else:
            source, options = gives(version), ["-shared"]
        command = [needs.program("cc"), "-xc", "-", "-o", app / name, *options]
        return subprocess.run(command, input=source, text=True, check=True)

    install("librate.so", 1)
    install("solver", 1)
    return install


def assert_due_by_each_part(project, install, rows):
    assert rows["k"]["status"] == "ok", rows["k"]["detail"]
    assert "No cell is due" in project.snakemake("-n")
    for name in ("solver", "librate.so", "mine.py"):
        assert name not in project.snakemake("-n")
        install(name, 22)
        assert name in project.snakemake("-n")


def test_what_only_a_late_rank_runs_makes_the_cell_due(project, slurm, measure, install, two_cpus):
    project.write("late.sh", 'PMI_RANK=$((500 * SLURM_PROCID)) exec "$@"')
    config = """
        machines: {c: {scheduler: slurm}}
        kernels:
          k: {launcher: srun sh late.sh, run: ./go.sh $SLURM_PROCID, resources: {nodes: 2}}
    """
    assert_due_by_each_part(project, install, measure(config, "slurm"))


def test_what_only_a_rank_behind_ssh_runs_makes_the_cell_due(project, pbs, measure, install):
    """A login passes none of the job's variables on, so such a rank inherits no tracing."""
    needs.program("mpirun.openmpi")
    pbs.set_nodes({name: {"ncpus": 2, "ngpus": 0, "mem": "16gb"} for name in ("localhost", "127.0.0.2")})
    given = MPI_ON_LOOPBACK | {"PATH": "/usr/bin", "OUTSIDE": project.outside}
    login = " ".join(f"{name}={value}" for name, value in given.items())
    on_its_own_host = f"unshare -u sh -c 'hostname 127.0.0.2; exec \"$@\"' sh env -i {login}"
    if os.getuid():
        pytest.skip("only root can give the second node a name of its own")
    project.write("../login", f'#!/bin/sh\nshift\nexec {on_its_own_host} sh -c "$*"\n', executable=True)
    project.env["OMPI_MCA_plm_rsh_agent"] = str(project.outside / "login")
    config = """
        machines: {c: {scheduler: pbs}}
        kernels:
          k:
            run: mpirun.openmpi -np 2 sh -c './go.sh $OMPI_COMM_WORLD_RANK'
            resources: {ranks: 2, nodes: 2}
    """
    assert_due_by_each_part(project, install, measure(config, "pbs"))


def test_a_rank_that_fails_leaves_nothing_in_its_nodes_memory(project, slurm, measure, said, two_cpus):
    config = """
        machines: {c: {scheduler: slurm}}
        kernels:
          k: {launcher: srun, run: 'SAY in $LD_DEBUG_OUTPUT; exit 3', resources: {nodes: 2}}
    """
    assert "status 3" in measure(config, "slurm")["k"]["detail"]
    folders = [os.path.dirname(path) for path in said("in")]
    assert folders and all(folder.startswith("/dev/shm/") for folder in folders)
    assert not any(map(glob.glob, folders))
