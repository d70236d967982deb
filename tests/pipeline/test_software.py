"""A cell is due again when software that it used changes, and only then."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import needs
from benchgrid.cli.harmless import harmless
from benchgrid.cli.schedule import schedule
from benchgrid.measure.software.questions import MOST_FILES
from benchgrid.model.run import Run, Step
from benchgrid.model.software import differences
from benchgrid.plan.files import ProjectFiles
from benchgrid.plan.survey import due_cells
from benchgrid.store.runs import RunWriter, read_output, read_run
from support.inprocess import invoke
from support.programs import LINGERS, LMOD, PRINTS, gives, prints


@pytest.mark.parametrize("kind", ["script", "dynamic", "static"])
def test_a_program_on_the_path_counts_through_scripts(bench, monkeypatch, kind):
    def install(name, rate):
        if kind == "script":
            bench.write(name, prints(rate))
        else:
            bench.compile(name, PRINTS + gives(rate), *(["-static"] if kind == "static" else []))

    install("OUT/bin/solver", 1)
    bench.write("OUT/bin/wrapper", "#!/bin/sh\nexec solver")
    bench.write("go.sh", "wrapper")
    bench.kernel("run: sh go.sh")
    assert bench.rates() == [1]
    os.utime(bench.out / "bin/solver")
    bench.write("OUT/bin/unrelated", prints(0))
    monkeypatch.setenv("PATH", f"{bench.out}/earlier:{os.environ['PATH']}")
    assert not bench.due()
    install("OUT/bin/solver", 2)
    assert bench.due() == {"k": "solver changed"}
    assert bench.rates() == [2]
    install("OUT/earlier/solver", 3)
    assert bench.due() == {"k": "solver changed"}


def test_a_shared_library_counts_and_the_difference_between_runs_names_it(bench, monkeypatch):
    bench.compile("OUT/lib/libfoo.so.2", gives(1), "-shared", "-fPIC", "-Wl,-soname,libfoo.so.2")
    bench.compile(
        "OUT/bin/solver", PRINTS, "-xnone", "OUT/lib/libfoo.so.2", "-Wl,--enable-new-dtags,-rpath,OUT/lib"
    )
    bench.kernel("run: solver")
    assert bench.rates() == [1]
    bench.compile("OUT/lib/libfoo.so.2", gives(2), "-shared", "-fPIC")
    assert bench.due() == {"k": "libfoo.so.2 changed"}
    assert bench.rates() == [2]
    assert differences(*(run.software for run in bench.project().read_index().runs)) == [
        "libfoo.so.2 changed"
    ]
    before = os.environ.get("LD_LIBRARY_PATH", "")
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{bench.out}/other:{before}")
    assert not bench.due()
    bench.compile("OUT/other/libfoo.so.2", gives(3), "-shared", "-fPIC")
    assert bench.rates() == [3]
    monkeypatch.setenv("LD_LIBRARY_PATH", before)
    assert bench.rates() == [2]


def test_the_compiler_that_make_ran_is_recorded_and_counts_as_do_its_flags(bench, monkeypatch):
    needs.program("make")
    bench.write("p.c", PRINTS + "#ifndef R\n#define R 1\n#endif\n" + gives("R"))
    bench.write("Makefile", "CC = gcc\np: p.c\n")
    bench.kernel("sources: p.c, build: make, run: ./p")
    assert bench.rates() == [1]
    version = subprocess.run(["gcc", "--version"], capture_output=True, text=True).stdout.splitlines()[0]
    assert bench.rows[0]["software"] == version
    monkeypatch.setenv("CFLAGS", "-DR=2")
    assert bench.due() == {"k": "$CFLAGS changed"}
    assert bench.rates() == [2]
    bench.write("OUT/bin/gcc", f'#!/bin/sh\nexec {shutil.which("gcc")} "$@" -UR -DR=3')
    assert bench.due() == {"k": "gcc changed"}
    assert bench.rates() == [3]


@pytest.mark.parametrize("owner", ["machine", "kernel"])
def test_a_modules_default_counts_unless_a_version_is_named(bench, monkeypatch, owner):
    if not os.path.exists(LMOD):
        needs.absent("Lmod is not installed")

    def install(module, rate):
        bench.write(f"OUT/modules/{module}.lua", f'setenv("SPEED", "{rate}")')

    def configure(module):
        setup = f"setup: '. {LMOD}; module use OUT/modules; module load {module}'"
        machine, kernel = (setup, "") if owner == "machine" else ("", setup)
        bench.configure(
            f"repeats: 1\nmachines: {{m: {{{machine}}}}}\n"
            f"kernels: {{k: {{run: 'echo rate: $SPEED', metrics: RATE, {kernel}}}}}"
        )

    monkeypatch.setenv("MODULEPATH", "")
    install("foo/9", 9)
    configure("foo")
    assert bench.rates() == [9]
    assert bench.rows[0]["software"] == "foo/9"
    install("foo/8", 8)
    install("unrelated/1", 1)
    assert not bench.due()
    install("foo/10", 10)
    assert bench.due() == {"k": "foo/9 → foo/10"}
    bench.write("OUT/modules/foo/.modulerc.lua", 'module_version("foo/8", "default")')
    assert bench.due() == {"k": "foo/9 → foo/8"}
    assert bench.rates() == [8]
    monkeypatch.setenv("LMOD_MODULERCFILE", str(bench.write("OUT/rc.lua", "")))
    invoke(force=True)
    bench.write("OUT/rc.lua", 'module_version("foo/9", "default")')
    assert bench.due() == {"k": "foo/8 → foo/9"}
    assert bench.rates() == [9]
    configure("foo/8")
    bench.rates()
    os.remove(bench.out / "modules/foo/.modulerc.lua")
    assert not bench.due()
    install("foo/8", 7)
    assert bench.due() == {"k": "foo/8.lua changed"}


def test_the_python_packages_that_were_imported_count(bench, monkeypatch):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bench.out / "env"], check=True)
    site = next(bench.out.glob("env/lib/*/site-packages"))

    def install(name, version):
        for old in site.glob(f"{name}-*"):
            shutil.rmtree(old)
        bench.write(site / name / "__init__.py", "from .core import N")
        bench.write(site / name / "core.py", f"N = {version}")
        bench.write(site / f"{name}-{version}.dist-info/RECORD", f"{name}/core.py,sha256={version},5")

    install("fast", 1)
    install("unused", 1)
    bench.write(site / "editable.pth", "OUT/checkout")
    bench.write("OUT/checkout/mine.py", "M = 10")
    bench.write("main.py", "import fast, mine\nprint('rate:', fast.N + mine.M)")
    monkeypatch.setenv("PATH", f"{bench.out}/env/bin:{os.environ['PATH']}")
    bench.configure("""
        repeats: 1
        kernels: {k: {run: python -B main.py, metrics: RATE}, isolated: {run: python -I -c pass}}
    """)
    assert bench.rates() == [11]
    install("unused", 2)
    assert list(bench.due()) == ["isolated"]  # it cannot say what it imported
    install("fast", 2)
    assert bench.due()["k"] == "fast 1 → 2"
    assert bench.rates() == [12]
    bench.write("OUT/checkout/mine.py", "M = 200")
    assert bench.due() == {"k": "mine.py changed"}
    assert bench.rates() == [202]
    bench.write("OUT/shadow/fast.py", "N = 5")
    monkeypatch.setenv("PYTHONPATH", f"{bench.out}/shadow")
    assert bench.rates() == [205]


def test_of_an_environment_in_the_project_only_what_was_imported_counts(bench):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", ".venv"], check=True)
    site = next(Path().glob(".venv/lib/*/site-packages"))

    def install(name, version):
        bench.write(site / f"{name}.py", f"print('rate:', {version})")
        bench.write(site / f"{name}-{version}.dist-info/RECORD", f"{name}.py,sha256={version},5")

    install("fast", 1)
    bench.configure("""
        repeats: 1
        kernels:
          named: {run: .venv/bin/python -Bc 'import fast'}
          module: {run: .venv/bin/python -Bm fast}
          activated: {setup: . .venv/bin/activate, run: python -Bc 'import fast'}
          isolated: {run: .venv/bin/python -IBc 'import fast'}
    """)
    bench.rates()
    assert not bench.due()
    install("unused", 1)
    assert list(bench.due()) == ["isolated"]
    install("fast", 2)
    assert len(due := bench.due()) == 4 and "fast 1 → 2" in due["named"]


@pytest.mark.parametrize("env", ["env", "OUT/env"])
def test_of_a_conda_environment_only_what_was_used_counts(bench, env):
    def install(rate):
        bench.compile(f"{env}/lib/librate.so", gives(rate), "-shared")

    bench.write(f"{env}/conda-meta/history", "")
    bench.write(f"{env}/bin/wrapper", prints(2))
    bench.write(f"{env}/share/solver/table", "rate: 3")
    bench.write(f"{env}/include/rate.h", gives(4))
    bench.write("OUT/bin/inside", '#!/bin/sh\nPATH=$(cd "$1"; pwd)/bin:$PATH; shift; exec "$@"')
    bench.write("p.c", f"#include <rate.h>\n{PRINTS}")
    install(1)
    bench.compile(f"{env}/bin/solver", LINGERS, f"-L{env}/lib", "-lrate", "-Wl,-rpath,$ORIGIN/../lib")
    bench.configure(f"""
        repeats: 1
        kernels:
          activated: {{setup: 'P=$(cd {env}; pwd); PATH=$P/bin:$PATH', run: wrapper, metrics: RATE}}
          compiled: {{build: cc -I{env}/include p.c -o p, run: ./p, metrics: RATE}}
          data: {{run: cat {env}/share/solver/table, metrics: RATE}}
          named: {{run: {env}/bin/solver, metrics: RATE}}
          script: {{run: {env}/bin/wrapper, metrics: RATE}}
          through: {{run: inside {env} solver, metrics: RATE}}
    """)
    assert bench.rates() == [2, 4, 3, 1, 2, 1]
    bench.write(f"{env}/conda-meta/unused-1.json", "{}")
    bench.write(f"{env}/bin/unused", prints(0))
    assert not bench.due()
    install(5)
    assert bench.due() == dict.fromkeys(["named", "through"], "librate.so changed")
    bench.write(f"{env}/bin/wrapper", prints(6))
    bench.write(f"{env}/share/solver/table", "rate: 7")
    bench.write(f"{env}/include/rate.h", gives(8))
    assert bench.rates() == [6, 8, 7, 5, 6, 5]
    bench.compile(f"{env}/bin/solver", LINGERS + gives(9))
    assert bench.rates() == [6, 8, 7, 9, 6, 9]


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
@pytest.mark.parametrize("run", ["app/bin/solver", "./link", "sh go.sh, sources: [app/bin]"])
def test_a_program_brings_the_libraries_that_it_finds_beside_itself(bench, run, tags):
    def install(folder, rate):
        bench.compile(f"{folder}/libinner.so", f"int inner(void) {{ return {rate}; }}", "-shared")

    install("app/lib", 1)
    install("OUT/lib", 100)  # the system's, which the loader would take in its place
    outer = "int inner(void); int rate(void) { return inner(); }"
    options = ["-Lapp/lib", f"-Wl,{tags},-rpath-link,app/lib"]
    bench.compile("app/lib/librate.so", outer, "-shared", *options, "-linner", "-Wl,-rpath,${ORIGIN}:OUT/lib")
    bench.compile("app/bin/solver", PRINTS, *options, "-lrate", "-Wl,-rpath,$ORIGIN/../lib64:$ORIGIN/../lib")
    bench.write("app/bin/damaged", Path("app/bin/solver").read_bytes()[:50].decode("latin-1")).chmod(0o755)
    bench.write("go.sh", "cd app/bin; ./solver")
    Path("link").symlink_to("app/bin/solver")
    bench.kernel(f"run: {run}")
    assert bench.rates() == [1]
    bench.compile("app/lib/libunused.so", gives(0), "-shared")
    assert not bench.due()
    install("app/lib", 2)
    assert bench.rates() == [2]
    bench.compile("app/lib64/librate.so", gives(3), "-shared")
    assert bench.rates() == [3]


def test_a_run_that_names_no_software_counts_an_environment_by_all_its_packages(bench):
    for name in ("pyvenv.cfg", "bin/python", "lib/python3/site-packages/fast-1.dist-info/RECORD"):
        bench.write(f"env/{name}", "")
    bench.configure("{repeats: 1, kernels: {k: {run: env/bin/python}}}")
    (task,) = bench.project().tasks
    writer = RunWriter(Path("store"), "local/old/k", Run(task.cell, fingerprint=task.former_fingerprint))
    writer.add(Step("repeat", 0.0, "node"), {})
    writer.finish("done")
    assert not bench.due()
    bench.write("env/lib/python3/site-packages/other-1.dist-info/RECORD", "")
    assert bench.due()


def test_a_program_that_is_built_where_its_sources_lie_counts_by_them(bench):
    needs.program("make")
    bench.write("OUT/app/p.c", PRINTS + gives(1))
    bench.write("OUT/app/Makefile", "p: p.c")
    bench.kernel("build: make -C OUT/app, run: 'cd OUT/app; date +%N >log; OUT/app/p'")
    assert bench.rates() == [1] and not bench.due()
    bench.write("OUT/app/p.c", PRINTS + gives(2))
    assert bench.due() == {"k": "p.c changed"}
    assert bench.rates() == [2] and not bench.due()
    invoke(force=True)  # now only the program writes there
    bench.write("OUT/app/notes", "")
    assert not bench.due()
    bench.write("OUT/app/Makefile", "p: p.c\nCFLAGS = -O2")
    assert bench.due() == {"k": "Makefile changed"}


def test_what_a_run_writes_outside_does_not_make_it_due(bench):
    bench.write("OUT/p.c", PRINTS + gives(1))
    bench.write("OUT/case/log", "1")
    bench.configure("""
        repeats: 1
        kernels:
          compiles: {run: cc OUT/p.c -o OUT/p && OUT/p}
          logs: {prepare: cat OUT/case/*, run: date +%N >OUT/case/log}
    """)
    bench.rates()
    assert not bench.due()


def test_data_and_flags_count_however_they_are_spelt(bench, monkeypatch):
    needs.program("make")
    for name in ("default.dat", "part1", "part2"):
        bench.write(f"OUT/{name}", "1")
    bench.write("p.c", PRINTS + gives(1))
    bench.write("src/CMakeLists.txt", "add_compile_options($ENV{TUNE} ${OTHER})")
    bench.configure("""
        repeats: 1
        kernels:
          default: {run: 'cat "${MESH:-OUT/default.dat}"'}
          loop: {run: 'for i in 1 2; do cat OUT/part$i; done'}
          compiling: {run: make p, sources: p.c}
          cmake: {build: ': cmake -S src', run: 'true'}
    """)
    bench.rates()
    monkeypatch.setenv("OTHER", "1")
    bench.write("OUT/unrelated", "1")
    assert not bench.due()
    for name in ("default.dat", "part2"):
        bench.write(f"OUT/{name}", "2")
    monkeypatch.setenv("TUNE", "-O1")
    assert bench.due() == {
        "default": "default.dat changed",
        "loop": "part2 changed",
        "cmake": "$TUNE changed",
    }
    monkeypatch.setenv("CFLAGS", "-O3")
    assert bench.due()["compiling"] == "$CFLAGS changed"


def test_data_given_by_absolute_path_counts_and_what_a_program_writes_there_does_not(bench, monkeypatch):
    for name in ("one.dat", "tree/deep/two.dat", "state", "three.dat"):
        bench.write(f"OUT/{name}", "1\n")
    bench.write("OUT/script.sh", prints(1))
    bench.write("OUT/case/input", "1")
    bench.write("in.deck", "read_data OUT/three.dat")
    monkeypatch.setenv("DATA", str(bench.out))
    bench.configure("""
        repeats: 2
        kernels:
          file: {run: cat OUT/one.dat}
          folder: {build: cp -r OUT/tree ., run: 'true'}
          script: {run: OUT/script.sh}
          case: {run: 'cd OUT/case; cat input; touch log'}
          deck: {run: cat in.deck}
          typed_in: {run: '(echo in.deck; echo) | xargs cat'}
          variable: {run: 'cat "$DATA"/three.dat'}
          state: {run: 'sed -i s/1/11/ OUT/state; ls /tmp /usr/lib /proc/uptime $PWD'}
    """)
    bench.rates()
    bench.write("OUT/tree/.git/index", "x")
    assert not bench.due()
    for name in ("one.dat", "tree/deep/two.dat", "state", "three.dat"):
        bench.write(f"OUT/{name}", "2\n")
    bench.write("OUT/script.sh", prints(2))
    bench.write("OUT/case/input", "2")
    assert bench.due() == {
        "file": "one.dat changed",
        "folder": "tree changed",
        "script": "its source changed, script.sh changed",
        "case": "input changed",
        "deck": "three.dat changed",
        "typed_in": "three.dat changed",
        "variable": "three.dat changed",
    }


def test_data_counts_behind_a_commands_own_variable_and_joined_to_an_option(bench, monkeypatch):
    monkeypatch.setenv("HOME", str(bench.out))
    mesh, deck = (bench.write(f"OUT/{name}", "1") for name in ("mesh.dat", "deck"))
    bench.kernel("run: 'D=$HOME; F=$D/mesh.dat; echo rate: $(grep -fOUT/deck $F | cut -d/ -f1)'")
    assert bench.rates() == [1] and not bench.due()
    for path in (mesh, deck):
        path.write_text("2")
    assert sorted(bench.due()["k"].split(", ")) == ["deck changed", "mesh.dat changed"]


def test_what_a_script_on_path_names_counts_but_not_its_whole_installation(bench, monkeypatch):
    for name in ("mesh.dat", "decks/a", "app/share/unused", "logs/old"):
        bench.write(f"OUT/{name}", "1")
    bench.write("OUT/bin/solver", "#!/bin/sh\nHOME_OF_APP=OUT/app\ndate >OUT/logs/new\nexec OUT/app/inner")
    bench.write("OUT/app/inner", "#!/bin/sh\nls OUT/decks OUT/logs; echo rate: $(cat OUT/mesh.dat)$DIGIT")
    bench.kernel("run: solver", repeats=2)
    assert bench.rates() == [1]
    for name in ("app/share/unused", "logs/old"):
        bench.write(f"OUT/{name}", "2")
    assert not bench.due()
    for name in ("mesh.dat", "decks/b"):
        bench.write(f"OUT/{name}", "2")
    monkeypatch.setenv("DIGIT", "5")
    assert sorted(bench.due()["k"].split(", ")) == ["$DIGIT changed", "decks changed", "mesh.dat changed"]


def test_a_variable_that_is_named_counts_and_reaches_cron_and_no_other_does(bench, monkeypatch):
    monkeypatch.setenv("PROBLEM", "1")
    monkeypatch.setenv("MESH", "10")
    monkeypatch.setenv("CRAY_CPU_TARGET", "x86-rome")
    bench.write("go.sh", "echo rate: $(($1 + MESH))")
    bench.kernel("run: 'sh go.sh $PROBLEM $API_TOKEN'")
    assert bench.rates() == [11]
    for name in ("UNRELATED", "API_TOKEN", "CFLAGS"):
        monkeypatch.setenv(name, "x")
    assert not bench.due()
    schedule()
    script = next(Path("nightly").glob("*.sh")).read_text()
    assert all(f"export {name}=" in script for name in ("PROBLEM", "MESH", "CRAY_CPU_TARGET"))
    assert "API_TOKEN" not in script and "UNRELATED" not in script
    monkeypatch.setenv("PROBLEM", "2")
    monkeypatch.delenv("MESH")
    assert bench.due() == {"k": "$MESH is not set any more, $PROBLEM changed"}


@pytest.mark.parametrize("setup", ["", "PATH=$(cat $(echo $TRACE | sed s/trace$/choice/)):$PATH"])
def test_repeats_are_added_only_under_the_same_software(bench, setup):
    """With that setup, only a repeat can show that the program is another."""
    bench.write("OUT/old/solver" if setup else "OUT/bin/solver", prints(10))
    bench.write("OUT/../choice", "OUT/old")
    bench.kernel(f"setup: '{setup}', run: 'echo >>$TRACE; solver'", repeats=2)
    bench.rates()
    bench.kernel(f"setup: '{setup}', run: 'echo >>$TRACE; solver'", repeats=3)
    assert bench.rates() == [10] and len(bench.take_trace()) == 3
    bench.write("OUT/new/solver" if setup else "OUT/bin/solver", prints(20))
    bench.write("OUT/../choice", "OUT/new")
    bench.kernel(f"setup: '{setup}', run: 'echo >>$TRACE; solver'", repeats=6)
    assert bench.rates() == [20] and len(bench.take_trace()) == 6


def test_a_program_that_is_replaced_between_repeats_gives_no_pooled_value(bench):
    bench.write("OUT/bin/solver", prints(10))
    bench.write("OUT/new", prints(20))
    replace = "if [ $(wc -l <$TRACE) = 2 ]; then (cd $(dirname $TRACE)/out; cp new bin/solver); fi"
    bench.kernel(f"run: 'echo >>$TRACE; {replace}; solver'", repeats=2)
    (row,) = invoke()
    assert row["status"] == "pending" and "solver changed while local k was measured" in row["detail"]
    assert bench.rates() == [20]


def test_a_change_can_be_declared_harmless(bench, capsys):
    bench.write("OUT/bin/solver", prints(1))
    bench.write("go.sh", "echo >>$TRACE; solver")
    bench.configure("repeats: 1\nkernels: {k: &k {run: sh go.sh, metrics: RATE}, other: *k}")
    bench.rates()
    bench.take_trace()
    bench.write("OUT/bin/solver", prints(1) + "# a security fix")
    bench.write("go.sh", "echo >>$TRACE; solver # a comment")
    harmless(why="comments", kernel=["k"])
    assert "local k: its source changed, solver changed" in capsys.readouterr().out
    assert list(bench.due()) == ["other"]
    harmless()
    assert bench.rates() == [1, 1] and not bench.take_trace()
    bench.write("go.sh", "echo >>$TRACE; solver")
    assert not bench.due()
    bench.write("OUT/bin/solver", prints(2))
    assert bench.rates() == [2, 2]


def test_the_quick_check_asks_about_software_too(bench, monkeypatch):
    bench.write("OUT/bin/solver", prints(1))
    bench.kernel("run: solver $PROBLEM")
    bench.rates()
    project = bench.project()
    due_cells(project, project.read_index(), 0)
    questions = project.files.questions

    def quick():
        return ProjectFiles(str(project.store), "config/config.yaml").signature(questions)

    signatures = [project.files.signature(questions)]
    assert quick() == signatures[0]
    monkeypatch.setenv("PROBLEM", "1")
    signatures.append(quick())
    bench.write("OUT/bin/solver", prints(2))
    assert len({*signatures, quick()}) == 3


def test_observing_leaves_a_scripts_descriptors_alone_and_times_no_repeat_that_it_slows(bench):
    bench.write("go.sh", "exec 3>&1 4>&1 5>&1; echo rate: 1")
    bench.configure(r"""
        repeats: 1
        kernels:
          k: {run: 'bash go.sh | cat >out; test $(wc -l <out) = 1'}
          many: {run: 'for i in $(seq 210); do /bin/true; done; echo ${LD_DEBUG:-plain} >>$TRACE'}
    """)
    bench.rates()
    assert [row["n"] for row in bench.rows] == ["1", "1"]
    assert bench.take_trace()[-1] == "plain" or float(bench.rows[1]["value"]) > 2


@pytest.mark.parametrize("tool", ["cc", "Unix Makefiles", "Ninja"])
def test_the_headers_and_static_libraries_that_a_build_found_count(bench, monkeypatch, tool):
    def install(prefix, in_header, in_library):
        bench.write(f"OUT/{prefix}/include/fast.h", f"#define TENS {in_header}")
        bench.compile(f"OUT/{prefix}/lib/rate.o", gives(in_library), "-c")
        subprocess.run(["ar", "rcD", "libfast.a", "rate.o"], cwd=bench.out / prefix / "lib", check=True)

    def load(*prefixes):
        folders = {"CPATH": "include", "LIBRARY_PATH": "lib"} if tool == "cc" else {"CMAKE_PREFIX_PATH": ""}
        for name, below in folders.items():
            monkeypatch.setenv(name, ":".join(str(bench.out / prefix / below) for prefix in prefixes))

    bench.write("src/p.c", "#include <fast.h>\n" + PRINTS.replace("rate())", "10 * TENS + rate())"))
    build = "cc src/p.c -lfast -o p"
    if tool != "cc":
        needs.program("cmake")
        needs.program("ninja" if tool == "Ninja" else "make")
        build = f'cmake -S src -B . -G "{tool}" && cmake --build .'
        lines = ("project(p C)", "add_executable(p p.c)", "find_path(I fast.h)", "find_library(L fast)")
        uses = ("include_directories(${I})", "target_link_libraries(p ${L})")
        bench.write("src/CMakeLists.txt", "\n".join([*lines, *uses]))
    install("old", 1, 1)
    load("old")
    bench.kernel(f"build: '{build}', run: ./p")
    assert bench.rates() == [11]
    bench.write("OUT/unrelated/include/other.h", "")
    load("unrelated", "old")
    assert not bench.due()
    install("new", 2, 1)
    load("new", "old")
    assert bench.due() == {"k": "fast.h changed"}
    load("old")
    install("old", 1, 3)
    assert bench.due() == {"k": "libfast.a changed"}


def test_a_module_of_the_caller_counts_unless_nothing_of_it_was_used(bench, monkeypatch):
    def load(*modules):
        for module in modules:
            bench.write(f"OUT/{module}/bin/{module.partition('/')[0]}", prints(1))
            text = (
                'setenv("UCX_TLS", "rc")' if "net" in module else f'prepend_path("PATH", "OUT/{module}/bin")'
            )
            bench.write(f"OUT/modules/{module}.lua", text)
        monkeypatch.setenv("LOADEDMODULES", ":".join(modules))
        monkeypatch.setenv("_LMFILES_", ":".join(f"{bench.out}/modules/{module}.lua" for module in modules))
        monkeypatch.setenv(
            "PATH", ":".join([*(f"{bench.out}/{module}/bin" for module in modules), "/usr/bin"])
        )

    load("solver/1", "editor/1", "net/1")
    bench.kernel("run: solver")
    bench.rates()
    load("solver/1", "editor/2", "net/1", "viewer/1")
    assert not bench.due()
    load("solver/2", "net/2")
    assert bench.due() == {"k": "solver/1 → solver/2, net/1 → net/2"}


def test_a_variable_whose_name_only_looks_secret_counts(bench, monkeypatch):
    bench.kernel("run: 'echo rate: 1 $MAX_TOKENS $SORT_KEY $HF_TOKEN'")
    bench.rates()
    for name, value in {"MAX_TOKENS": "64", "SORT_KEY": "id", "HF_TOKEN": "swordfish"}.items():
        monkeypatch.setenv(name, value)
    assert bench.due() == {"k": "$MAX_TOKENS changed, $SORT_KEY changed"}


def test_a_job_checks_what_only_it_can_see_for_the_machines_other_cells(bench):
    def configure(values):
        bench.configure(f"""
            repeats: 1
            machines: {{m: {{setup: 'PATH=$(cat $(dirname $TRACE)/choice):$PATH'}}}}
            kernels:
              k: {{run: solver, metrics: RATE}}
              other: {{run: 'echo {{x}}', params: {{x: {values}}}}}
        """)

    bench.write("OUT/old/solver", prints(1))
    bench.write("OUT/new/solver", prints(2))
    bench.write("OUT/../choice", "OUT/old")
    configure([1])
    assert bench.rates() == [1]
    bench.write("OUT/../choice", "OUT/new")
    assert not bench.due()
    configure([1, 2])
    row = next(row for row in invoke() if row["kernel"] == "k")
    assert (row["status"], row["value"]) == ("pending", "") and "solver changed" in row["detail"]
    assert bench.due() == {"k": "solver changed"}
    assert bench.rates() == [2] and not bench.due()


def test_a_job_that_finds_another_cpu_makes_the_machines_older_cells_due(bench, bench_slurm):
    def configure(values):
        kernel = f"{{run: 'echo rate: {{x}}', params: {{x: {values}}}, metrics: RATE}}"
        bench.configure(f"{{repeats: 1, machines: {{c: {{scheduler: slurm}}}}, kernels: {{k: {kernel}}}}}")

    configure([1])
    bench.rates("slurm")
    store = Path("store")
    (entry,) = bench.project().read_index().runs
    run = read_run(store, entry.name)
    steps = [(step, read_output(store, entry.name, step)) for step in run.steps]
    run.steps, run.context["cpu"] = [], "Older CPU"
    shutil.rmtree(store)
    writer = RunWriter(store, entry.name, run)
    for step, output in steps:
        writer.add(step, output)
    configure([1, 2])
    assert [row["status"] for row in invoke("slurm")][:2] == ["pending", "ok"]
    assert bench.due() == {"k": f"Older CPU → {run.node['cpu']}"}
    assert bench.rates("slurm") == [1, 2] and not bench.due()


def test_a_job_refuses_a_node_that_is_smaller_than_the_config_says(bench):
    bench.configure("""
        machines: {m: {node: {cores: 100000}}}
        kernels: {k: {run: 'echo {node_cores} >>$TRACE'}}
    """)
    (row,) = invoke()
    assert row["status"] == "pending" and "says node: {cores: 100000}, but this node has" in row["detail"]
    assert not bench.take_trace()


def test_a_trace_that_ends_up_in_the_output_spoils_no_repeat(bench):
    bench.kernel("run: 'LD_DEBUG_OUTPUT=/no/such/folder/x /bin/echo rate: 1'", repeats=2)
    assert bench.rates() == [1]
    run = read_run(Path("store"), bench.project().read_index().runs[0].name)
    assert [step.kind for step in run.steps] == ["trial", "repeat", "repeat"]


def test_snakemake_notices_software_after_a_run_with_nothing_to_do(project):
    solver = project.outside / "bin/solver"
    project.write(solver, "#!/bin/sh\necho ran >>$TRACE; echo rate: 1", executable=True)
    project.env["PATH"] += f":{solver.parent}"
    project.configure("""
        repeats: 1
        machines: {m: {setup: echo setup >>$TRACE}}
        kernels: {k: {run: solver, metrics: RATE}}
    """)
    project.measure()
    assert "No cell is due" in project.measure()
    project.take_trace()
    project.write(solver, "#!/bin/sh\necho ran >>$TRACE; echo rate: 2", executable=True)
    assert "m k: solver changed" in project.measure("-n")
    assert not project.trace()


def test_a_variable_counts_however_a_command_or_its_scripts_read_it(bench, monkeypatch):
    bench.write("Makefile", "all:\n\techo $(PROBLEM)")
    bench.write("build.sh", "make")
    bench.configure(r"""
        repeats: 1
        kernels:
          printed: {run: printenv PROBLEM}
          awk: {run: 'awk ''BEGIN { print ENVIRON["PROBLEM"] }'' '}
          template: {run: sh go.sh, templates: {go.sh: "echo ${PROBLEM:-1}\n"}}
          make: {build: sh build.sh, sources: Makefile, run: 'true'}
          unnamed: {run: echo PROBLEM}
    """)
    monkeypatch.setenv("PROBLEM", "1")
    bench.rates()
    monkeypatch.setenv("PROBLEM", "2")
    assert bench.due() == dict.fromkeys(("printed", "awk", "template", "make"), "$PROBLEM changed")


def test_a_folder_that_is_too_large_to_watch_is_named_and_the_result_stands(bench):
    originals = [bench.write(f"OUT/images/{number}.jpg", "") for number in range(3)]
    for number in range(MOST_FILES):  # links are the quickest to make, but a file can have only 65,000
        os.link(originals[number % 3], f"{bench.out}/images/{number}")
    bench.kernel("run: 'echo rate: 1 OUT/images'")
    assert bench.rates() == [1] and not bench.due()
    assert "images holds more than 100,000 files" in bench.rows[0]["detail"]
    shutil.rmtree(bench.out / "images")


@pytest.mark.parametrize(
    ("run", "data"),
    [
        ("cd HERE && sh go.sh", "data/in"),
        ("sh deck.sh OUT/deck", "OUT/named"),
        ("tool", "OUT/settings"),
    ],
)
def test_data_that_is_reached_in_two_steps_counts(bench, run, data):
    bench.write("go.sh", "cat data/in")
    bench.write("deck.sh", 'cat $(cut -d" " -f2 "$1")')
    bench.write("OUT/deck", "mesh OUT/named")
    bench.write("OUT/bin/tool", '#!/bin/sh\ncat "$(dirname "$0")/../settings"')
    bench.kernel(f"run: '{run.replace('HERE', os.getcwd())}'")
    for rate in (1, 2):
        bench.write(data, f"rate: {rate}\n")
        assert bench.rates() == [rate]
    bench.write("data/other", "unrelated")
    assert not bench.due()


def test_a_variable_that_an_awk_program_reads_counts(bench, monkeypatch):
    bench.write("rate.awk", 'BEGIN { print "rate:", ENVIRON["SPEED"] }')
    bench.kernel("run: awk -f rate.awk")
    for rate in (1, 2):
        monkeypatch.setenv("SPEED", str(rate))
        assert bench.rates() == [rate]


@pytest.mark.parametrize("build", ["ls HERE >listed", "true || cmake -S . -B made"])
def test_logs_at_the_projects_top_are_none_of_its_sources(bench, build):
    bench.write("CMakeLists.txt", "")
    bench.kernel(f"build: '{build.replace('HERE', os.getcwd())}', run: 'echo rate: 1'")
    assert bench.rates() == [1]
    for name in ("run.log", "slurm-17.out", "night.o17"):
        bench.write(name, "Due: 1 of 1 cells")
    assert not bench.due()
    bench.write("main.c", "")
    assert bench.due()
