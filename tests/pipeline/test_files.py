"""A program works on copies, and each repeat finds the same ones."""

import os
import stat
import tempfile
from pathlib import Path

import pytest

import needs
from benchgrid.base.errors import BenchgridError
from benchgrid.plan.files import LARGE
from support.inprocess import invoke


def large(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with open(name, "wb") as file:
        file.truncate(LARGE)


@pytest.mark.parametrize(
    "kernel",
    [
        "run: 'sh sim.sh data/result.h5'",
        "run: 'ls data; sh sim.sh $(echo dat?/res*)'",
        "run: 'echo rate: 32', build: 'sh sim.sh data/result.h5'",
        "run: 'echo rate: 32', prepare: 'sh sim.sh data/result.h5'",
    ],
)
def test_a_program_cannot_change_a_large_file_of_the_project(bench, kernel):
    large("data/result.h5")
    bench.write("sim.sh", "echo rate: $(($(wc -c <$1) >> 20)); echo new >$1")
    bench.kernel(kernel, repeats=3)
    assert bench.rates() == [32]
    assert os.path.getsize("data/result.h5") == LARGE


def test_a_machines_setup_cannot_change_one_either(bench):
    large("big")
    bench.configure("{repeats: 1, machines: {m: {setup: truncate -s 1 big}}, kernels: {k: {run: 'true'}}}")
    bench.rates()
    assert os.path.getsize("big") == LARGE


def test_each_repeat_finds_what_the_build_and_the_preparation_left(bench):
    bench.kernel(
        "build: 'truncate -s 40M built; ln -s $PWD/built link', params: {x: [1, 2]}, "
        "prepare: 'echo prepared >>$TRACE; echo {x} >mesh; mkdir empty', "
        "run: 'echo $(wc -c <link) $(cat mesh) >>$TRACE; rmdir empty; echo 0 | tee link mesh; echo rate: 1'",
        repeats=2,
    )
    bench.rates()
    first, second = f"{40 << 20} 1", f"{40 << 20} 2"
    assert bench.take_trace() == ["prepared", first, "prepared", second, first, second]


def test_a_program_that_reaches_its_build_by_absolute_path_finds_it_as_built_each_time(bench):
    bench.write("make.sh", 'echo 1 >state; echo "cd $PWD; ls -m; cat state; echo 2 >state; mkdir logs" >go')
    kernel = "build: sh make.sh, run: 'sh go >>$TRACE; echo rate: {x}', params: {x: [1, 2]}"
    bench.kernel(kernel, repeats=2)
    assert bench.rates() == [1, 2]
    assert bench.take_trace() == ["go, make.sh, state", "1"] * 4
    bench.kernel(f"prepare: sh go, {kernel}")
    assert all("the preparation wrote state where the program was built" in row["detail"] for row in invoke())


def test_a_failed_preparation_fails_its_cell(bench):
    bench.kernel("prepare: 'echo no mesh >&2; false', run: 'echo rate: 1'")
    (row,) = invoke()
    assert (row["status"], row["detail"]) == ("failed", "the preparation exited with status 1: no mesh")


def test_a_large_input_is_copied_once_for_all_builds_cells_and_repeats(bench):
    large("big")
    bench.configure("""
        repeats: 2
        kernels:
          a:
            params: {x: [1, 2]}
            build: &look 'stat -Lc "%i %w" big >>$TRACE'
            run: [*look, 'touch litter{x}']
          between: {run: 'test -z "$(ls)"'}
          b: {run: *look}
    """)
    bench.rates()
    copies = bench.take_trace()
    assert len(copies) == 7 and len(set(copies)) == 1
    assert copies[0].split()[0] != str(os.stat("big").st_ino)


def test_each_repeat_has_an_empty_tmpdir_that_its_setup_shares(bench):
    bench.kernel(
        "setup: 'touch $TMPDIR/setup', run: 'ls $TMPDIR >>$TRACE; mkdir $TMPDIR/cache; echo rate: 1'", 3
    )
    bench.rates()
    assert bench.take_trace() == ["setup"] * 3


def test_in_place_paths_are_the_projects_own_and_their_content_makes_nothing_due(bench):
    bench.write("scratch/old.out", "rate: 9")
    bench.kernel(
        "in_place: scratch/, outputs: scratch/*.out, run: 'echo rate: 2 >scratch/new.out; ls scratch'", 2
    )
    assert bench.rates() == [2]
    assert Path("scratch/new.out").read_text() == "rate: 2\n"
    assert not bench.due()
    bench.kernel("in_place: absent, run: 'true'")
    with pytest.raises(BenchgridError, match="absent does not exist"):
        bench.due()


@pytest.mark.parametrize(
    "commands",
    [
        "run: 'rm -rf scratch; mkdir scratch; echo new >scratch/file'",
        "run: 'rm -rf scratch; mkdir scratch; echo new >scratch/file; rm -rf scratch'",
        "run: sed -i s/old/new/ state",
        "build: 'rm scratch; ln -s . scratch', run: 'echo new >scratch/file'",
        "prepare: 'rm scratch; mkdir scratch', run: 'echo new >scratch/file'",
    ],
)
def test_a_cell_that_replaces_a_path_in_place_fails_since_it_worked_elsewhere(bench, commands):
    files = [bench.write(name, "old") for name in ("scratch/file", "state")]
    bench.kernel(f"in_place: [scratch/, state], {commands}")
    (row,) = invoke()
    assert row["status"] == "failed" and "removed or replaced the link to s" in row["detail"]
    assert {file.read_text() for file in files} == {"old"}
    bench.kernel("in_place: [scratch/, state], run: 'rm -rf scratch/*; echo rate: 1'")
    assert bench.rates() == [1] and not os.listdir("scratch")


@pytest.mark.parametrize("option", ["--out ", "--output=", "-o "])
def test_an_output_that_is_spelt_absolutely_needs_in_place(bench, option):
    result = bench.write("data/result.h5", "old").absolute()
    bench.write("sim.sh", 'for last; do :; done; date +%N >"${last#*=}"; echo rate: 1')
    run = f"run: 'sh sim.sh {result.parent} {option}{result}'"
    bench.kernel(run)
    with pytest.raises(BenchgridError, match=r"would overwrite .* Write data/result.h5 to give it a copy"):
        bench.due()
    bench.kernel(f"in_place: data/result.h5, {run}", repeats=2)
    assert bench.rates() == [1] and result.read_text() != "old" and not bench.due()


def test_a_link_to_another_file_system_is_used_in_place_or_refused(bench):
    if not os.path.isdir("/dev/shm") or os.stat("/dev/shm").st_dev == os.stat(".").st_dev:
        needs.absent("there is no second file system")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        os.symlink(elsewhere, "scratch")
        bench.write("scratch/old", "x")
        run = "run: 'stat -Lc %d scratch >>$TRACE; : --directory=scratch; echo rate: 1'"
        bench.kernel(run)
        with pytest.raises(BenchgridError, match=r"scratch leads to .* in_place"):
            bench.due()
        os.symlink("/dev/null", "device")
        os.mkdir("deep")
        os.symlink(elsewhere, "deep/fastscratch")
        others = ("mkdir -p scratch/new/job", "dd of=scratch/old", "fio --filename=device")
        for other in (*others, "cd deep; fio --directory=fastscratch"):
            bench.kernel(f"run: {other}")
            with pytest.raises(BenchgridError, match=r"(scratch|device) leads to"):
                bench.due()
        bench.kernel("run: cat scratch/old")
        assert bench.due()
        bench.kernel(f"sources: scratch, {run}")
        assert bench.due()
        bench.kernel(f"in_place: scratch, {run}")
        bench.rates()
        assert bench.take_trace() == [str(os.stat(elsewhere).st_dev)]


def test_a_named_folder_comes_whole_except_for_build_products(bench):
    bench.write(".gitignore", "*.dat\n*.[oad]\n*.obj\nprog\nbuild/\nmeshes/\n")
    bench.write("data/main.d", "main.o: main.c main.h")
    data = ["a.dat", "b.a", "c.d", "d.obj"]
    for name in (*data, "a.o", "libx.a", "build/CMakeCache.txt", "build/config.h", "meshes/m"):
        bench.write(f"data/{name}", "x")
    Path("data/prog").write_bytes(b"\x7fELF")
    for name in ("empty", "made"):
        os.mkdir(f"data/{name}")
    bench.kernel("sources: data, run: 'find data | sort >>$TRACE; mkdir data/made; echo rate: 1'")
    bench.rates()
    assert bench.take_trace() == [
        "data",
        *(f"data/{name}" for name in (*data, "empty", "meshes", "meshes/m")),
    ]


def test_work_folders_lie_in_the_workdir_and_the_run_records_its_file_system(bench, monkeypatch):
    bench.configure("""
        repeats: 1
        machines: {m: {workdir: $PLACE/work}}
        kernels: {k: {run: 'echo $PWD $TMPDIR $(findmnt -nro FSTYPE -T . | tail -1) >>$TRACE'}}
    """)
    (row,) = invoke()
    assert row["status"] == "failed" and "$PLACE, which is not set" in row["detail"]
    monkeypatch.setenv("PLACE", str(bench.out))
    bench.rates()
    *places, kind = bench.take_trace()[0].split()
    assert [place.startswith(f"{bench.out}/work/") for place in places] == [True, True]
    assert not os.listdir(bench.out / "work")
    assert bench.project().read_index().runs[-1].file_system.startswith(f"{kind} on /")


def test_no_copy_of_a_private_file_is_more_readable_than_the_file(bench):
    bench.write(".env", "KEY=swordfish").chmod(0o600)
    bench.configure(
        """
        repeats: 1
        machines: {m: {setup: . ./.env}}
        kernels: {k: {build: . ./.env, run: 'stat -c %a .env >>$TRACE; cp -rp PROJECT/.snake* OUT/'}}
    """.replace("PROJECT/.snake*", "$(echo $TRACE | sed s,trace$,project/.snakemake,)")
    )
    bench.rates()
    assert bench.take_trace() == ["600"]
    copies = [path for path in bench.out.rglob("*") if path.is_file() and b"swordfish" in path.read_bytes()]
    assert len(copies) == 3  # the archive, the setup's and the build's
    assert {stat.S_IMODE(path.stat().st_mode) for path in copies} == {0o600}
