"""Placement on a real Slurm that binds tasks, and on the PBS stand-in."""

import os
import platform
import sys

import psutil

import needs
from support.project import MPI_ON_LOOPBACK, SUMMARY, until


def failures(rows):
    return {name: row["detail"] for name, row in rows.items() if row["status"] != "ok"}


def test_srun_starts_the_cells_ranks_with_its_variables(project, slurm, measure, said, two_cpus):
    project.env |= {"SLURM_MPI_TYPE": "pmi2", "BASH_FUNC_greet%%": "() { export GREETING=hello; }"}
    config = """
        machines: {c: {scheduler: slurm, scheduler_args: --export=NONE, env: {A: a}}}
        kernels:
          ranks:
            launcher: srun
            run: SAY ranks{ranks} $SLURM_PROCID $(env -i nproc) $A $OMP_NUM_THREADS $OMP_PROC_BIND
            params: {ranks: [1, 2], threads: 1}
          nodes: {launcher: srun, run: SAY nodes $(hostname), params: {nodes: 2}}
    """
    rows = measure(config, "slurm")
    assert not failures(rows)
    assert said("ranks1") == ["0 1 a 1 close"]
    assert said("ranks2") == ["0 1 a 1 close", "1 1 a 1 close"]
    assert said("nodes") == ["n1", "n2"]
    assert rows["nodes 2"]["ran_on"].startswith("2 nodes (n1, n2), 2 ranks, 2 cores")

    config = """
        machines: {c: {scheduler: slurm}}
        kernels:
          alone: {setup: greet, launcher: srun, run: SAY alone $(nproc) $SLURM_MPI_TYPE $GREETING}
          wide: {launcher: srun, run: SAY wide $(env -i nproc), params: {threads: 2}}
          inside: {run: srun SAY inside $SLURM_CPUS_PER_TASK, params: {threads: 1}}
          numa: {launcher: srun, run: SAY numa $(numactl -s | grep policy), numa: 0}
          background: {launcher: srun, run: 'sleep 30 >/dev/null 2>&1 &'}
    """
    failed = failures(measure(config, "slurm"))
    assert list(failed) == ["background"] and "add `wait`" in failed["background"], failed
    assert (said("alone"), said("wide"), said("inside")) == (["1 pmi2 hello"], ["2"], ["1"])
    assert said("numa") == ["policy: bind"]


def test_a_core_for_each_thread_and_rank_and_only_the_cells_gpus(slurm, measure, said, two_cpus):
    needs.program("mpirun.openmpi")
    config = """
        machines:
          whole: {scheduler: slurm, partition: smt}
          shared: {scheduler: slurm, partition: smt, exclusive: false}
        kernels:
          threads: {launcher: srun, run: SAY threads $SLURM_CPU_BIND_LIST, params: {threads: 2}}
          ranks: {launcher: srun, run: SAY ranks $SLURM_CPU_BIND_LIST, params: {ranks: 2}}
          gpus:
            machines: [whole]
            launcher: '{by} -n 1'
            run: SAY gpus $CUDA_VISIBLE_DEVICES
            params: {gpus: 1, by: [srun, mpirun.openmpi]}
          own: {launcher: srun --hint=nomultithread, run: SAY own $SLURM_CPU_BIND_LIST, params: {threads: 2}}
          each:
            machines: [whole]
            launcher: srun --gpu-bind=map_gpu:0,1
            run: SAY each $CUDA_VISIBLE_DEVICES
            params: {ranks: 2, gpus: 2}
          plain: {machines: [whole], run: SAY gpus $CUDA_VISIBLE_DEVICES, params: {gpus: 1}}
    """
    assert not failures(measure(config, "slurm"))
    assert (said("gpus"), said("each")) == (["0"], ["0", "1"])
    assert said("threads") and said("ranks")
    for masks in said("threads") + said("ranks") + said("own"):
        cpus = [cpu for mask in masks.split(",") for cpu in range(8) if int(mask, 16) >> cpu & 1]
        assert len({cpu // 2 for cpu in cpus}) == len(cpus) == 2, masks


def test_mpirun_gets_all_of_the_jobs_cpus_on_its_other_nodes(slurm, measure, said, two_cpus):
    for name in ("mpirun.openmpi", "mpirun.mpich"):
        needs.program(name)
    config = """
        machines: {c: {scheduler: slurm, env: {HYDRA_IFACE: lo}}}
        kernels:
          k:
            launcher: mpirun.{mpi} -np {ranks}
            run: SAY {mpi} $(hostname) CPUS
            params: {mpi: [openmpi, mpich], nodes: 2, ranks_per_node: 2}
    """
    assert not failures(measure(config, "slurm"))
    assert said("openmpi") == said("mpich") == [f"{host} {cpu}" for host in ("n1", "n2") for cpu in two_cpus]


def test_the_nodes_and_gpus_of_ranks_that_run_starts_itself_are_checked(slurm, measure, said, two_cpus):
    for name in ("mpirun.openmpi", "mpirun.mpich"):
        needs.program(name)
    config = """
        machines:
          c: {scheduler: slurm, env: {HYDRA_IFACE: lo}}
          smt: {scheduler: slurm, partition: smt}
        kernels:
          honest: &two {machines: [c], run: srun -N1 -n1 true; srun -l true, resources: {nodes: 2, ranks: 4}}
          openmpi: {<<: *two, run: mpirun.openmpi -np 4 true}
          mpich: {<<: *two, run: mpirun.mpich -np 4 true}
          narrow: {<<: *two, run: srun -N1 -n2 true}
          alone: {<<: *two, run: 'true'}
          gpus: {machines: [smt], run: "srun sh -c 'SAY gpus $CUDA_VISIBLE_DEVICES'", params: {gpus: 1}}
    """
    rows = measure(config, "slurm")
    assert {name: detail.split(";")[0] for name, detail in failures(rows).items()} == {
        "narrow": "the cell has 4 ranks on 2 nodes, but `run` started 2 ranks on 1 node",
        "alone": "the cell has 4 ranks on 2 nodes, but only the shell of `run` was observed, "
        "as 1 rank on 1 node",
    }
    for name in ("honest", "openmpi", "mpich"):
        assert rows[name]["ran_on"].startswith("2 nodes (n1, n2), 4 ranks, 4 cores")
    assert said("gpus") == ["0"]


def test_usual_ways_to_call_srun_in_run(project, slurm, measure, said, two_cpus):
    project.write("tell", '#!/bin/sh\necho "table $*" >>$TRACE\n', executable=True)
    project.write("table.conf", "# ranks and programs\n0 ./tell %t 'a b' \\\n1\n\n  1\t./tell %t")
    config = """
        machines: {c: {scheduler: slurm}}
        kernels:
          table: {run: srun -n 2 --multi-prog table.conf, sources: tell, resources: {ranks: 2}}
          function:
            setup: set -u; greet() { echo hello; }; export -f greet
            build: srun -n 1 touch built
            run: |
              srun -n1 -c1 test -e built
              echo in | time srun -n 2 -K --input 0 --mpi=none bash -c 'SAY function $(greet) $(cat)'
            resources: {ranks: 2}
          branch: {run: 'if [ {ranks} -gt 1 ]; then srun true; fi', params: {ranks: 1}}
    """
    assert not failures(measure(config, "slurm"))
    assert (said("table"), said("function")) == (["0 a b 1", "1"], ["hello", "hello in"])


def test_work_that_a_called_script_leaves_is_noticed_although_srun_ends_it(project, slurm, measure):
    project.write("dash.sh", "#!/bin/sh\nsleep 30 &> log\n", executable=True)
    quiet = "stdout=s.DEVNULL, stderr=s.DEVNULL"
    project.write("spawn.py", f"import subprocess as s; s.Popen(['/bin/sleep', '30'], env={{}}, {quiet})")
    second = "#!/bin/sh\n[ $(hostname) = n1 ] || { while :; do :; done & }\n"
    project.write("second.sh", second, executable=True)
    config = """
        machines: {c: {scheduler: slurm}}
        kernels:
          script: {launcher: srun, run: ./dash.sh}
          python: {launcher: srun, run: python3 spawn.py}
          remote: {launcher: srun, run: ./second.sh, resources: {nodes: 2}}
          inside: {run: srun ./dash.sh, params: {threads: 1}}
          unasked: {run: srun ./dash.sh}
          ended: {launcher: srun, run: 'sleep 30 & kill $!; echo a > >(cat)'}
          daemon: {launcher: srun, run: 'setsid sleep 30 >/dev/null 2>&1 & echo result'}
          crash: {launcher: srun, run: "echo no mesh >&2; sh -c 'kill -SEGV $$'"}
    """
    failed = failures(measure(config, "slurm"))
    crash = failed.pop("crash")
    assert "SIGSEGV" in crash and "_bg" not in crash
    assert sorted(failed) == ["inside 1", "python", "remote", "script", "unasked"], failed
    assert all("add `wait`" in detail for detail in failed.values()), failed


def test_a_thread_count_that_a_rank_sets_for_itself_is_seen_under_srun(project, slurm, measure, two_cpus):
    spin = f"{sys.executable} -c 'import time\nwhile time.process_time() < 1: pass'"
    project.write("job.sh", f"export OMP_NUM_THREADS=8\n{spin}\n")
    kernel = "{launcher: srun, run: sh job.sh, params: {threads: 2}}"
    rows = measure(f"machines: {{c: {{scheduler: slurm}}}}\nkernels: {{k: {kernel}}}", "slurm")
    assert "`run` gave the program OMP_NUM_THREADS=8" in failures(rows)["k 2"]


def test_a_local_machine_inside_a_larger_job_starts_only_its_own_ranks(project, slurm):
    project.configure("{repeats: 1, kernels: {k: {launcher: srun, run: 'echo $SLURM_NTASKS >>$TRACE'}}}")
    project.run("sbatch", "--wait", "-n2", "--output=/dev/null", f"--wrap=snakemake {SUMMARY}")
    assert project.row()["status"] == "ok" and set(project.trace()) == {"1"}


def test_open_mpi_reaches_the_other_pbs_node_by_ssh_with_the_cells_variables(project, pbs, measure, said):
    needs.program("mpirun.openmpi")
    if os.system(f"{needs.program('unshare')} --uts true"):
        needs.absent("only root can give a node its own host name")
    pbs.set_nodes({name: {"ncpus": 2, "ngpus": 0, "mem": "16gb"} for name in ("localhost", "127.0.0.2")})
    login = " ".join(f"{name}={value}" for name, value in MPI_ON_LOOPBACK.items())
    agent = f'#!/bin/sh\nshift\nexec env -i PATH=/usr/bin {login} unshare --uts sh -c "hostname second; $*"\n'
    project.write("../login", agent, executable=True)
    project.env["OMPI_MCA_plm_rsh_agent"] = str(project.outside / "login")
    config = """
        machines: {c: {scheduler: pbs}}
        kernels:
          spread: &k
            launcher: mpirun.openmpi -np {ranks}
            run: SAY spread $(hostname) $A $OMP_NUM_THREADS
            env: {A: a}
            params: {threads: 1}
            resources: {ranks: 2, nodes: 2}
          inside: {run: mpirun.openmpi -np 2 true, params: {threads: 1}, resources: {ranks: 2, nodes: 2}}
          ssh:
            run: $BENCHGRID_AS_RANK true & $OUTSIDE/login n2 $BENCHGRID_AS_RANK true; wait
            params: {threads: 1}
            resources: {nodes: 2}
          packed: {<<: *k, launcher: 'mpirun.openmpi -np 2 --host localhost:2', run: 'true'}
    """
    assert failures(measure(config, "pbs")) == {
        "packed 1": "the cell has 2 ranks on 2 nodes, but its launcher started 2 ranks on 1 node"
    }
    assert said("spread") == sorted([f"{platform.node()} a 1", "second a 1"])


def test_a_suspended_pbs_job_stops_and_takes_its_repeat_again(project, pbs):
    project.configure("""
        repeats: 1
        machines: {c: {scheduler: pbs}}
        kernels:
          k:
            run: |
              echo $$ >>$TRACE
              until [ -e $OUTSIDE/go ]; do sleep 0.05; done
              echo rate: $(wc -l <$TRACE)
            metrics: RATE
    """)
    driver = project.start_snakemake(SUMMARY)
    program = psutil.Process(int(until(project.trace)[0]))
    (job,) = pbs.live()
    pbs.suspend(job)
    until(lambda: program.status() == psutil.STATUS_STOPPED)
    (project.outside / "go").touch()
    pbs.resume(job)
    project.finish(driver)
    assert project.values("kernel")["k"] >= 2e9


def test_the_module_that_a_ranks_script_loads_counts(project, slurm, measure, two_cpus):
    if not os.path.exists(lmod := "/usr/share/lmod/lmod/init/bash"):
        needs.absent("Lmod is not installed")

    def install(version):
        project.write(project.outside / f"modules/app/{version}.lua", "")

    lines = f". {lmod}; module use $OUTSIDE/modules; module load app; sleep 0.2"
    project.write("go.sh", f"#!/bin/bash\n{lines}", executable=True)
    config = """
        machines: {c: {scheduler: slurm}}
        kernels: {k: {resources: {ranks: 2}, launcher: srun, run: ./go.sh}}
    """
    for version in (1, 2):
        install(version)
        row = measure(config, "slurm")["k"]
        assert (row["status"], row["software"]) == ("ok", f"app/{version}"), row["detail"]
