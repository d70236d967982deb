"""A program that knows the project's absolute path still destroys none of its files."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import needs
from benchgrid.base import folders
from benchgrid.measure.read_only import ReadOnly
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
    "out_of_in_place": "in_place: scratch, run: 'cd scratch; echo new >../data/result.h5'",
}


@pytest.fixture
def data(bench, monkeypatch):
    result = bench.write("data/result.h5", "old").absolute()
    bench.write("write.sh", 'echo new >"$1"')
    monkeypatch.setenv("DATA", str(result.parent))
    return result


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
    return WRITERS


@pytest.fixture
def namespaces(bench):
    if not ReadOnly(os.getcwd()).is_possible():
        needs.absent("this user may make no mount namespace")


def configure(bench, kernels):
    lines = (f"  {name}: {{{text}}}" for name, text in kernels.items())
    bench.configure("\n".join(["repeats: 2", "kernels:", *lines]).replace("HERE", os.getcwd()))


def test_no_spelling_of_a_project_path_lets_a_program_change_the_file(bench, data, writers, namespaces):
    configure(bench, writers)
    rows = {row["kernel"]: row for row in invoke()}
    assert data.read_text() == "old" and rows.keys() == WRITERS.keys()
    for row in rows.values():
        assert row["status"] == "failed" and "if in_place lists it" in row["detail"], row


def test_without_a_namespace_each_spelling_leaves_the_earlier_content(bench, data, writers):
    bench.write("OUT/bin/ssh", "#!/bin/sh")
    kernels = {}
    for name, text in writers.items():  # each has a folder of its own to spoil
        if "HERE/data" in text or "/data/result.h5" in text:
            bench.write(f"of_{name}/result.h5", name)
            kernels[name] = "setup: ssh, " + text.replace("/data", f"/of_{name}")
    kernels["beside_a_script"] = "setup: ssh, " + writers["beside_a_script"]
    configure(bench, kernels)
    assert {row["kernel"]: row["status"] for row in invoke()} == dict.fromkeys(kernels, "pending")
    kept = {path.read_text() for path in Path(".snakemake").rglob("result.h5")}
    assert kept == {"old", *kernels} - {"beside_a_script"}


def test_a_variable_that_only_a_compiled_program_reads_is_guarded_too(bench, data, namespaces):
    source = 'char *getenv(); int main() { return chdir(getenv("DATA")) || unlink("result.h5"); }'
    bench.compile("OUT/bin/solver", f"#include <unistd.h>\n{source}")
    configure(bench, {"k": "run: solver"})
    assert invoke()[0]["status"] == "failed" and data.read_text() == "old"


def test_a_first_build_can_read_the_project_and_fill_a_cache_in_it(bench, data, namespaces, monkeypatch):
    Path(".ccache").mkdir()
    monkeypatch.setenv("CCACHE_DIR", os.path.abspath(".ccache"))
    build = "cp HERE/data/result.h5 built; touch $CCACHE_DIR/entry"
    configure(bench, {"k": f"build: '{build}', run: 'L=HERE/log; cat built | tee -a $L; touch $MADE'"})
    machine = "machines: {local: {workdir: work, setup: 'export MADE=$PWD/made'}}"
    bench.configure(f"{machine}\n{folders.CONFIG.read_text()}")
    assert {row["status"] for row in invoke()} == {"ok"}
    assert Path("log").read_text() == "oldold"


def test_a_cache_that_the_cell_itself_names_is_made_and_writable(bench, data, namespaces):
    run = "cat HERE/data/result.h5; touch $CCACHE_DIR/a $TRITON_CACHE_DIR/b"
    own = "env: {CCACHE_DIR: HERE/.ccache}, setup: export TRITON_CACHE_DIR=HERE/.triton"
    configure(bench, {"k": f"{own}, run: '{run}'"})
    assert {row["status"] for row in invoke()} == {"ok"}
    assert Path(".ccache/a").exists() and Path(".triton/b").exists()


def test_without_a_view_the_files_that_start_like_a_named_prefix_are_kept(bench, data):
    bench.write("OUT/bin/ssh", '#!/bin/sh\necho "$$" >"$2.h5"')
    configure(bench, {"k": "run: ssh node HERE/data/result"})
    invoke()
    (row,) = invoke()
    oldest = row["detail"].partition("The earlier content is in ")[2].partition(", then in ")[0]
    assert Path(oldest, "data/result.h5").read_text() == "old"


def test_a_wrapper_with_an_archive_and_a_terminals_variables_makes_nothing_due(bench, monkeypatch):
    bench.write("OUT/.cache/tool/entry", "1")
    bench.write("OUT/bin/tool", "#!/bin/sh\nls OUT/.cache/tool; echo $LANG $PYENV_SHELL; exit\n /a\0b >/c\0")
    configure(bench, {"k": "run: tool"})
    assert {row["status"] for row in invoke()} == {"ok"}
    bench.write("OUT/.cache/tool/entry", "2")
    monkeypatch.setenv("LANG", "de_DE.UTF-8")
    monkeypatch.setenv("PYENV_SHELL", "zsh")
    assert not bench.due()


def test_spares_leave_out_what_is_in_place_and_those_of_killed_jobs_go(bench, data):
    bench.write("OUT/bin/ssh", '#!/bin/sh\nshift; exec "$@"')
    bench.write("data/state/count", "0")
    bench.write("data/edited", "new")
    killed = Path(".snakemake/benchgrid/spares/job-killed")
    bench.write(killed / "data/result.h5", "old")
    bench.write(killed / "data/edited", "earlier")
    os.utime(killed, (0, 0))
    configure(bench, {"k": "in_place: data/state, run: 'cd HERE/data; ssh node date >state/count'"})
    assert {row["status"] for row in invoke()} == {"ok"}
    assert [path.name for path in killed.parent.rglob("*") if path.is_file()] == ["edited"]


def test_such_a_program_can_read_append_and_use_what_is_in_place(bench, data, namespaces):
    Path("scratch").mkdir()
    run = "cat HERE/data/result.h5 >HERE/scratch/copy; echo $(id -u) >>HERE/log; touch own $TMPDIR/own"
    configure(bench, {"k": f"build: touch built, in_place: scratch, run: '{run}'"})
    assert {row["status"] for row in invoke()} == {"ok"}
    assert Path("scratch/copy").read_text() == "old"
    assert Path("log").read_text().split() == [str(os.getuid())] * 2
    assert not bench.due()


def test_where_the_project_cannot_be_read_only_the_earlier_content_is_kept(bench, data):
    bench.write("OUT/bin/ssh", '#!/bin/sh\nshift; exec "$@"')
    configure(bench, {"reader": "run: 'ssh node cat HERE/data/result.h5'"})
    assert {row["status"] for row in invoke()} == {"ok"}
    assert not list(Path(".snakemake").rglob("result.h5"))

    configure(bench, {"writer": "run: 'ssh node sh write.sh HERE/data/result.h5'"})
    (row,) = invoke()
    (spare,) = Path(".snakemake").absolute().rglob("result.h5")
    assert spare.read_text() == "old" and row["status"] == "pending"
    assert "data/result.h5 changed while local writer ran" in row["detail"]
    assert f"The earlier content is in {spare.parent.parent}." in row["detail"]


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
def test_a_module_imported_from_the_project_can_write_only_its_bytecode(
    bench, data, namespaces, monkeypatch, way
):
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
    assert data.read_text() == "old" and "Read-only file system" in row["detail"]
    assert list(Path("src/sim/__pycache__").iterdir())


def test_a_program_at_large_in_the_project_destroys_nothing_that_it_does_not_name(bench, data):
    bench.write("OUT/bin/ssh", '#!/bin/sh\nshift; exec "$@"')
    bench.write("log", "begun\n")
    bench.compile("OUT/bin/solver", 'int truncate(); int main() { return truncate("data/result.h5", 0); }')
    configure(bench, {"logger": "run: 'cd HERE; ssh node sh -c \"echo more >>l\"og'"})
    assert {(row["status"], row["detail"]) for row in invoke()} == {("ok", "")}
    assert not list(Path(".snakemake").glob("*/spares/*"))

    configure(bench, {"writer": "run: 'cd HERE; ssh node solver'"})
    (row,) = invoke()
    (spare,) = Path(".snakemake").absolute().rglob("result.h5")
    assert spare.read_text() == "old" and row["status"] == "ok"
    assert f"result.h5 changed while it ran. The earlier content is in {spare.parent.parent}" in row["detail"]


def test_without_a_view_a_file_that_only_a_compiled_program_names_is_kept(bench, data):
    bench.write("OUT/bin/ssh", '#!/bin/sh\nshift; exec "$@"')
    bench.compile("solver", f'int truncate(); int main() {{ return truncate("{data}", 0); }}', "-g")
    configure(bench, {"k": "run: ssh node ./solver"})
    assert invoke()[0]["status"] == "pending"
    assert [path.read_text() for path in Path(".snakemake").rglob("result.h5")] == ["old"]


def test_a_cell_does_not_run_with_neither_a_view_nor_a_spare_copy(bench, data, namespaces):
    bench.write("OUT/bin/ssh", '#!/bin/sh\nshift; exec "$@"')
    for name in ("huge", "locked"):
        os.truncate(bench.write(f"data/{name}", ""), 5 << 30)
    Path("data/locked").chmod(0o444)
    bench.write("OUT/bin/wipe", '#!/bin/sh\n: >"$1"')
    kernels = {
        "bare": "run: 'ssh node wipe $DATA/huge'",
        "at_large": "run: 'cd HERE; ssh node true'",
        "locked": "run: 'ssh node test -s HERE/data/locked'",
        "viewed": "run: 'test -s $DATA/huge'",
    }
    configure(bench, kernels)
    rows = {row["kernel"]: row for row in invoke()}
    assert [rows[name]["status"] for name in kernels] == ["failed", "failed", "ok", "ok"]
    assert "data/huge, and no spare copy can be kept" in rows["bare"]["detail"]
    assert Path("data/huge").stat().st_size == 5 << 30
