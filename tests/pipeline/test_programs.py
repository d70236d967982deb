"""A user's own program: its files, builds, values, threads and metrics."""

import json
import os
import shutil
import signal

import pytest

import needs
from support import inprocess
from support.project import MPI_ON_LOOPBACK, SUMMARY, Project, processes_with, until

ODD = [
    "a b",
    "it's",
    'say "hi"',
    "$(touch hit)",
    "`id`",
    "é ü",
    "12.10",
    "off",
    "1e6",
    "010",
    "*",
    "=1+1",
    "-O2",
    "",
    "{x}",
    "a\\b",
]


def test_values_and_paths_arrive_as_typed_and_no_csv_cell_is_a_formula(tmp_path):
    project = Project(tmp_path / 'it\'s "é" $(touch hit) {x} a,b:c', tmp_path)
    values = json.dumps(ODD).replace("{x}", "{{x}}")
    project.configure(f"""
        repeats: 1
        kernels:
          k:
            run: |
              printf '%s|' {{v}} "{{v}}" '{{v}}' {{flags}} "$V" >>$TRACE
              printf '%s|' $(echo 1 2 | awk '{{print $2}}') ${{UNSET:-{{{{x}}}}}} >>$TRACE
              cat in.txt >>$TRACE
            env: {{V: {{v}}}}
            templates: {{in.txt: in.template}}
            params: {{v: {values}, flags: [[-O3, a b]]}}
    """)
    project.write("in.template", "<{v}>\n")
    project.snakemake()
    assert project.trace() == [f"{v}|{v}|{v}|-O3|a b|{v}|2|{{x}}|<{v}>" for v in ODD]
    assert {row["param_v"] for row in project.rows()} == {f"'{v}" if v[:1] in ("=", "-") else v for v in ODD}
    assert project.rows()[0]["param_flags"] == "'-O3 a b"
    assert not list(tmp_path.rglob("hit"))


def test_cells_with_the_same_build_share_it_and_each_repeat_has_a_clean_folder(project):
    project.write("src/rate.sh", "echo rate: $(cat $1)")
    project.write("data/a.txt", "1")
    project.write("data/b.txt", "2")
    project.configure("""
        repeats: 2
        kernels:
          k:
            sources: src/
            build: 'echo {ctype} >>$TRACE; cp src/*.sh built.sh'
            run: 'mkdir private; sh built.sh {input}; echo spoilt >{input}'
            params: {input: [data/a.txt, data/b.txt]}
            templates: {run.dat: "{input}\\n"}
            exclude: {precision: double, input: data/a.txt}
            metrics: RATE
    """)
    inprocess.measure(project)
    assert project.take_trace() == ["float", "double"]
    found = {(row["precision"], row["param_input"]): row["value"] for row in project.rows(metric="rate")}
    assert found == {
        ("fp32", "data/a.txt"): "1000000000",
        ("fp32", "data/b.txt"): "2000000000",
        ("fp64", "data/b.txt"): "2000000000",
    }
    assert (project.path / "data/a.txt").read_text() == "1"
    project.write("data/a.txt", "3")
    inprocess.measure(project)
    assert not project.trace()  # the first job's build is kept
    assert project.row(metric="rate", param_input="data/a.txt")["value"] == "3000000000"


def test_make_does_not_reuse_a_binary_that_was_built_by_hand(project):
    needs.program("cc")
    project.write("src/p.c", '#include <stdio.h>\nint main() { printf("rate: %zu\\n", sizeof(REAL)); }')
    project.run("make", "-C", "src", "p", "CFLAGS=-DREAL=char")
    project.configure(
        "repeats: 1\nkernels: {k: {build: 'make -C src p CFLAGS=-DREAL={ctype}', run: src/p, metrics: RATE}}"
    )
    inprocess.measure(project)
    assert project.values("precision") == {"fp32": 4e9, "fp64": 8e9}


def test_threads_set_the_counts_and_the_pinning_whatever_the_caller_says(project):
    project.env |= {"OMP_NUM_THREADS": "7", "MKL_NUM_THREADS": "7", "OMP_PLACES": "{1}", "TOKEN": "hunter2"}
    project.env |= {"GLIBC_TUNABLES": "glibc.malloc.check=0"}
    project.configure("""
        repeats: 1
        x-run: &run >-
          echo ${OMP_NUM_THREADS:-no} ${MKL_NUM_THREADS:-no} ${NUMBA_NUM_THREADS:-no} ${OMP_PLACES:-no} $TOKEN
          $(env -u OMP_NUM_THREADS nproc) >>$TRACE
        kernels:
          one: {run: *run, setup: export OMP_NUM_THREADS=5, params: {threads: 1}, env: {KEY: swordfish}}
          free: {run: *run}
    """)
    project.measure()
    assert project.trace() == [
        "1 1 1 threads hunter2 1",
        f"no no no no hunter2 {len(os.sched_getaffinity(0))}",
    ]
    stored = b"".join(project.stored().values())
    assert b"glibc.malloc.check" in stored and b"hunter2" not in stored and b"swordfish" not in stored
    assert len(list(project.path.glob("store/local/*/*"))) <= 2
    assert {row["precision"] for row in project.rows()} == {""}


def test_numa_binding_stays_inside_the_cpus_of_the_job(project):
    needs.program("numactl")
    cpu = max(os.sched_getaffinity(0))
    project.configure("""
        repeats: 1
        kernels: {k: {run: 'numactl --show >>$TRACE', numa: '{node}', params: {node: [0, 99], threads: 1}}}
    """)
    project.run("taskset", "-c", str(cpu), "snakemake", SUMMARY)
    assert {"policy: bind", f"physcpubind: {cpu}"} <= {line.strip() for line in project.trace()}
    assert "NUMA node 99" in project.row(status="skipped")["detail"]


def test_metrics_with_labels_formulas_and_output_files(project):
    project.configure(r"""
        repeats: 1
        kernels:
          k:
            setup: [export N=4, ulimit -n 99, sleep 1]
            run: printf "n=1 t=2\nn=$N t=5\nn=$N t=3\n" >out.{size}; ulimit -n >&2
            params: {size: 1e3}
            outputs: out.*
            metrics:
              time: {pattern: 'n=(?P<n>\d+) t=(?P<value>\d+)', unit: ms, take: min}
              speed: {formula: 3 * size * n / time / 1e6, unit: MFLOP/s}
              files: {pattern: '^(\d+)$', expect: 99}
    """)
    inprocess.measure(project)
    assert project.values("labels", "time") == {"n=1": 0.002, "n=4": 0.003}
    assert project.values("labels", "speed") == pytest.approx({"n=1": 1.5e6, "n=4": 4e6})
    row = project.row(metric="speed", labels="n=1")
    assert row["unit"] == "FLOP/s"
    assert project.benchgrid("show", row["run"], "--file", "out.1000") == "n=1 t=2\nn=4 t=5\nn=4 t=3\n"


def test_setup_is_not_timed(project):
    """The clock that the program reads shows that its wall_time cannot hold the set-up's second."""
    project.configure(r"""
        repeats: 1
        kernels: {k: {setup: 'sleep 1; date +%s.%N >>$TRACE', run: 'true'}}
    """)
    inprocess.measure(project)
    record = json.loads(inprocess.benchgrid(project, "show", "--record", project.row()["run"]))
    assert float(project.row()["value"]) <= record["finished"] - float(project.trace()[0])


def test_repeats_alternate_and_quiet_cells_stop_early(project):
    project.configure("""
        repeats: {width: 2%, max: 9}
        kernels:
          k:
            run: 'echo {spread} >>$TRACE; echo rate: $((100 + {spread} * $(wc -l <$TRACE)))'
            params: {spread: [0, 10]}
            metrics: RATE
    """)
    inprocess.measure(project)
    assert project.trace() == ["0", "10"] * 6 + ["10"] * 3
    quiet, drifting = project.rows(metric="rate")
    assert (quiet["n"], quiet["detail"], drifting["n"]) == ("6", "", "9")
    assert "drift" in drifting["detail"]


def test_no_two_cells_run_at_once_not_even_of_two_projects_that_share_a_store(project):
    other = Project(project.outside / "other", project.outside)
    for each, kernel in ((project, "a"), (other, "b")):
        each.configure(f"""
            machines: {{one: {{}}, two: {{}}}}
            store: {project.outside}/store
            repeats: 3
            kernels:
              {kernel}: &k {{run: 'mkdir $OUTSIDE/busy; sleep 0.2; rmdir $OUTSIDE/busy'}}
              both: *k
        """)
    for each, driver in [(each, each.start_snakemake(SUMMARY)) for each in (project, other)]:
        each.finish(driver)
        assert [(row["status"], row["n"]) for row in each.rows()] == [("ok", "3")] * 4


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_after_the_driver_is_ended_the_same_command_resumes(project, number):
    project.configure("""
        repeats: 3
        kernels:
          a: {run: 'echo a >>$TRACE'}
          b:
            run: |
              if [ $(wc -l <$TRACE) = 4 ] && mkdir $OUTSIDE/cut; then sh -c "sleep 600; : $OUTSIDE"; fi
              echo b >>$TRACE
    """)
    driver = project.start_snakemake(SUMMARY)
    until(lambda: processes_with(f"sleep 600; : {project.outside}"))
    driver.send_signal(number)
    project.finish(driver, ok=False)
    project.measure()
    assert not processes_with(f"sleep 600; : {project.outside}")
    assert project.trace() == ["a"] * 3 + ["b"] * 3
    assert [row["n"] for row in project.rows()] == ["3", "3"]


def test_copying_one_clusters_store_into_anothers_gives_one_summary(project):
    other = Project(project.outside / "other", project.outside)
    for each, machine in ((project, "one"), (other, "two")):
        each.configure(
            "{machines: {one: {}, two: {}}, repeats: 1, kernels: {k: {run: 'echo {machine} >>$TRACE'}}}"
        )
        inprocess.measure(each, f"machine={machine}")
        assert {row["machine"] for row in each.rows()} == {machine}
    shutil.copytree(other.path / "store", project.path / "store", dirs_exist_ok=True)
    inprocess.measure(project)
    assert [(row["machine"], row["status"]) for row in project.rows()] == [("one", "ok"), ("two", "ok")]
    assert project.trace() == ["one", "two"]


def test_an_mpi_rank_gets_a_cpu_for_each_thread_or_fails(project):
    needs.program("mpirun")
    project.env |= MPI_ON_LOOPBACK
    project.configure("""
        repeats: 1
        kernels:
          free: &k {launcher: mpirun -np 1, run: 'echo rate: $(env -u OMP_NUM_THREADS nproc)',
                    params: {threads: 2}, metrics: RATE}
          bound: {<<: *k, launcher: mpirun -np 1 --bind-to hwthread}
    """)
    inprocess.measure(project)
    assert project.values("kernel")["free"] >= 2e9
    assert "bound a rank with 2 threads to 1 CPU" in project.row(kernel="bound", status="failed")["detail"]


def test_generated_files_virtual_environments_and_formulas_with_variables(project):
    project.write("gen/Makefile", "k.sh: k.in\n\tcp k.in k.sh\n")
    project.write("gen/k.sh", "echo rate: 1")
    project.write("gen/k.in", "echo rate: 2")
    os.utime(project.path / "gen/k.sh", (1e9, 1e9))
    project.run("python", "-m", "venv", "--without-pip", "env")
    (next(project.path.glob("env/lib/*/site-packages")) / "only_here.py").write_text("print('rate: 3')")
    project.write("in.txt", "rate: 9")
    project.configure(r"""
        repeats: 1
        precisions: {fp32: {bytes: 4}}
        kernels:
          made: {build: make -C gen, run: sh gen/k.sh, metrics: RATE}
          env: {run: env/bin/python -m only_here, metrics: RATE}
          teed: {run: 'wc in.txt >/dev/null; echo rate: 4 | tee out.txt', outputs: '*.txt', metrics: RATE}
          derived:
            run: 'echo {ctype}; echo n=2 t=5; echo k=10'
            metrics:
              t: {pattern: 'n=(?P<n>\d) t=(\d)'}
              k: {pattern: 'x=(\d+)|k=(\d+)'}
              rate: {formula: bytes * ranks * n * k / t, unit: GB/s}
    """)
    inprocess.measure(project)
    assert project.values("kernel") == {"made": 2e9, "env": 3e9, "teed": 4e9, "derived": 16e9}


def test_status_shows_the_commands_of_each_cell(project):
    project.configure("kernels: {k: {params: {n: [1, 2]}, derive: {answer: 3 * n}, run: 'solve {n}'}}")
    shown = [line.strip() for line in inprocess.benchgrid(project, "status", "--commands").splitlines()]
    assert [line for line in shown if line.startswith("run:")] == ["run: solve 1", "run: solve 2"]
