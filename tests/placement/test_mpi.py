"""Real Open MPI and MPICH, on the host and around Apptainer."""

import os
import shutil
import subprocess

import pytest

import needs
from support.images import apptainer_env, busybox_definition


@pytest.mark.parametrize("mpirun", ["mpirun.openmpi", "mpirun.mpich"])
def test_each_rank_has_a_core_its_variables_and_the_cells_gpus(project, measure, said, two_cpus, mpirun):
    needs.program(mpirun)
    needs.program("numactl")
    project.env["CUDA_VISIBLE_DEVICES"] = "0,1,2,3"
    rows = measure(f"""
        kernels:
          ranks:
            launcher: {mpirun} -np {{ranks}}
            run: SAY ranks{{ranks}} CPUS $A $OMP_NUM_THREADS $CUDA_VISIBLE_DEVICES
            params: {{ranks: 2, threads: 1, gpus: 1}}
            env: {{A: a, OMP_PLACES: cores}}
          threads:
            launcher: {mpirun} -np 1
            run: SAY threads $(env -i nproc) $OMP_PLACES
            params: {{threads: 2}}
          numa:
            launcher: {mpirun} -np {{np}}
            run: SAY numa $(numactl -s | grep policy)
            numa: 0
            params: {{np: 2}}
          crowded: {{launcher: {mpirun} -np 1 --bind-to hwthread, run: 'true', params: {{threads: 2}}}}
    """)
    failed = {name: row["detail"] for name, row in rows.items() if row["status"] != "ok"}
    assert list(failed) == ["crowded 2"], failed
    assert said("ranks2") == [f"{cpu} a 1 0" for cpu in two_cpus]
    assert (said("threads"), said("numa")) == (["2 threads"], ["policy: bind"])
    assert "2 ranks" in rows["numa 2"]["ran_on"]


@pytest.mark.parametrize("mpirun", ["mpirun.openmpi", "mpirun.mpich"])
def test_ranks_that_run_starts_itself_are_checked(project, measure, said, two_cpus, mpirun):
    needs.program(mpirun)
    project.write("job.sh", f"#!/bin/sh\n{mpirun} -np $1 true\n", executable=True)
    project.write("here", "#!/bin/sh\n", executable=True)
    by_name = "here" if "openmpi" in mpirun else "./here"
    rows = measure(f"""
        kernels:
          honest: {{run: '{mpirun} -np 1 true; {mpirun} -np {{ranks}} {by_name}', params: {{ranks: 2}}}}
          unstated: {{run: {mpirun} -np 2 true}}
          threads: {{run: "{mpirun} -np 1 sh -c 'SAY threads $(env -i nproc)'", params: {{threads: 2}}}}
          few: {{run: {mpirun} -np 1 true, resources: {{ranks: 2}}}}
          script: {{run: './job.sh {{n}}', params: {{n: [1, 2]}}, resources: {{ranks: 2}}}}
          many: {{run: {mpirun} -np 2 true, params: {{ranks: 1}}}}
          parts: {{run: 'timeout 60 {mpirun} -np 1 true : -np 1 ./here -n 3', resources: {{ranks: 2}}}}
          pointed: {{run: {mpirun} -np 2 $BENCHGRID_AS_RANK true, resources: {{ranks: 2}}}}
          bound: {{run: "{mpirun} -np 2 bash -c 'SAY bound CPUS'", resources: {{ranks: 2}}, bind: spread}}
          left: {{launcher: {mpirun} -np 2, run: 'sh -c "sleep 30 &"'}}
    """)
    failed = {name: row["detail"].split(";")[0] for name, row in rows.items() if row["status"] != "ok"}
    too_few = "the cell has 2 ranks on 1 node, but `run` started 1 rank on 1 node"
    too_many = "the cell has 1 rank on 1 node, but `run` started 2 ranks on 1 node"
    assert "sleep still ran in the background" in failed.pop("left")
    assert said("bound") == list(two_cpus)
    assert failed == {"few": too_few, "script 1": too_few, "many 1": too_many}
    assert "2 ranks" in rows["script 2"]["ran_on"] and said("threads") == ["2"]
    again = measure()
    assert all(again[name]["run"] == row["run"] for name, row in rows.items() if row["status"] == "ok")


@pytest.mark.parametrize("mpirun", ["mpirun.openmpi", "mpirun.mpich"])
def test_a_launcher_in_run_passes_on_what_it_does_without_benchgrid(project, measure, said, two_cpus, mpirun):
    needs.program(mpirun)
    project.write("../hidden", f'#!/bin/sh\n{mpirun} -np 1 --bind-to hwthread "$@"\n', executable=True)
    rows = measure(f"""
        kernels:
          usual:
            setup: set -u; greet() {{ echo hello; }}; export -f greet
            env: {{real: double, word: a}}
            run: |
              echo in | {mpirun} -np 1 bash -c 'SAY usual $(greet) $real $word $(cat)'
              {mpirun} -np 1 sh -c 'exit 3' || SAY usual $?
              exec {mpirun} -np 2 printf x | SAY usual $(cat)
            params: {{ranks: 2}}
          branch: {{run: 'if [ {{ranks}} -gt 1 ]; then {mpirun} -np 2 true; fi', params: {{ranks: 1}}}}
          hidden: {{run: $OUTSIDE/hidden true, params: {{threads: 2}}}}
    """)
    failed = {name: row["detail"] for name, row in rows.items() if row["status"] != "ok"}
    assert list(failed) == ["hidden 2"] and "2 threads to 1 CPU" in failed["hidden 2"], failed
    assert said("usual") == ["3", "hello double a in", "xx"]


def test_a_helpers_launch_does_not_vouch_for_one_that_passed_the_hooks(project, measure, said, two_cpus):
    mpich, open_mpi = needs.program("mpirun.mpich"), needs.program("mpirun.openmpi")
    project.write("../agent", '#!/bin/sh\nBY=agent exec "$@"\n', executable=True)
    rows = measure(f"""
        kernels:
          by_path: &k {{run: mpirun.mpich -np 2 true; {mpich} -np 1 true, resources: {{ranks: 2}}}}
          other_path: {{<<: *k, run: 'mpirun.mpich -np 2 true; PATH=/usr/bin mpirun.mpich -np 1 true'}}
          nested: {{<<: *k, run: mpirun.mpich -np 2 env -u PMI_FD {mpich} -np 1 true}}
          open_mpi: {{<<: *k, run: {open_mpi} -np 2 true}}
          version: {{run: mpirun.mpich --version; {open_mpi} --version, params: {{threads: 2}}}}
          own_agent:
            <<: *k
            run: {open_mpi} -np 2 sh -c 'SAY own $BY'
            env: {{OMPI_MCA_orte_fork_agent: {project.outside}/agent}}
          overruled: {{run: {open_mpi} --mca orte_fork_agent env -np 2 true, params: {{ranks: 1}}}}
    """)
    failed = {name: row["detail"] for name, row in rows.items() if row["status"] != "ok"}
    assert sorted(failed) == ["by_path", "nested", "other_path", "overruled 1"], failed
    assert all("whose ranks were not observed" in detail for detail in failed.values()), failed
    assert said("own") == ["agent"]


def test_launches_count_together_only_if_they_run_at_one_time(project, measure, two_cpus):
    mpirun = os.path.basename(needs.program("mpirun.mpich"))
    # Each rank waits until two have arrived.
    project.write(
        "meet",
        "#!/bin/sh\ntouch at$$; until [ $(ls at* | wc -l) -gt 1 ]; do sleep 0.01; done\n",
        executable=True,
    )
    project.write("both.sh", f"for i in 1 2; do {mpirun} -np 1 ./meet & done; wait\n")
    rows = measure(f"""
        kernels:
          beside: {{run: sh both.sh, sources: meet, params: {{ranks: [1, 2]}}}}
          in_turn: {{run: "{mpirun} -np 1 true; {mpirun} -np 1 echo '&'", params: {{ranks: [1, 2]}}}}
          nested: {{run: {mpirun} -np 1 env -u PMI_FD {mpirun} -np 2 ./meet, params: {{ranks: 2}}}}
          version: {{launcher: {mpirun} -np 2, run: {mpirun} --version}}
    """)
    assert [name for name, row in rows.items() if row["status"] != "ok"] == ["beside 1", "in_turn 2"]


def test_ranks_that_are_worlds_of_their_own_are_no_mpi_job(project, slurm, measure, said, two_cpus):
    source = """#include <mpi.h>
        #include <stdio.h>
        int main() { int n; MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, &n); printf("rate: %d\\n", n);
        return MPI_Finalize(); }"""
    for mpi in ("mpich", "openmpi"):
        command = [needs.program(f"mpicc.{mpi}"), "-xc", "-", "-o", project.outside / mpi]
        subprocess.run(command, input=source, text=True, check=True)
    config = """
        machines: {c: {scheduler: slurm, env: {HYDRA_IFACE: lo}}, here: {}}
        kernels:
          bare: &k {launcher: srun, run: $OUTSIDE/mpich, resources: {ranks: 2}, machines: [c], metrics: WORLD}
          in_run: {<<: *k, launcher: '', run: srun -n 2 $OUTSIDE/mpich}
          pmi2: {<<: *k, launcher: srun --mpi=pmi2}
          copies: {<<: *k, launcher: srun --mpi=none}
          mpich: &here {<<: *k, machines: [here], launcher: mpirun.mpich -n 2}
          crossed: {<<: *here, launcher: mpirun.openmpi -n 2}
          open_mpi: {<<: *here, launcher: mpirun.openmpi -n 2, run: $OUTSIDE/openmpi}
          crossed_back: {<<: *here, run: $OUTSIDE/openmpi}
    """
    measure(config.replace("WORLD", "{rate: {pattern: 'rate: (.*)', take: min}}"), "slurm")
    failed = {name: row["detail"] for name, row in measure().items() if row["status"] != "ok"}
    assert sorted(failed) == ["bare", "crossed", "crossed_back", "in_run"], failed
    assert all("each was alone as rank 0 of 1" in detail for detail in failed.values()), failed
    worlds = {row["kernel"]: float(row["value"]) for row in project.rows(metric="rate", status="ok")}
    assert worlds == {"pmi2": 2, "copies": 1, "mpich": 2, "open_mpi": 2}


def test_the_functions_of_ranks_that_run_starts_are_sampled(project, measure, two_cpus):
    for name in ("mpirun.openmpi", "perf"):
        needs.program(name)
    measure("""
        kernels:
          k:
            run: mpirun.openmpi -np 2 awk 'BEGIN { for (i = 0; i < 3e6; i++); }'
            resources: {ranks: 2}
            counters: [hotspots]
    """)
    assert project.rows(metric="function_time"), project.rows()


def test_ranks_report_from_a_folder_with_spaces(project, measure, two_cpus):
    for name in ("mpirun.openmpi", "mpirun.mpich"):
        needs.program(name)
    (folder := project.outside / "my scratch").mkdir()
    rows = measure(f"""
        machines: {{here: {{workdir: {folder}}}}}
        kernels:
          agent: {{run: 'mpirun.openmpi -np 2 test -z "$(pwd | grep -v y.scratch)"', resources: {{ranks: 2}}}}
          pointed: {{run: mpirun.mpich -np 2 $BENCHGRID_AS_RANK true, resources: {{ranks: 2}}}}
    """)
    assert {row["status"] for row in rows.values()} == {"ok"}, [row["detail"] for row in rows.values()]


def test_intel_mpi_leaves_the_binding_to_the_cell_and_its_ranks_are_seen(project, measure, said, two_cpus):
    root = os.environ.get("BENCHGRID_TEST_INTEL_MPI") or pytest.skip("BENCHGRID_TEST_INTEL_MPI is not set")
    project.env |= {"PATH": f"{root}/bin:{project.env['PATH']}", "I_MPI_ROOT": root}
    mpirun = "mpirun -bootstrap fork -localhost 127.0.0.1 -hosts 127.0.0.1"
    rows = measure(f"""
        kernels:
          launched: {{launcher: {mpirun} -n 2, run: SAY launched CPUS}}
          copy: {{run: {mpirun.replace("mpirun", "mpiexec")} -n 2 true, resources: {{ranks: 2}}}}
          untaken: {{run: /bin/true || mpirun true, params: {{threads: 2}}}}
          inside: {{run: '{mpirun} -n {{n}} true', params: {{n: [1, 2]}}, resources: {{ranks: 2}}}}
    """)
    assert [name for name, row in rows.items() if row["status"] != "ok"] == ["inside 1"]
    assert said("launched") == list(two_cpus) and "2 ranks" in rows["inside 2"]["ran_on"]


def test_open_mpi_and_lmod_say_in_their_own_words_what_is_wrong(project, measure):
    needs.program("mpirun.openmpi")
    if not os.path.exists("/etc/profile.d/lmod.sh"):
        needs.absent("Lmod is not installed")
    rows = measure("""
        kernels:
          slots: {run: mpirun.openmpi -np 4000 true}
          rank: {launcher: mpirun.openmpi -np 1, run: 'echo no such mesh >&2; exit 3'}
          module: {setup: module load absent/1.0, run: 'true'}
    """)
    assert "There are not enough slots available" in rows["slots"]["detail"]
    assert rows["rank"]["detail"].endswith("no such mesh")
    assert 'The following module(s) are unknown: "absent/1.0"' in rows["module"]["detail"]


def test_ranks_in_an_image_without_bash(project, measure, two_cpus):
    needs.program("mpirun.openmpi")
    busybox_definition(project)
    project.env |= apptainer_env() | {"CUDA_VISIBLE_DEVICES": "0,1,2,3"}
    project.write(
        "own-gpu", '#!/bin/sh\nCUDA_VISIBLE_DEVICES=$OMPI_COMM_WORLD_RANK exec "$@"\n', executable=True
    )
    rows = measure("""
        container: envs/tiny.def
        kernels:
          threads:
            launcher: mpirun.openmpi -np 1
            run: test "$OMP_NUM_THREADS $A" = "2 a"
            params: {threads: 2}
            env: {A: a}
          ranks:
            launcher: mpirun.openmpi -np {ranks} ./own-gpu
            run: test $CUDA_VISIBLE_DEVICES = $OMPI_COMM_WORLD_RANK
            params: {ranks: 2, gpus: 2}
          contained: {run: 'true', container_args: --containall, params: {threads: 1}}
          background: {run: 'sleep 30 &'}
          forked: {run: $BENCHGRID_AS_RANK true & $BENCHGRID_AS_RANK true; wait, params: {ranks: 2}}
          server: &server {launcher: mpirun.openmpi -np 1, setup: 'sleep 300 &', run: 'true', timeout: 30s}
          beside: {<<: *server, run: 'sh -c "sleep 30 >/dev/null 2>&1 &"'}
    """)
    failed = {name: row["detail"] for name, row in rows.items() if row["status"] != "ok"}
    assert sorted(failed) == ["background", "beside"], failed
    assert all("sleep still ran in the background" in detail for detail in failed.values())
    assert "2 ranks" in rows["ranks 2 2"]["ran_on"] and "1 core" in rows["contained 1"]["ran_on"]

    # SingularityCE reads only its own variables.
    script = f"""#!/bin/bash
        unset ${{!APPTAINERENV_*}}
        exec {shutil.which("apptainer")} "$@"
    """
    project.write("../bin/apptainer", script, executable=True)
    project.env["PATH"] = f"{project.outside}/bin:{project.env['PATH']}"
    project.edit(
        "kernels:", "kernels:\n  ce: {run: 'test $OMP_NUM_THREADS$A = 1a', params: {threads: 1}, env: {A: a}}"
    )
    assert measure()["ce 1"]["status"] == "ok"
