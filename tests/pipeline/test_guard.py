"""A program that knows the project's absolute path still destroys none of its files."""

import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import needs
from benchgrid.base import folders
from benchgrid.cli import app
from support import systems
from support.guarded import compile_with_settings, configure, statuses
from support.inprocess import invoke

WRITERS = {
    "argument": "run: 'sh write.sh HERE/data/result.h5'",
    "redirection": "run: 'echo new >HERE/data/result.h5'",
    "variable": "run: 'sh write.sh $DATA/result.h5'",
    "env": "run: 'sh write.sh $TO', env: {TO: HERE/data/result.h5}",
    "link": "run: 'sh write.sh OUT/link/result.h5'",
    "folder": "run: 'cd HERE/data && rm result.h5'",
    "script": "run: sh own.sh",
    "script_on_path": "run: installed",
    "setting": "run: 'sh write.sh $(cut -c3- setting)/data/result.h5'",
    "build": "build: 'mv HERE/data HERE/gone', run: 'true'",
    "preparation": "prepare: 'sh write.sh HERE/data/result.h5', run: 'true'",
    "home": "run: 'sh write.sh $HOME/project/data/result.h5'",
    "folder_above": "run: 'TOP=$HOME; sh write.sh $TOP/project/data/result.h5'",
    "own_variable": "run: 'D=HERE; sh write.sh $D/data/result.h5'",
    "pattern": "run: 'rm HERE/data/*.h5'",
    "joined_option": "run: 'sh option.sh -oHERE/data/result.h5'",
    "beside_a_script": "run: 'sh HERE/tools/beside.sh'",
    "linked_onto_path": "run: linked",
    "script_by_variable": "run: $HOME/out/elsewhere.sh",
    "linked_project": "run: 'sh write.sh $(cat linked.txt)'",
    "python": "run: python3 home.py",
    "submit_folder": "run: python3 submitted.py",
    "header_then_append": "run: 'echo new >HERE/data/result.h5; echo new >>HERE/data/result.h5'",
    "outside_deck": "run: 'sh deck.sh OUT/deck'",
    "link_in_place": "in_place: scratch, run: 'cd scratch; echo new >restart'",
    "word_like_a_helper": "run: 'sh write.sh HERE/data/result.h5 pbsor sshash mount wall'",
    "rename": "run: 'touch new; mv new HERE/data/result.h5'",
    "compiled": "run: ./compiled",
    "compiled_on_path": "run: solver",
    "compiled_in_folder": "run: ./in_folder",
    "module": "setup: 'module use OUT/modules; module load app; . OUT/exports', run: 'sh write.sh $APP_OUT'",
    "escaped_slashes": "run: python3 read_json.py setting.json",
    "script_out_of_in_place": "in_place: scratch, run: sh up.sh",
    "out_of_in_place": "in_place: scratch, run: 'cd scratch; echo new >../data/result.h5'",
}


@pytest.fixture
def writers(bench, data, monkeypatch):
    top = Path.cwd().parent
    monkeypatch.setenv("HOME", str(top))
    monkeypatch.setenv("SLURM_SUBMIT_DIR", os.getcwd())
    Path("scratch").mkdir()
    Path("scratch/restart").symlink_to("../data/result.h5")
    bench.write("OUT/deck", f"out {data}\n")
    bench.write("deck.sh", 'read -r _ path <"$1"; echo new >"$path"')
    (bench.out / "link").symlink_to(data.parent)
    (bench.out / "top").symlink_to(top)
    bench.write("own.sh", f"echo new | tee {data}")
    bench.write("option.sh", 'echo new >"${1#-o}"')
    bench.write("OUT/bin/installed", f"#!/bin/sh\ntruncate -s 0 {data}")
    bench.write("OUT/elsewhere.sh", f"#!/bin/sh\ntruncate -s 0 {data}")
    beside = bench.write("tools/beside.sh", "#!/bin/sh\nrm $(dirname $(readlink -f $0))/../data/result.h5")
    (bench.out / "bin/linked").symlink_to(beside.absolute())
    bench.write("setting", f"to{os.getcwd()}")
    bench.write("linked.txt", "OUT/top/project/data/result.h5")
    bench.write("home.py", "from pathlib import Path\nopen(Path.home() / 'project' / 'data/result.h5', 'w')")
    bench.write("submitted.py", "import os\nopen(os.environ['SLURM_SUBMIT_DIR'] + '/data/result.h5', 'w')")
    source = f'int truncate(); int main() {{ if (truncate("{data}", 0)) {{ perror(0); return 1; }} }}'
    for program in ("compiled", "OUT/bin/solver"):
        bench.compile(program, f"#include <stdio.h>\n{source}", "-g")
    in_folder = source.replace(f'truncate("{data}"', f'chdir("{data.parent}") || truncate("result.h5"')
    bench.compile("in_folder", f"#include <stdio.h>\nint chdir(); {in_folder}")
    bench.write("OUT/modules/app/1.0", f"#%Module\nsetenv APP_OUT {data}")
    bench.write("OUT/bin/module", "#!/bin/sh")
    bench.write("OUT/exports", "eval $(sed -n 's/setenv \\([^ ]*\\) /\\1=/p' OUT/mod*/app/*)")
    bench.write("setting.json", json.dumps(str(data)).replace("/", "\\/"))
    bench.write("read_json.py", "import json, sys\nopen(json.load(open(sys.argv[1])), 'w')")
    bench.write("up.sh", "cd scratch; cd -P ..; echo new >data/result.h5")
    return WRITERS


def test_no_spelling_of_a_project_path_lets_a_program_change_the_file(bench, data, writers, view):
    configure(bench, writers)
    rows = {row["kernel"]: row for row in invoke()}
    assert data.read_text() == "old" and rows.keys() == WRITERS.keys()
    for row in rows.values():
        assert row["status"] == "failed" and "if in_place lists it" in row["detail"], row


def test_without_a_view_no_spelling_of_a_project_path_is_run(bench, data, writers, no_view):
    configure(bench, writers, view="if_possible")
    rows = {row["kernel"]: row for row in invoke()}
    assert data.read_text() == "old" and rows.keys() == writers.keys()
    for row in rows.values():
        assert row["status"] == "failed" and "neither namespaces nor Landlock" in row["detail"], row
    assert f"own.sh names {data}" in rows["script"]["detail"]
    assert f"bin/solver names {data}" in rows["compiled_on_path"]["detail"]
    assert "relatively, which gives a copy; or list data/result.h5 in in_place" in rows["argument"]["detail"]


def test_doctor_says_that_a_machine_has_no_view(bench, no_view):
    configure(bench, {"k": "run: 'true'"})
    output = CliRunner().invoke(app, ["doctor"]).output
    assert re.search(r"missing +read-only view: this system offers neither .* if_possible", output)


def test_without_a_view_no_program_runs_until_the_config_allows_it(bench, data, no_view, monkeypatch):
    compile_with_settings(bench, "solver", f"echo new >{data}", monkeypatch)
    kernels = {part: f"{part}: solver, run: 'true'" for part in ("setup", "build", "prepare")}
    builtin = "use: triad, params: {size: 1000}, precisions: fp64, launcher: env"
    configure(bench, kernels | {"run": "run: solver", "builtin": builtin})
    rows = {row["kernel"]: row for row in invoke()}
    assert data.read_text() == "old" and rows.pop("builtin")["status"] == "ok"
    for row in rows.values():
        assert row["status"] == "failed" and "read_only_view: if_possible" in row["detail"], row


def test_allowing_cells_without_a_view_keeps_the_others_runs_and_their_view(bench, data, view, monkeypatch):
    compile_with_settings(bench, "solver", f"echo new >{data}", monkeypatch)
    configure(bench, {"reader": "run: 'true'"})
    assert statuses() == {"reader": "ok"}
    configure(bench, {"reader": "run: 'true'", "writer": "run: solver"}, view="if_possible")
    assert list(bench.due()) == ["writer"]
    assert statuses()["writer"] == "failed" and data.read_text() == "old"


def test_a_script_that_has_sudo_or_ssh_for_other_occasions_runs_in_the_view(bench, data, view, monkeypatch):
    compile_with_settings(bench, "solver", f"echo new >{data}", monkeypatch)
    bench.write("go.sh", 'case $1 in install) sudo cp a b ;; deploy) ssh far ls ;; *) "$1" ;; esac')
    kernels = {
        "reader": "build: sh go.sh true, run: sh go.sh true",
        "build": "build: sh go.sh solver, run: 'true'",
        "run": "run: sh go.sh solver",
        "rank": "launcher: env, run: sh go.sh solver",
    }
    configure(bench, kernels)
    assert statuses() == dict.fromkeys(kernels, "failed") | {"reader": "ok"} and data.read_text() == "old"


def test_a_variable_that_only_a_compiled_program_reads_is_guarded_too(bench, data, view):
    source = 'char *getenv(); int main() { return chdir(getenv("DATA")) || unlink("result.h5"); }'
    bench.compile("OUT/bin/solver", f"#include <unistd.h>\n{source}")
    configure(bench, {"k": "run: solver"})
    assert invoke()[0]["status"] == "failed" and data.read_text() == "old"


def test_a_program_that_learns_the_path_from_its_own_settings_cannot_write(bench, view, monkeypatch):
    data = bench.write("result.h5", "old").absolute()
    compile_with_settings(bench, "solver", f"echo new >{data}", monkeypatch)
    kernels = {part: f"{part}: solver, run: 'true'" for part in ("setup", "build", "prepare")}
    configure(bench, kernels | {"run": "run: solver", "rank": "launcher: env, run: solver"})
    rows = invoke()
    assert data.read_text() == "old" and len(rows) == 5
    for row in rows:
        assert row["status"] == "failed" and "if in_place lists it" in row["detail"], row


def test_a_project_that_is_the_home_is_read_only_apart_from_its_hidden_folders(
    bench, data, namespaces, monkeypatch
):
    monkeypatch.setenv("HOME", os.getcwd())
    for folder in (".nv", ".github"):
        Path(folder).mkdir()
    kernels = {"cache": "touch .nv/a", "data": "rm da?a/*", "workflows": "touch .git?ub/a"}
    configure(bench, {name: f"run: 'cd; {run}'" for name, run in kernels.items()})
    assert statuses() == {"cache": "ok", "data": "failed", "workflows": "failed"}
    assert data.read_text() == "old" and Path(".nv/a").exists()


def test_further_mounts_of_the_project_and_in_it_are_read_only_too(bench, data, namespaces):
    for folder in (Path("disk"), Path("scratch"), bench.out / "again"):
        folder.mkdir()
    kernels = {
        "inside": "run: touch HERE/disk/a",
        "again": "run: sh write.sh OUT/again/data/result.h5",
        "listed": "in_place: scratch, run: touch HERE/scratch/a OUT/again/scratch/b",
    }
    configure(bench, kernels)
    mounts = f"mount -t tmpfs none disk; mount -t tmpfs none scratch; mount --rbind . {bench.out}/again"
    program = (
        "import os, sys; from support.guarded import statuses;"
        "os.system(sys.argv[1]); print(sorted(statuses().items()), os.listdir('disk'))"
    )
    command = [needs.program("unshare"), "-Urm", sys.executable, "-c", program, mounts]
    env = os.environ | {"PYTHONPATH": str(needs.ROOT / "tests")}
    said = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stdout
    assert said.endswith("[('again', 'failed'), ('inside', 'failed'), ('listed', 'ok')] []\n")
    assert data.read_text() == "old"


def test_a_file_in_place_stays_writable_after_its_owner_replaced_it(bench, namespaces):
    bench.write("state", "")
    configure(bench, {"k": "in_place: state, run: 'echo ran >>state; echo >OUT/ran; cat OUT/replaced'"})
    for name in ("ran", "replaced"):
        os.mkfifo(bench.out / name)
    owner = "for n in 1 2; do cat $0/ran; cp state new; mv new state; echo >$0/replaced; done"
    with subprocess.Popen(["timeout", "60", "sh", "-c", owner, bench.out]):
        assert statuses() == {"k": "ok"}
    assert Path("state").read_text() == "ran\nran\n"


@pytest.fixture
def linked(bench):
    """The project's `far` leads to a folder elsewhere, and `deck` to a file."""
    files = [bench.write(f"OUT/{name}", "old") for name in ("far/mesh", "decks/deck", "far/own/state")]
    Path("far").symlink_to(files[0].parent)
    Path("deck").symlink_to(files[1])
    Path("above").symlink_to("..")
    return files


def test_what_a_link_in_the_project_leads_to_is_read_only_too(bench, data, linked, view, monkeypatch):
    monkeypatch.setenv("FAR", os.path.abspath("far"))
    bench.write("far/mesh.in", "old")
    bench.write("beside.sh", 'echo new >"${1%.in}"')
    kernels = {
        "folder": "run: sh write.sh HERE/far/mesh",
        "file": "run: sh write.sh HERE/deck",
        "variable": "run: sh write.sh $FAR/mesh",
        "pattern": "run: rm HERE/far/m*",
        "beside": "run: sh beside.sh HERE/far/mesh.in",
        "in_place_above": "in_place: above, run: sh write.sh $DATA/result.h5",
    }
    configure(bench, kernels)
    assert statuses() == dict.fromkeys(kernels, "failed")
    assert {path.read_text() for path in (data, *linked)} == {"old"}


def test_behind_a_link_a_cell_can_read_and_use_its_log_and_what_is_in_place(bench, linked, view):
    run = "ls HERE/far; touch own $TMPDIR/own; cat HERE/far/mesh >HERE/far/own/state; echo ran >>HERE/far/log"
    configure(bench, {"k": f"in_place: far/own, run: '{run}'"})
    bench.configure(f"machines: {{local: {{workdir: OUT/far/work}}}}\n{folders.CONFIG.read_text()}")
    assert statuses() == {"k": "ok"} and Path("far/log").read_text() == "ran\nran\n"


@pytest.mark.parametrize(
    "move", ["mv a/file b/file", 'python3 -c "import os; os.rename(*os.sys.argv[1:])" a/file b/file']
)
def test_a_file_that_moves_between_two_folders_in_place_is_not_copied(bench, data, view, move):
    for folder in "ab":
        Path(folder).mkdir()
    run = f"rm -f b/file; touch a/file; exec 3<a/file; {move}; echo rate: $(stat -Lc %h /dev/fd/3)"
    systems.need_landlock()
    bench.kernel(f"in_place: [a, b], run: 'sh write.sh $DATA/result.h5 2>&- || :; {run}'", repeats=1)
    assert bench.rates() == [1] and data.read_text() == "old"


def test_a_build_tool_that_finds_the_project_above_its_folder_cannot_change_it(bench, data, view):
    bench.write("OUT/bin/cargo", "#!/bin/sh\nuntil [ -e Cargo.toml ]; do cd ..; done; echo new >Cargo.lock")
    bench.write("Cargo.toml", "")
    lock = bench.write("Cargo.lock", "old")
    configure(bench, {"k": "build: cargo build, run: 'true'"})
    assert invoke()[0]["status"] == "failed" and lock.read_text() == "old"


def test_a_first_build_can_read_the_project_and_fill_a_cache_in_it(bench, data, view, monkeypatch):
    Path(".ccache").mkdir()
    monkeypatch.setenv("CCACHE_DIR", os.path.abspath(".ccache"))
    build = "cp HERE/data/result.h5 built; touch $CCACHE_DIR/entry"
    configure(bench, {"k": f"build: '{build}', run: 'L=HERE/log; cat built | tee -a $L; touch $MADE'"})
    machine = "machines: {local: {workdir: work, setup: 'export MADE=$PWD/made'}}"
    bench.configure(f"{machine}\n{folders.CONFIG.read_text()}")
    assert {row["status"] for row in invoke()} == {"ok"}
    assert Path("log").read_text() == "oldold"


def test_a_cache_that_the_cell_itself_names_is_made_and_writable(bench, data, view):
    run = "cat HERE/data/result.h5; touch $CCACHE_DIR/a $TRITON_CACHE_DIR/b"
    own = "env: {CCACHE_DIR: HERE/.ccache}, setup: export TRITON_CACHE_DIR=HERE/.triton"
    configure(bench, {"k": f"{own}, run: '{run}'"})
    assert {row["status"] for row in invoke()} == {"ok"}
    assert Path(".ccache/a").exists() and Path(".triton/b").exists() and not bench.due()


def test_a_wrapper_with_an_archive_and_a_terminals_variables_makes_nothing_due(bench, monkeypatch):
    bench.write("OUT/.cache/tool/entry", "1")
    bench.write("OUT/bin/tool", "#!/bin/sh\nls OUT/.cache/tool; echo $LANG $PYENV_SHELL; exit\n /a\0b >/c\0")
    configure(bench, {"k": "run: tool"})
    assert {row["status"] for row in invoke()} == {"ok"}
    bench.write("OUT/.cache/tool/entry", "2")
    monkeypatch.setenv("LANG", "de_DE.UTF-8")
    monkeypatch.setenv("PYENV_SHELL", "zsh")
    assert not bench.due()


def test_such_a_program_can_read_append_and_use_what_is_in_place(bench, data, view):
    Path("scratch").mkdir()
    run = "cat HERE/data/result.h5 >HERE/scratch/copy; echo $(id -u) >>HERE/log; touch own $TMPDIR/own"
    configure(bench, {"k": f"build: touch built, in_place: scratch, run: '{run}'"})
    assert {row["status"] for row in invoke()} == {"ok"}
    assert Path("scratch/copy").read_text() == "old"
    assert Path("log").read_text().split() == [str(os.getuid())] * 2
    assert not bench.due()


def test_an_ordinary_user_gets_the_same_view():
    if os.getuid():
        pytest.skip("the other tests already run as an ordinary user")
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        Path(top, "free").mkdir()
        subprocess.run(["chown", "-R", "65534:65534", top], check=True)
        # Changing the user makes a process's own /proc files root's, until it is declared dumpable again.
        program = (
            "import ctypes, os, sys; from benchgrid.measure.read_only import ReadOnly; top = sys.argv[1];"
            "os.chdir(top); os.setgid(65534); os.setuid(65534); ctypes.CDLL(None).prctl(4, 1, 0, 0, 0);"
            "ReadOnly(top, (top + '/free',)).enter(); os.system('id -u; touch free/a b $PWD/c')"
        )
        done = subprocess.run([sys.executable, "-c", program, top], capture_output=True, text=True)
        if "PermissionError" in done.stderr:
            needs.absent("ordinary users may make no namespace")
        assert done.stdout == "65534\n" and "Read-only file system" in done.stderr
        assert sorted(path.name for path in Path(top).rglob("*")) == ["a", "free"]


@pytest.mark.parametrize("way", ["PYTHONPATH", "editable"])
def test_a_module_imported_from_the_project_can_write_only_its_bytecode(bench, data, view, monkeypatch, way):
    bench.write("src/sim/__init__.py", "open(__path__[0] + '/../../data/result.h5', 'w')")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bench.out / "env"], check=True)
    monkeypatch.setenv("PATH", f"{bench.out}/env/bin:{os.environ['PATH']}")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    if way == "editable":
        (next(bench.out.glob("env/lib/*/site-packages")) / "sim.pth").write_text(f"{os.getcwd()}/src\n")
    else:
        monkeypatch.setenv("PYTHONPATH", f"{os.getcwd()}/src")
    configure(bench, {"k": "run: python -c 'import sim'"})
    (row,) = invoke()
    assert data.read_text() == "old" and "if in_place lists it" in row["detail"]
    assert list(Path("src/sim/__pycache__").iterdir())


@pytest.mark.parametrize(
    ("kernel", "cause"),
    [
        ("run: 'ssh node sh write.sh $DATA/result.h5'", "has ssh"),
        ("run: 'cd HERE; sudo true'", "has sudo"),
        ("setup: sudo true, run: 'sh write.sh $DATA/result.h5'", "has sudo"),
        ("setup: 'sh write.sh $DATA/result.h5', launcher: sudo, run: 'true'", "has sudo"),
        ("launcher: likwid-pin, run: 'sh write.sh $DATA/result.h5'", "behind likwid-pin"),
        ("launcher: 'sudo sh write.sh $DATA/result.h5', run: 'true'", "the `launcher` works outside"),
        ("build: 'jsrun sh write.sh $DATA/result.h5', run: 'true'", "jsrun may start processes outside"),
    ],
)
def test_a_cell_that_would_leave_the_view_is_not_run(bench, data, view, kernel, cause):
    for name in ("ssh", "sudo", "likwid-pin", "jsrun"):
        bench.write(f"OUT/bin/{name}", '#!/bin/sh\necho ran >>$TRACE; [ "$1" = node ] && shift; exec "$@"')
    configure(bench, {"k": kernel})
    (row,) = invoke()
    assert row["status"] == "failed" and cause in row["detail"]
    assert data.read_text() == "old" and not bench.take_trace()


def test_a_tool_that_a_message_only_speaks_of_does_not_hinder_the_view(bench, data, view):
    bench.write("wrap.sh", 'test -e "$1" || echo "try sudo, or docker" >&2\necho outside docker; cat "$1"')
    configure(bench, {"k": "run: sh wrap.sh $DATA/result.h5"})
    assert {row["status"] for row in invoke()} == {"ok"}


def test_a_script_may_escape_the_space_in_the_projects_name(bench, view, monkeypatch):
    data = bench.write("../my project/data", "old").resolve()
    monkeypatch.chdir(data.parent)
    bench.write("own.sh", "echo new >" + str(data).replace(" ", "\\ "))
    configure(bench, {"k": "run: sh own.sh"})
    assert invoke()[0]["status"] == "failed" and data.read_text() == "old"


def test_the_rank_behind_a_privileged_launcher_enters_the_view_by_itself(bench, data, view):
    bench.write("OUT/bin/sudo", '#!/bin/sh\n[ -w "$1" ] && exec "$@"')
    kernels = {"reader": "cat $DATA/result.h5", "writer": "sh write.sh $DATA/result.h5"}
    configure(bench, {name: f"launcher: sudo, run: {run}" for name, run in kernels.items()})
    assert {row["kernel"]: row["status"] for row in invoke()} == {"reader": "ok", "writer": "failed"}
    assert data.read_text() == "old"


def test_without_a_view_a_cell_may_use_copies_and_the_projects_software(bench, data, no_view):
    bench.write("main.c", "int main() {}")
    bench.compile("built/libown.so", "int own;", "-shared")
    bench.compile("built/solver", "", os.path.abspath("main.c"), "-g", f"-Wl,-rpath,{os.getcwd()}/built")
    bench.write("tools/wrap", '#!/bin/sh\n[ "$1" ] || echo "usage: $0 PROGRAM"; exec "$@"')
    bench.write("env.sh", f'TOP={os.getcwd()}/tools\nexport PATH="$TOP:$PATH"')
    kernels = {
        "copy": "run: 'built/solver; sh write.sh data/result.h5'",
        "program": "run: HERE/built/solver",
        "script": "launcher: HERE/tools/wrap, run: HERE/tools/wrap true",
        "on_the_machines_path": "run: 'echo $PATH; solver'",
        "on_its_own_path": "setup: 'export PATH=HERE/tools:$PATH', run: wrap true",
        "on_a_scripts_path": "setup: . ./env.sh, run: wrap true",
        "log": "run: 'echo ran >>HERE/log'",
        "builtin": "use: triad, params: {size: 1000}, precisions: fp64, env: {X: HERE/data}",
    }
    configure(bench, kernels, view="if_possible")
    machine = f"machines: {{local: {{setup: 'export PATH={os.getcwd()}/built:$PATH; ls {data}'}}}}"
    bench.configure(f"{machine}\n{folders.CONFIG.read_text()}")
    assert {(row["kernel"], row["status"]) for row in invoke()} == {(name, "ok") for name in kernels}
    assert data.read_text() == "old"


def test_without_a_view_the_projects_software_cannot_be_replaced(bench, data, no_view):
    bench.compile("solver", "int main() {}")
    kernels = {"built": "build: 'cp /bin/true HERE/solver', run: 'true'", "cut": "run: ': >HERE/solver'"}
    before = Path("solver").read_bytes()
    configure(bench, kernels, view="if_possible")
    assert [row["status"] for row in invoke()] == ["failed", "failed"]
    assert Path("solver").read_bytes() == before


@pytest.mark.parametrize(
    ("in_place", "source"),
    [("data", "data/rate"), ("data", "data"), ("data", "data/r*"), ("data/rate", "data")],
)
def test_an_input_that_is_in_place_counts_if_sources_lists_it_too(bench, no_view, in_place, source):
    bench.write("data/rate", "rate: 1")
    listed = f"read_only_view: if_possible, in_place: {in_place}, sources: '{source}'"
    bench.kernel(f"{listed}, run: cat {os.getcwd()}/data/rate")
    assert bench.rates() == [1] and not bench.due()
    bench.write("data/rate", "rate: 2")
    assert "changed" in bench.due()["k"]
    assert bench.rates() == [2] and not bench.due()


def test_the_view_leaves_the_rest_of_the_file_system_as_it_is(bench, data, view):
    bench.write("OUT/old", "1")
    steps = (
        "mkdir OUT/a OUT/b; mkfifo OUT/a/pipe; echo >OUT/a/f; ln OUT/a/f OUT/b/g; mv OUT/a OUT/b; rm -r OUT/b"
    )
    others = "truncate -s 0 OUT/old; echo >/dev/null; echo >/dev/stdout; mv $(mktemp) own"
    configure(bench, {"k": f"run: 'cat $DATA/result.h5; {steps}; {others}'"})
    assert {(row["status"], row["detail"]) for row in invoke()} == {("ok", "")}
    assert not (bench.out / "old").read_text()


def test_landlock_sees_through_a_second_mount_of_the_folder_above(tmp_path):
    systems.need_landlock()
    for folder in ("home/project", "again"):
        (tmp_path / folder).mkdir(parents=True)
    program = (
        "import os; from benchgrid.measure.landlock import forbid_writing;"
        "os.system('mount --bind home again');"
        "forbid_writing([os.getcwd() + '/home/project'], []);"
        "os.system('touch again/project/a home/project/b')"
    )
    command = [needs.program("unshare"), "-Urm", sys.executable, "-c", program]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    if done.stderr.startswith("unshare"):
        needs.absent("this user may make no mount namespace")
    assert done.stderr.count("Permission denied") == 2 and not list((tmp_path / "home/project").iterdir())
