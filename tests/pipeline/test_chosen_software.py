"""What a setup or a script chooses for itself counts like any other software."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import needs
from benchgrid.store.runs import read_run
from support.programs import LINGERS, LMOD, gives, prints


@pytest.fixture
def lmod(bench, monkeypatch):
    """The start of a command that loads modules."""
    if not os.path.exists(LMOD):
        needs.absent("Lmod is not installed")
    monkeypatch.setenv("HOME", str(bench.write("OUT/home/.bashrc", "").parent))
    monkeypatch.setenv("MODULEPATH", str(bench.out / "modules"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return f". {LMOD}; module"


@pytest.mark.parametrize(
    "script",
    [
        "#!/bin/bash\n. OUT/variables.sh; solver",
        "#!/bin/sh\nPATH=$(cat OUT/where):$PATH; exec solver",
        "#!/bin/sh\ncd $(cat OUT/where); ./solver",
        "#!/usr/bin/python3\nimport os\nos.environ['PATH'] = open('OUT/where').read()\nos.system('solver')",
        "#!/bin/sh\ncd $(cat OUT/where); PATH=.:$PATH solver",
        "#!/bin/bash\nexec -a other $(cat OUT/where)/solver",
    ],
    ids=["sourced", "computed", "entered", "python", "relative", "renamed"],
)
def test_a_program_counts_wherever_a_script_found_it(bench, script):
    bench.write("OUT/variables.sh", "PATH=OUT/app/bin:$PATH")
    bench.write("OUT/where", "OUT/app/bin")
    bench.compile("OUT/app/bin/solver", LINGERS + gives(1))
    bench.compile("OUT/bin/solver", LINGERS + gives(100))
    bench.write("go", script)
    bench.kernel("run: ./go")
    assert bench.rates() == [1]
    bench.compile("OUT/bin/solver", LINGERS + gives(200))
    assert not bench.due()
    bench.compile("OUT/app/bin/solver", LINGERS + gives(2))
    assert bench.due() == {"k": "solver changed"}
    assert bench.rates() == [2]


@pytest.mark.parametrize("command", ["solver", "echo rate: $SPEED"])
def test_the_modules_that_a_script_loads_count(bench, lmod, command):
    def install(version):
        bench.compile(f"OUT/apps/{version}/solver", LINGERS + gives(version))
        text = f'setenv("SPEED", "{version}")\nprepend_path("PATH", "OUT/apps/{version}")'
        bench.write(f"OUT/for-compiler/app/{version}.lua", text)

    def load(module):
        lines = f". {LMOD}; module load idle; module purge; module load compiler; module load {module}"
        bench.write("go.sh", f"#!/bin/bash -l\nexport MODULEPATH=OUT/modules; V=1; {lines}; {command}")

    bench.write("OUT/modules/compiler/7.lua", 'prepend_path("MODULEPATH", "OUT/for-compiler")')
    bench.write("OUT/modules/idle/1.lua", "")
    install(1)
    load("app")
    bench.kernel("run: ./go.sh")
    assert bench.rates() == [1]
    assert bench.rows[0]["software"] == "compiler/7 app/1"
    bench.write("OUT/for-compiler/other/1.lua", "")
    assert not bench.due()
    install(2)
    assert bench.due() == {"k": "app/1 → app/2"}
    assert bench.rates() == [2]
    load("app/$V")
    assert bench.rates() == [1]
    install(3)
    assert not bench.due()


@pytest.mark.parametrize(
    ("command", "changed", "text"),
    [
        ("load app/1", "modules/app/1.2.lua", 'setenv("SPEED", "2")'),
        ("load app/stable", "modules/app/.modulerc.lua", 'module_version("app/2.0", "stable")'),
        ("load tcl/1", "modules/tcl/.common", "setenv SPEED 2"),
    ],
    ids=["part of a version", "alias", "sourced"],
)
@pytest.mark.parametrize("place", ["setup: '{}', run: 'echo rate: $SPEED'", "run: ./go.sh"])
def test_a_version_that_a_rule_of_the_site_chose_counts(bench, lmod, place, command, changed, text):
    bench.write("OUT/modules/app/1.1.lua", 'setenv("SPEED", "1")')
    bench.write("OUT/modules/app/2.0.lua", 'setenv("SPEED", "2")')
    bench.write("OUT/modules/app/.modulerc.lua", 'module_version("app/1.1", "stable")')
    bench.write("OUT/modules/tcl/1", "#%Module\nsource [file dirname $ModulesCurrentModulefile]/.common")
    bench.write("OUT/modules/tcl/.common", "setenv SPEED 1")
    bench.write("go.sh", f"#!/bin/bash\n{lmod} {command}; sleep 0.2; echo rate: $SPEED")
    bench.kernel(place.format(f"{lmod} {command}"))
    assert bench.rates() == [1]
    bench.write("OUT/modules/other/1.lua", "")
    assert not bench.due()
    bench.write(f"OUT/{changed}", text)
    assert bench.rates() == [2]


def test_a_collection_and_a_login_profile_count(bench, lmod):
    def choose(version):
        bench.write(f"OUT/modules/app/{version}.lua", f'setenv("SPEED", "{version}")')
        saves = f". /etc/profile.d/lmod.sh; module load app/{version} && module save mine"
        subprocess.run(["bash", "-c", saves], check=True)
        bench.write("OUT/home/.bash_profile", f"{lmod} use OUT/modules; module load app/{version}")

    choose(1)
    bench.write("login.sh", "#!/bin/bash -l\nsleep 0.2; echo rate: $SPEED")
    bench.configure(f"""
        repeats: 1
        kernels:
          collection: {{setup: '{lmod} restore mine', run: 'echo rate: $SPEED', metrics: RATE}}
          login: {{run: ./login.sh, metrics: RATE}}
    """)
    assert bench.rates() == [1, 1] and not bench.due()
    choose(2)
    assert bench.rates() == [2, 2]


def test_data_behind_a_variable_that_a_setup_sets_counts(bench):
    bench.write("OUT/variables.sh", "export DATA=$(cat OUT/where)")
    bench.write("OUT/where", "OUT/data")
    bench.write("OUT/data/deck", "rate: 1")
    bench.kernel("setup: . OUT/variables.sh, run: 'sleep 0.2; cat $DATA/deck'")
    assert bench.rates() == [1]
    bench.write("OUT/data/unrelated", "")
    assert not bench.due()
    bench.write("OUT/data/deck", "rate: 2")
    assert bench.due() == {"k": "deck changed"}


@pytest.mark.parametrize(
    "place", ["setup: . ./variables.sh, run: solver", "run: sh go.sh, sources: variables.sh"]
)
def test_what_appears_in_a_folder_that_was_put_first_on_a_search_path_counts(bench, place):
    bench.compile("OUT/lib/librate.so", gives(1), "-shared")
    bench.compile("OUT/bin/solver", LINGERS, "-LOUT/lib", "-lrate")
    bench.write("variables.sh", "export PATH=OUT/first:$PATH LD_LIBRARY_PATH=OUT/first:OUT/lib")
    bench.write("go.sh", ". ./variables.sh; solver")
    bench.write("OUT/first/unrelated", prints(0))
    bench.kernel(place)
    assert bench.rates() == [1]
    bench.write("OUT/first/unrelated", prints(9))
    assert not bench.due()
    bench.compile("OUT/first/librate.so", gives(2), "-shared")
    assert bench.due() == {"k": f"librate.so is new in {bench.out}/first"}
    assert bench.rates() == [2]
    bench.compile("OUT/first/solver", LINGERS + gives(3))
    assert bench.rates() == [3]


@pytest.mark.parametrize(
    "run",
    ["PYTHONPATH=$(cat OUT/where) python3 -B main.py", "python3 -B pool.py"],
    ids=["replaced path", "forked worker"],
)
def test_an_import_counts_that_python_cannot_list_at_its_end(bench, monkeypatch, run):
    monkeypatch.setenv("PYTHONPATH", str(bench.out / ("code" if "pool" in run else "other")))
    bench.write("OUT/where", "OUT/code")
    bench.write("OUT/code/mine.py", "rate_ = 1")
    bench.write("main.py", "import mine, time; time.sleep(0.2); print('rate:', mine.rate_)")
    worker = "def work(_):\n    import mine\n    return mine.rate_\n"
    pool = "with multiprocessing.Pool(1) as pool: print('rate:', *pool.map(work, [0]))"
    bench.write("pool.py", f"import multiprocessing\n{worker}{pool}")
    bench.kernel(f"run: {run}")
    assert bench.rates() == [1] and not bench.due()
    bench.write("OUT/code/mine.py", "rate_ = 22")
    assert bench.rates() == [22]


def test_a_pattern_that_a_script_only_compares_with_names_no_data(bench):
    bench.write("OUT/data/file", "")
    compares = "case $PWD in\n  /*/x | OUT/data/*) ;;\n  /etc/*) ;; esac; [[ $PWD == /* || $PWD == /etc/* ]]"
    bench.write("go.sh", f"#!/bin/bash\n{compares}; echo rate: 1")
    bench.kernel("run: ./go.sh")
    assert bench.rates() == [1]
    (entry,) = bench.project().read_index().runs
    questions = [
        question for answers in read_run(Path("store"), entry.name).software.values() for question in answers
    ]
    assert not [question for question in questions if re.match(r"folder:|file:/etc/|.*/data/", question)]


# The loader still traces what follows, but the job takes it for another's, as if it had ended too soon.
UNSEEN = "LD_DEBUG_OUTPUT=/.$LD_DEBUG_OUTPUT"
CHOICES = ["PATH=$(cat OUT/where):$PATH; {}solver", "cd $(cat OUT/where); {}./solver"]


@pytest.fixture
def elsewhere(bench):
    bench.write("OUT/where", "OUT/app")
    bench.compile("OUT/app/solver", LINGERS + gives(1))
    bench.compile("OUT/bin/solver", LINGERS + gives(100))


def assert_due_by_its_solver(bench):
    assert bench.rates() == [1] and not bench.rows[0]["detail"] and not bench.due()
    bench.compile("OUT/app/solver", LINGERS + gives(2))
    assert bench.due() == {"k": "solver changed"}


@pytest.mark.parametrize("choice", CHOICES)
def test_a_program_that_ended_unseen_counts_where_its_scripts_others_would_find_it(bench, elsewhere, choice):
    bench.write("go", "#!/bin/sh\n" + choice.format(f"/bin/sleep 0.2; {UNSEEN} "))
    bench.kernel("run: ./go")
    assert_due_by_its_solver(bench)


@pytest.mark.parametrize("choice", CHOICES)
@pytest.mark.parametrize(
    "kernel", ["run: ./go", "build: ./go >out, run: cat out", "prepare: ./go >out, run: cat out"]
)
def test_a_short_process_is_taken_again_until_its_program_is_seen(bench, elsewhere, kernel, choice):
    at_first = f"[ -s $TRACE ] || {UNSEEN}; echo ran >>$TRACE; "
    bench.write("go", "#!/bin/sh\n" + choice.format(at_first))
    bench.kernel(kernel, repeats=1)
    assert_due_by_its_solver(bench)
    assert bench.rows[0]["n"] == "1"


@pytest.mark.parametrize("kernel", ["run: ./go", "build: ./go >out, run: cat out"])
@pytest.mark.parametrize(
    "script",
    [
        f"#!/bin/sh\nPATH=$(cat OUT/where):$PATH {UNSEEN} solver",
        f"#!/bin/sh\nPATH=OUT/other:$PATH /bin/sleep 0.1; PATH=$(cat OUT/where):$PATH {UNSEEN} solver",
        f"#!/bin/sh\nsolver >/dev/null; PATH=$(cat OUT/where):$PATH {UNSEEN} solver",
        "#!/usr/bin/python3\nimport os\nos.chdir(open('OUT/where').read())\n"
        "unseen = {'LD_DEBUG_OUTPUT': '/.' + os.environ['LD_DEBUG_OUTPUT']}\n"
        "os.spawnve(os.P_WAIT, './solver', ['./solver'], os.environ | unseen)",
    ],
    ids=["private", "two paths", "namesake seen", "python"],
)
def test_a_program_that_is_never_seen_counts_by_its_folder_and_is_named(bench, elsewhere, kernel, script):
    bench.write("go", script)
    bench.kernel(kernel, repeats=1)
    assert bench.rates() == [1]
    assert re.search("not seen where a script found (./)?solver", bench.rows[0]["detail"])
    bench.compile("OUT/app/solver", LINGERS + gives(2))
    assert bench.due() == {"k": "solver changed"}


def test_a_program_that_is_never_seen_is_named_if_its_script_hides_its_folder(bench, elsewhere):
    bench.write("go", f"#!/bin/sh\nPATH=$(cat OUT/where):$PATH LD_LIBRARY_PATH=/none {UNSEEN} solver")
    bench.kernel("run: ./go", repeats=1)
    assert bench.rates() == [1]
    assert re.search("not seen where a script found (./)?solver", bench.rows[0]["detail"])


def test_unseen_programs_of_the_system_and_of_the_cell_cost_no_further_run(bench, elsewhere):
    helpers = "mkdir in; cp /bin/true in/own; cd in; ./own; awk 'BEGIN {}'; PATH=$PWD:$PATH own"
    bench.write("go", f"#!/bin/sh\necho ran >>$TRACE; export {UNSEEN}; {helpers}; solver")
    bench.kernel("run: ./go", repeats=1)
    assert bench.rates() == [100] and not bench.rows[0]["detail"]
    assert bench.take_trace() == ["ran"]


@pytest.mark.parametrize(
    ("given", "script"),
    [("", ": ${LD_LIBRARY_PATH:=OUT/app}; $LD_LIBRARY_PATH/solver"), ("OUT/app", "$LD_LIBRARY_PATH/solver")],
    ids=["default", "one folder"],
)
def test_a_script_that_takes_the_library_path_for_a_folder_finds_it_untouched(
    bench, elsewhere, monkeypatch, given, script
):
    monkeypatch.setenv("LD_LIBRARY_PATH", given.replace("OUT", str(bench.out)))
    bench.write("go", f"#!/bin/sh\n{script}")
    bench.kernel("run: ./go", repeats=1)
    assert bench.rates() == [1]


def test_a_program_still_finds_a_library_through_an_empty_entry_of_the_path(bench, monkeypatch):
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    bench.compile("librate.so", gives(1), "-shared")
    bench.compile("solver", LINGERS, "-L.", "-lrate")
    bench.kernel("run: 'LD_LIBRARY_PATH=/none:$LD_LIBRARY_PATH ./solver', sources: [librate.so]")
    assert bench.rates() == [1]


def test_a_build_whose_makefile_extends_the_library_path_still_places_its_unseen_tools(bench):
    check = "check:\n\tLD_LIBRARY_PATH=.:$(LD_LIBRARY_PATH) ./solver\n"
    bench.write("Makefile", f"out:\n\t{UNSEEN.replace('$', '$$')} touch out\n{check}")
    bench.kernel("build: make, run: 'echo rate: 1'")
    assert bench.rates() == [1] and not bench.rows[0]["detail"]


def test_the_second_repeat_of_a_long_run_shows_what_the_first_missed_at_no_cost(bench, elsewhere):
    at_first = f"[ -s $TRACE ] || {UNSEEN}; echo ran >>$TRACE; /bin/sleep 1"
    bench.write("go", f"#!/bin/sh\n{at_first}; PATH=$(cat OUT/where):$PATH LD_LIBRARY_PATH=/none solver")
    bench.kernel("run: ./go", repeats=2)
    assert_due_by_its_solver(bench)
    assert bench.take_trace() == ["ran", "ran"]


def test_a_missed_program_that_only_the_first_repeat_runs_is_still_named(bench, elsewhere):
    hidden = f"PATH=$(cat OUT/where):$PATH LD_LIBRARY_PATH=/none {UNSEEN} solver"
    bench.write("go", f"#!/bin/sh\n/bin/sleep 1; [ -s $TRACE ] || {hidden} >$TRACE; /bin/cat $TRACE")
    bench.kernel("run: ./go", repeats=2)
    assert bench.rates() == [1]
    assert "not seen where a script found solver" in bench.rows[0]["detail"]
