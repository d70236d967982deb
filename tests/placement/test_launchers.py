"""Launchers that misbehave are found out, and honest ones pass."""

import json
import os
import platform
import shutil
import subprocess
import sys

import needs
from support.images import apptainer_env

HOST = platform.node()
TWICE = '#!/bin/sh\n"$@" & "$@"; wait\n'


def states(rows):
    return {name: row["status"] for name, row in rows.items()}


def test_a_launcher_that_misplaces_the_cell_fails_it_and_the_reason_gives_both(project, measure, two_cpus):
    project.write("twice", TWICE, executable=True)
    project.write("later", '#!/bin/sh\n"$@"; [ $(wc -l <$TRACE) -gt 3 ] || "$@"\n', executable=True)
    project.env["CUDA_VISIBLE_DEVICES"] = "0,1,2,3"
    rows = measure(f"""
        repeats: 3
        kernels:
          too_few: {{launcher: env, run: 'true', params: {{ranks: 2}}}}
          too_many: {{launcher: ./twice, run: 'true'}}
          none: {{launcher: 'true', run: 'true'}}
          later: {{launcher: ./later, run: SAY x, params: {{ranks: 2}}, bind: none}}
          threads: {{launcher: taskset -c {two_cpus[0]}, run: 'true', params: {{threads: 2}}}}
          ranks: {{launcher: taskset -c {two_cpus[0]} ./twice, run: 'true', params: {{ranks: 2}}}}
          count: {{launcher: env OMP_NUM_THREADS=1, run: 'true', params: {{threads: 2}}}}
          gpus: {{launcher: 'env CUDA_VISIBLE_DEVICES=0,1,2', run: 'true', params: {{gpus: 1}}}}
          setup: {{setup: taskset -cp {two_cpus[0]} $$, run: 'true', params: {{threads: 2}}}}
    """)
    assert set(states(rows).values()) == {"failed"}
    assert {name: row["detail"].split(";")[0] for name, row in rows.items()} == {
        "too_few 2": "the cell has 2 ranks on 1 node, but its launcher started 1 rank on 1 node",
        "too_many": "the cell has 1 rank on 1 node, but its launcher started 2 ranks on 1 node",
        "none": "the cell has 1 rank, but its launcher started none",
        "later 2": "the cell has 2 ranks on 1 node, but its launcher started 1 rank on 1 node",
        "threads 2": f"the launcher bound a rank with 2 threads to 1 CPU on {HOST}",
        "ranks 2": f"the launcher bound 2 ranks to 1 CPU on {HOST}",
        "count 2": f"the cell has 2 threads, but a rank on {HOST} had OMP_NUM_THREADS=1",
        "gpus 1": f"the cell has 1 GPU, but the program saw 3 on {HOST}",
        "setup 2": f"the setup or the container bound a rank with 2 threads to 1 CPU on {HOST}",
    }
    assert rows["too_few 2"]["ran_on"].startswith(f"1 node ({HOST}), 1 rank, 1 core")


def test_honest_launchers_of_any_kind_pass(project, measure, said, two_cpus):
    project.write("twice", TWICE, executable=True)
    project.write("parent", '#!/bin/sh\nLAUNCHER=$$ "$@"; exit\n', executable=True)
    project.env["CUDA_VISIBLE_DEVICES"] = "4,5,6,7"
    rows = measure(f"""
        kernels:
          plain: {{run: SAY plain CPUS, params: {{threads: 1}}}}
          unknown:
            launcher: ./twice
            run: SAY unknown CPUS $OMP_PROC_BIND
            params: {{ranks: 2, threads: 1}}
          unbound: {{launcher: ./twice, run: SAY unbound $(nproc), params: {{ranks: 2}}, bind: none}}
          own: &own {{launcher: taskset -c {two_cpus[1]}, run: SAY own CPUS, params: {{threads: 1}}}}
          overruled: {{<<: *own, run: SAY overruled CPUS, bind: close}}
          scrubbed:
            launcher: env -i
            run: SAY scrubbed "$A" $OMP_NUM_THREADS
            env: {{A: "it's $x"}}
            params: {{threads: 2}}
          direct: {{launcher: ./parent, run: 'sh -c "test \\$PPID = $LAUNCHER"', params: {{threads: 1}}}}
          strict: {{setup: set -u -C, launcher: env, run: 'true', params: {{threads: 1}}}}
          gpus: {{run: SAY gpus $CUDA_VISIBLE_DEVICES., params: {{gpus: [0, 1, 2]}}}}
          picked:
            run: SAY picked $CUDA_VISIBLE_DEVICES
            resources: {{gpus: 4}}
            env: {{CUDA_VISIBLE_DEVICES: 6}}
    """)
    assert set(states(rows).values()) == {"ok"}, [row["detail"] for row in rows.values()]
    assert said("plain") == said("overruled") == [two_cpus[0]]
    assert said("unknown") == [f"{cpu} close" for cpu in two_cpus]
    assert (said("unbound"), said("own")) == (["2"], [two_cpus[1]])
    assert said("scrubbed") == ["it's $x 2"]
    assert (said("gpus"), said("picked")) == ([".", "4,5.", "4."], ["6"])
    assert rows["gpus 2"]["ran_on"].endswith("2 GPUs")
    record = json.loads(project.benchgrid("show", "--record", rows["unknown 2 1"]["run"]))
    (node,) = record["steps"][-1]["placement"]["nodes"]
    assert node["hosts"] == [HOST]
    assert [(rank["cpus"], rank["threads"]) for rank in node["ranks"]] == [(cpu, "1") for cpu in two_cpus]


def test_ranks_that_run_starts_in_an_unknown_way_must_be_pointed_out(project, measure, said, two_cpus):
    project.write("twice", TWICE, executable=True)
    project.write("aprun", '#!/bin/sh\nshift 2; exec "$@"\n', executable=True)
    project.write("job.sh", "#!/bin/sh\n./twice $BENCHGRID_AS_RANK true\n", executable=True)
    rows = measure("""
        kernels:
          serial: {run: 'true', params: {ranks: 2}}
          unseen: {run: ./twice true, resources: {ranks: 2}}
          foreign: {run: ./aprun -n 1 true, params: {threads: 2}}
          few: {run: ./aprun -n 2 $BENCHGRID_AS_RANK true, resources: {ranks: 2}}
          script: {run: ./job.sh, sources: twice, resources: {ranks: 2}}
          forked: {run: 'for i in 1 2; do "$BENCHGRID_AS_RANK" true & done; wait', resources: {ranks: 2}}
          bound:
            run: ./twice env -i $BENCHGRID_AS_RANK bash -c 'SAY bound CPUS $A'
            resources: {ranks: 2}
            bind: close
            env: {A: a}
          one: {run: 'true', params: {ranks: 1}}
          unasked: {run: ./aprun -n 1 true}
    """)
    failed = {name: row["detail"] for name, row in rows.items() if row["status"] != "ok"}
    assert failed.pop("few").startswith("the cell has 2 ranks on 1 node, but `run` started 1 rank on 1 node")
    assert sorted(failed) == ["foreign 2", "serial 2", "unseen"]
    assert "`run` called aprun, whose ranks were not observed" in failed["foreign 2"]
    assert all("only the shell of `run` was observed" in failed[name] for name in ("serial 2", "unseen"))
    for detail in failed.values():
        assert "`launcher`" in detail and "$BENCHGRID_AS_RANK" in detail
    assert rows["script"]["ran_on"].startswith(f"1 node ({HOST}), 2 ranks")
    assert said("bound") == [f"{cpu} a" for cpu in two_cpus]


def test_a_lone_rank_fails_only_if_a_launcher_may_have_started_it_unseen(project, measure, two_cpus):
    project.write("../bin/mpiexec", '#!/bin/sh\nexec "$@"\n', executable=True)
    project.env["PATH"] = f"{project.outside}/bin:{project.env['PATH']}"
    project.write("outer.sh", "sh inner.sh\n")
    project.write("inner.sh", "$OUTSIDE/bin/mpiexec true\n")
    project.write("foreign", "#!/bin/sh\nmpiexec true\n", executable=True)
    project.write("serial.sh", "# no need for mpiexec\necho --no-mpiexec >srun.log\n")
    rows = measure("""
        kernels:
          deep: &k {run: sh outer.sh, sources: inner.sh, params: {threads: 2}}
          foreign: {<<: *k, run: ./foreign}
          variable: {<<: *k, run: $START true, env: {START: mpiexec}}
          serial: {<<: *k, run: sh serial.sh}
          comment: {<<: *k, run: 'true # without mpiexec'}
    """)
    failed = {name: row["detail"] for name, row in rows.items() if row["status"] != "ok"}
    assert sorted(failed) == ["deep 2", "foreign 2", "variable 2"], failed
    assert all("`run` called mpiexec, whose ranks were not observed" in detail for detail in failed.values())


def test_a_launcher_is_noticed_whatever_calls_it(project, measure, two_cpus):
    """Its name stands in no text, and it is a compiled program, as real launchers are."""
    needs.program("make")
    shutil.copy(needs.program("env"), project.outside / "aprun")
    project.write("Makefile", "bench:\n\t$$OUTSIDE/ap*n true\n")
    project.write("driver.py", "import os\nos.system(os.environ['OUTSIDE'] + '/a' + 'prun true')\n")
    rows = measure("""
        repeats: 2
        kernels:
          make: &k {run: make bench, params: {threads: 2}}
          python: {<<: *k, run: python3 driver.py}
          inside: {<<: *k, launcher: env, run: make bench}
          helper: {<<: *k, run: make bench; $BENCHGRID_AS_RANK true}
          untaken: {<<: *k, run: true || $OUTSIDE/aprun true}
          unasked: {run: make bench}
          cleared: {<<: *k, run: env -i $OUTSIDE/aprun true}
    """)
    failed = {name: row["detail"] for name, row in rows.items() if row["status"] != "ok"}
    assert sorted(failed) == ["cleared 2", "inside 2", "make 2", "python 2"], failed
    assert all("`run` called aprun, whose ranks were not observed" in detail for detail in failed.values())
    assert "the last part of the `launcher`" in failed["inside 2"]
    assert rows["unasked"]["ran_on"].startswith("ranks not observed")


def test_a_launcher_is_noticed_although_python_gives_it_another_environment(project, measure):
    shutil.copy(needs.program("timeout"), project.outside / "aprun")
    command = [f"{project.outside}/aprun", "9", "/bin/sleep", "1"]
    project.write(
        "driver.py", f"import subprocess, sys\nif sys.argv[1:]: subprocess.run({command}, env={{'A': 'a'}})"
    )
    rows = measure(f"""
        kernels:
          taken: {{run: {sys.executable} driver.py go, params: {{ranks: 1}}}}
          untaken: {{run: {sys.executable} driver.py, params: {{ranks: 1}}}}
    """)
    assert states(rows) == {"taken 1": "failed", "untaken 1": "ok"}
    assert "`run` called aprun" in rows["taken 1"]["detail"]


def test_a_launcher_is_noticed_in_a_container(project, measure, two_cpus):
    image = os.environ.get("BENCHGRID_TEST_DEBIAN") or needs.absent("BENCHGRID_TEST_DEBIAN names no image")
    project.env |= apptainer_env()
    rows = measure(f"""
        container: {image}
        kernels:
          hidden: {{run: 'n=run; cp /usr/bin/env ap$n; ./ap$n true', params: {{threads: 2}}}}
          untaken: {{run: /bin/true || aprun true, params: {{threads: 2}}}}
    """)
    assert states(rows) == {"hidden 2": "failed", "untaken 2": "ok"}
    assert "`run` called aprun" in rows["hidden 2"]["detail"]


def test_a_script_that_undoes_the_placement_is_found_out(project, measure, two_cpus):
    project.write("twice", TWICE, executable=True)
    # It ends after 0.3 s of its own CPU time, however busy the machine is.
    project.write("spin.py", "import time\nwhile time.process_time() < 0.3: pass\n")
    spin = f"{sys.executable} spin.py"
    project.write("job.sh", f"export OMP_NUM_THREADS=$1\n{spin}\n")
    rows = measure(f"""
        kernels:
          count: &k {{run: sh job.sh 8, sources: spin.py, params: {{threads: 2}}}}
          same: {{<<: *k, run: sh job.sh 2}}
          phase: {{<<: *k, run: OMP_NUM_THREADS=8 /bin/true; {spin}}}
          workers: {{<<: *k, run: ./twice sh job.sh 1}}
          crowded: {{<<: *k, run: taskset -c {two_cpus[0]} ./twice {spin}}}
          ranks: {{launcher: ./twice, run: taskset -c {two_cpus[0]} {spin}, params: {{ranks: 2}}}}
          serial: {{<<: *k, run: taskset -c {two_cpus[0]} {spin}}}
    """)
    assert {name: row["detail"].split(";")[0] for name, row in rows.items() if row["status"] != "ok"} == {
        "count 2": "the cell has threads: 2, but `run` gave the program OMP_NUM_THREADS=8",
        "crowded 2": "the cell has 2 CPUs on a node, but `run` confined its work to 1 of them",
        "ranks 2": "the cell has 2 CPUs on a node, but `run` confined its work to 1 of them",
    }


def test_the_shell_beside_a_rank_leaves_its_signals_and_daemons_alone(project, measure):
    project.write("signal.sh", "trap : USR1; kill -USR1 0\n")
    project.write("daemon.sh", "setsid sleep 30 >/dev/null 2>&1 &\n")
    rows = measure("""
        kernels:
          signal: {run: setsid -w $BENCHGRID_AS_RANK sh signal.sh}
          daemon: {run: $BENCHGRID_AS_RANK sh daemon.sh >/dev/null; echo result}
    """)
    assert set(states(rows).values()) == {"ok"}, [row["detail"] for row in rows.values()]


def test_ranks_that_cannot_write_or_read_proc_are_seen_all_the_same(project, measure):
    if os.system(f"{needs.program('unshare')} -Urm true"):
        needs.absent("user namespaces are not allowed")
    hide = 'mount -t tmpfs -o ro none "$0" && exec "$@"'
    project.write("hide", f"#!/bin/sh\nexec unshare -Urm sh -c '{hide}' \"$@\"\n", executable=True)
    rows = measure("""
        kernels:
          folder: {launcher: ./hide $TMPDIR/../reports, run: 'echo rate: 1 >&2', metrics: RATE}
          proc: {launcher: ./hide /proc, run: 'true', params: {threads: 1}}
    """)
    assert set(states(rows).values()) == {"ok"}, [row["detail"] for row in rows.values()]
    assert "1 rank" in rows["folder"]["ran_on"] and "cores not observed" in rows["proc 1"]["ran_on"]
    assert "benchgrid-rank" not in project.benchgrid("show", rows["folder"]["run"])


def test_a_profiler_may_run_the_program_several_times(measure):
    needs.program("perf")
    kernel = "{launcher: perf stat -e task-clock -r 3, run: 'true', parsers: perf-stat}"
    (row,) = measure(f"kernels: {{k: {kernel}}}").values()
    assert row["status"] == "ok" and "1 rank" in row["ran_on"], row["detail"]


def test_likwid_pins_threads_in_its_own_way(measure, said, two_cpus):
    needs.program("likwid-pin")
    config = f"""
        kernels:
          k: {{launcher: 'likwid-pin -q -c {",".join(two_cpus)}', run: SAY k "a  b", params: {{threads: 2}}}}
    """
    (row,) = measure(config).values()
    assert (row["status"], said("k")) == ("ok", ["a  b"]), row["detail"]


def test_work_that_is_left_in_the_background_is_not_a_result(project, measure):
    project.write("dash.sh", "#!/bin/sh\nsleep 30 &> log\n", executable=True)
    rows = measure("""
        kernels:
          loop: {run: 'for i in 1 2; do sleep 30 & done'}
          dash: {run: ./dash.sh}
          nohup: {setup: 'true', run: 'nohup sleep 30 >/dev/null 2>&1 & echo started'}
          launched: {launcher: env, run: 'sleep 30 &'}
          waited: {run: 'sleep 0.01 & wait'}
          server: {setup: 'sleep 30 &', run: 'true'}
          ended: {run: 'sleep 30 & kill $!'}
          logged: {run: 'echo a > >(cat)'}
          daemon: {run: 'setsid sleep 30 >/dev/null 2>&1 & echo result'}
    """)
    invalid = {name for name, status in states(rows).items() if status != "ok"}
    assert invalid == {"loop", "dash", "nohup", "launched"}
    assert rows["loop"]["status"] == "invalid"
    assert "add `wait`, or start servers in `setup`" in rows["dash"]["detail"]


def test_a_run_that_shared_its_core_is_marked(measure, two_cpus):
    with subprocess.Popen(["taskset", "-c", two_cpus[0], "sh", "-c", "while :; do :; done"]) as other:
        try:
            rows = measure("""
                kernels:
                  k: {run: 'until ((SECONDS > 1)); do :; done', params: {threads: 1}}
                  sleeper: {run: sleep 0.3, params: {threads: 1}}
            """)
        finally:
            other.kill()
    assert rows["k 1"]["status"] == "ok" and "other work took" in rows["k 1"]["detail"]
    assert not rows["sleeper 1"]["detail"]


def test_binding_and_reporting_are_not_timed(project, measure):
    """With a taskset that takes a second, the clock shows that the wall_time cannot hold it."""
    project.write("../bin/taskset", "#!/bin/sh\necho >>$TRACE; sleep 1\n", executable=True)
    project.env["PATH"] = f"{project.outside}/bin:{project.env['PATH']}"
    (row,) = measure("kernels: {k: {launcher: env, run: 'true', params: {threads: 1}}}").values()
    record = json.loads(project.benchgrid("show", "--record", row["run"]))
    assert project.trace() and float(row["value"]) <= record["finished"] - record["steps"][-1]["started"] - 1
