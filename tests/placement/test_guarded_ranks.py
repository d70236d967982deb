"""The project is read-only in containers, and for ranks that a scheduler or ssh starts."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import needs
from benchgrid.measure import apptainer, read_only
from support import systems
from support.images import apptainer_env
from support.project import MPI_ON_LOOPBACK


@pytest.fixture
def data(project):
    if not read_only.ReadOnly(str(project.path)).is_possible():
        needs.absent("this user may make no mount namespace")
    project.write("data/result.h5", "old")
    project.write("state/count", "0")
    project.write("write.sh", 'echo new >"$1"')
    project.env["DATA"] = str(project.path / "data")
    # Nothing that benchgrid reads says where this program writes.
    project.write(settings := project.outside / "settings", f"echo new >{project.path}/data/result.h5")
    source = f'int system(); int main() {{ return !!system(". {settings}"); }}'
    subprocess.run([needs.program("cc"), "-xc", "-", "-o", project.path / "solver"], input=source, text=True)
    return project.path / "data/result.h5"


def assert_only_readers_are_ok(rows, data):
    assert data.read_text() == "old"
    for name, row in rows.items():
        if name.startswith("read"):
            assert row["status"] == "ok", row["detail"]
        else:
            assert row["status"] == "failed" and "if in_place lists it" in row["detail"], row


def test_the_ranks_of_a_slurm_job_cannot_write_to_the_project(project, slurm, measure, said, data, two_cpus):
    for name in ("mpirun.openmpi", "mpirun.mpich"):
        needs.program(name)
    project.write("second.sh", 'test $(hostname) = n1 || echo new >"$1"')
    project.write("hidden", '#!/bin/sh\nexec srun "$@"\n', executable=True)
    config = f"""
        machines: {{c: {{scheduler: slurm, env: {{HYDRA_IFACE: lo}}}}}}
        kernels:
          plain: {{run: sh write.sh $DATA/result.h5}}
          launcher: {{launcher: srun, run: sh write.sh $DATA/result.h5}}
          hidden: {{launcher: ./hidden, run: sh write.sh $DATA/result.h5}}
          in_run: {{run: srun sh write.sh $DATA/result.h5}}
          by_its_settings: {{launcher: srun, run: ./solver, resources: {{nodes: 2}}}}
          by_its_settings_in_run: {{run: srun ./solver, resources: {{ranks: 2}}}}
          by_its_settings_beside_mpirun:
            run: ./solver; mpirun.openmpi -np 2 --map-by node true
            resources: {{nodes: 2}}
          remote: &two {{launcher: srun, run: sh second.sh $DATA/result.h5, resources: {{nodes: 2}}}}
          open_mpi: {{<<: *two, launcher: mpirun.openmpi -np 2 --map-by node}}
          mpich: {{<<: *two, launcher: mpirun.mpich -np 2}}
          remote_in_run: {{run: srun sh second.sh $DATA/result.h5, resources: {{nodes: 2}}}}
          reader:
            launcher: srun
            run: |
              SAY view $(hostname) $(readlink /proc/self/ns/mnt)
              cat $DATA/result.h5
              SAY had $LD_LIBRARY_PATH ${{LC_CTYPE-none}} ${{BENCHGRID_BEGAN-0}}
              SAY cpus CPUS
              echo 1 >{project.path}/state/count
              sleep 1
            in_place: state
            env: {{LD_LIBRARY_PATH: /its/own, LC_ALL: '', LANG: C}}
            resources: {{nodes: 2, ranks: 4}}
          reader_in_run: {{run: srun -n 2 cat $DATA/result.h5, resources: {{ranks: 2}}}}
    """
    project.env.pop("LC_CTYPE", None)
    rows = measure(config, "slurm")
    assert_only_readers_are_ok(rows, data)
    assert [view.split()[0] for view in said("view")] == ["n1", "n2"]  # a node's ranks share one
    assert said("had") == ["/its/own none 0"]
    assert [line.split()[0] for line in said("cpus")] == list(two_cpus)
    assert (project.path / "state/count").read_text() == "1\n"
    record = project.benchgrid("show", "--record", rows["reader_in_run"]["run"])
    assert "python" not in json.dumps(json.loads(record)["software"])


def test_a_slurm_job_starts_no_process_past_the_view(project, slurm, measure, data, two_cpus):
    srun, mpich = needs.program("srun"), needs.program("mpirun.mpich")
    needs.program("mpirun.openmpi")
    project.write("second.sh", 'test $(hostname) = n1 || echo new >"$1"')
    project.write("../prolog", "#!/bin/sh\necho export PROLOG=ran\n", executable=True)
    config = f"""
        timeout: 30s
        machines: {{c: {{scheduler: slurm, env: {{HYDRA_IFACE: lo}}}}}}
        kernels:
          barred_by_path: {{run: {srun} sh write.sh $DATA/result.h5}}
          barred_after_a_reset: {{run: PATH=/usr/bin:/bin srun sh write.sh $DATA/result.h5}}
          barred_in_silence: {{run: '{srun} sh write.sh $DATA/result.h5 2>/dev/null || true'}}
          barred_build: {{build: srun sh write.sh $DATA/result.h5, run: 'true'}}
          barred_in_a_rank: {{launcher: srun, run: srun --overlap sh write.sh $DATA/result.h5}}
          barred_mpich: &two {{run: {mpich} -np 2 sh second.sh $DATA/result.h5, resources: {{nodes: 2}}}}
          open_mpi: {{<<: *two, run: mpirun.openmpi -np 2 --map-by node sh second.sh $DATA/result.h5}}
          mpich: {{<<: *two, run: mpirun.mpich -np 2 sh second.sh $DATA/result.h5}}
          setup: {{<<: *two, setup: sh write.sh $DATA/result.h5, launcher: srun, run: 'true'}}
          reader_in_setup: {{<<: *two, setup: cat $DATA/result.h5, launcher: srun, run: 'true'}}
          reader_open_mpi: {{<<: *two, run: mpirun.openmpi -np 2 --map-by node cat $DATA/result.h5}}
          reader_mpich: {{<<: *two, run: mpirun.mpich -np 2 cat $DATA/result.h5}}
          reader_with_a_prolog:
            setup: export SLURM_TASK_PROLOG={project.outside}/prolog
            run: srun printenv PROLOG DATA
          reader_of_copies: {{in_place: state, build: {srun} cat data/result.h5, run: 'true'}}
    """
    rows = measure(config, "slurm")
    for name in [name for name in rows if name.startswith("barred")]:
        assert "had srun start tasks that could change the project" in rows.pop(name)["detail"], name
    assert_only_readers_are_ok(rows, data)


def test_without_namespaces_ranks_get_a_view_unless_it_would_separate_them(
    project, slurm, measure, data, two_cpus
):
    needs.program("mpirun.openmpi")
    project.write("second.sh", 'test $(hostname) = n1 || echo new >"$1"')
    config = f"""
        machines: {{c: {{scheduler: slurm, python: {systems.without_namespaces(project.outside)}}}}}
        kernels:
          remote: &two {{launcher: srun, run: sh second.sh $DATA/result.h5, resources: {{nodes: 2}}}}
          reader: {{<<: *two, run: cat $DATA/result.h5}}
          children: {{run: mpirun.openmpi -np 2 sh write.sh $DATA/result.h5, resources: {{ranks: 2}}}}
          reader_children: {{run: mpirun.openmpi -np 2 cat $DATA/result.h5, resources: {{ranks: 2}}}}
          copies: &copies {{launcher: srun, run: cat data/result.h5, resources: {{ranks: 2}}}}
          reader_of_copies: {{<<: *copies, read_only_view: if_possible}}
          by_its_settings_in_run: {{run: srun ./solver}}
          side_by_side: {{launcher: srun, run: sh write.sh $DATA/result.h5, resources: {{ranks: 2}}}}
          in_run: {{run: srun sh write.sh $DATA/result.h5}}
    """
    rows = measure(config, "slurm")
    assert "Landlock's, which the ranks of a node cannot share" in rows.pop("side_by_side")["detail"]
    assert "read_only_view: if_possible" in rows.pop("copies")["detail"]
    for name in ("in_run", "by_its_settings_in_run"):
        assert "had srun start tasks that could change the project" in rows.pop(name)["detail"]
    assert_only_readers_are_ok(rows, data)


def test_a_rank_that_ssh_starts_cannot_write_to_the_project(project, pbs, measure, data):
    needs.program("mpirun.openmpi")
    pbs.set_nodes({name: {"ncpus": 2, "ngpus": 0, "mem": "16gb"} for name in ("localhost", "127.0.0.2")})
    login = " ".join(f"{name}={value}" for name, value in MPI_ON_LOOPBACK.items())
    project.write(
        "../login", f'#!/bin/sh\nshift\nexec env -i PATH=/usr/bin {login} sh -c "$*"\n', executable=True
    )
    project.env["OMPI_MCA_plm_rsh_agent"] = str(project.outside / "login")
    config = f"""
        machines: {{c: {{scheduler: pbs}}}}
        kernels:
          k:
            launcher: mpirun.openmpi -np 2
            run: test $OMPI_COMM_WORLD_RANK = 0 || sh write.sh {data}
            resources: {{ranks: 2, nodes: 2}}
    """
    own = f"run: mpirun.openmpi -np 2 sh write.sh {data}, resources: {{ranks: 2, nodes: 2}}"
    rows = measure(f"{config}      in_run: {{{own}}}", "pbs")
    assert "reaches the further nodes by itself" in rows.pop("in_run")["detail"]
    assert_only_readers_are_ok(rows, data)


def test_a_container_cannot_write_to_the_project_under_any_name(project, measure, data):
    image = os.environ.get("BENCHGRID_TEST_DEBIAN") or needs.absent("BENCHGRID_TEST_DEBIAN names no image")
    needs.program("mpirun.openmpi")
    project.env |= apptainer_env()
    here = project.path
    project.write("../far/mesh", "old")
    (here / "far").symlink_to(project.outside / "far")
    rows = measure(f"""
        container: {image}
        kernels:
          plain: {{run: sh write.sh $DATA/result.h5}}
          by_its_settings: {{run: ./solver, container_args: [--bind, {here.parent}]}}
          linked: {{run: sh write.sh {here}/far/mesh, container_args: [--bind, {here.parent}]}}
          build: {{build: rm $DATA/result.h5, run: 'true'}}
          rank: {{launcher: mpirun.openmpi -np 1, run: sh write.sh $DATA/result.h5}}
          same: {{run: sh write.sh {data}, container_args: [--containall, --bind, {here}]}}
          bound: {{run: sh write.sh /d/result.h5, container_args: [-B, '/etc:/e,{here}/data:/d:rw']}}
          above: {{run: sh write.sh /mnt/project/data/result.h5, container_args: '--bind={here.parent}:/mnt'}}
          joined: {{run: sh write.sh /p/data/result.h5, container_args: '-eB{here}:/p'}}
          variable:
            launcher: env APPTAINER_BIND={here}:/p
            run: sh write.sh /p/data/result.h5
          mounted: {{run: sh write.sh /r, container_args: [--mount, 'type=bind,src={data},dst=/r']}}
          reader:
            build: cp $DATA/result.h5 built
            run: cat built $DATA/result.h5 >/p/state/count; touch own $TMPDIR/own
            in_place: state
            container_args: [--bind, '{here}:/p']
    """)
    assert_only_readers_are_ok(rows, data)
    assert (here / "state/count").read_text() == "oldold"


def test_an_images_own_folder_gives_way_only_to_a_bind_of_the_site(tmp_path, monkeypatch):
    image = os.environ.get("BENCHGRID_TEST_DEBIAN") or needs.absent("BENCHGRID_TEST_DEBIAN names no image")
    for name, text in apptainer_env().items():
        monkeypatch.setenv(name, text)
    (tmp_path / "of-the-host").touch()
    assert apptainer.has_its_own(image, "/opt", "/opt/of-the-host")
    apptainer.has_its_own.cache_clear()
    monkeypatch.setenv("APPTAINER_BIND", f"{tmp_path}:/opt")
    assert not apptainer.has_its_own(image, "/opt", "/opt/of-the-host")


def test_data_that_a_container_reads_through_a_bind_makes_it_due(project, measure):
    image = os.environ.get("BENCHGRID_TEST_DEBIAN") or needs.absent("BENCHGRID_TEST_DEBIAN names no image")
    project.env |= apptainer_env()
    kernel = f"{{run: cat /opt/d/rate, container_args: [-B, '{project.outside}/d:/opt/d'], metrics: RATE}}"
    project.configure(f"{{repeats: 1, container: {image}, kernels: {{k: {kernel}}}}}")
    for rate in (1, 2):
        project.write("../d/rate", f"rate: {rate}")
        measure()
        assert project.values("kernel") == {"k": rate * 1e9}


def test_an_ordinary_users_ranks_can_read_each_others_memory_in_the_view():
    """MPI passes large messages in that way, which separate namespaces would forbid."""
    if os.getuid():
        pytest.skip("only root can become another user")
    if not os.access(python := "/usr/bin/python3", os.X_OK):
        needs.absent("an ordinary user has no Python")
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        package = Path(read_only.__file__).parents[1]
        for part in ("base", "measure"):
            shutil.copytree(package / part, f"{top}/code/benchgrid/{part}")
        Path(top, "project").mkdir()
        subprocess.run(["chown", "-R", "65534:65534", top], check=True)
        rank = """
            echo $$ >pid$1; until [ -s pid$2 ]; do sleep 0.01; done
            [ -w project ] && echo writable; head -c0 /proc/$(cat pid$2)/mem && echo shared
            : >done$1; until [ -e done$2 ]; do sleep 0.01; done
        """
        program = f"""if 1:
            import subprocess, sys; sys.path.insert(0, "code")
            from pathlib import Path
            from benchgrid.measure.placing.rank_view import entering
            from benchgrid.measure.read_only import ReadOnly
            line = entering(ReadOnly("{top}/project"), Path("{top}"), "/bin/bash rank $1 $2")
            Path("rank").write_text(line + sys.argv[1])
            subprocess.run("bash rank 0 1 & bash rank 1 0; wait", shell=True)
        """
        ordinary = {"user": 65534, "group": 65534, "cwd": top, "capture_output": True, "text": True}
        done = subprocess.run([python, "-c", program, rank], timeout=60, **ordinary)
        assert done.stdout.split() == ["shared", "shared"], done.stderr
