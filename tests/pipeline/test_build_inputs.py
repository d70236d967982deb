"""What went into a build counts, although the loader never sees it."""

import re
import subprocess

import pytest

import needs
from support.programs import PRINTS, gives


def test_the_compiler_that_a_build_script_chose_counts_and_is_named(bench):
    def install(rate):
        says = f"if (argv[1][1] == '-') return !puts(\"own cc {rate}.0\");"
        main = f"int main(int count, char **argv) {{ {says} usleep(200000); }}"
        bench.compile("OUT/compiler/cc", f"#include <stdio.h>\n#include <unistd.h>\n{main}")

    install(1)
    bench.write("OUT/variables.sh", "PATH=OUT/compiler:$PATH")
    bench.write("build.sh", ". OUT/variables.sh; cc -c p.c")
    bench.kernel("build: sh build.sh, run: 'echo rate: 1'")
    bench.rates()
    assert bench.rows[0]["software"] == "own cc 1.0"
    install(2)
    assert bench.due() == {"k": "cc changed"}


def test_a_build_through_ccache_compiles_and_its_headers_count(bench, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(bench.out / "ccache"))
    monkeypatch.setenv("CPATH", str(bench.write("OUT/include/rate.h", gives(1)).parent))
    bench.write("p.c", f"#include <rate.h>\n{PRINTS}")
    subprocess.run([needs.program("ccache"), "cc", "-c", "p.c", "-o", "p.o"], check=True)
    bench.kernel("build: 'ccache cc -c p.c -o p.o; cc p.o -o p', run: ./p")
    assert bench.rates() == [1] and not bench.due()
    bench.write("OUT/include/rate.h", gives(2))
    assert bench.due() == {"k": "rate.h changed"}
    assert bench.rates() == [2]


def install(bench, rate):
    """One library in all the forms in which a build can take it."""
    bench.write("OUT/foo/include/rate.h", gives(rate))
    bench.write("OUT/foo/include/rate.inc", f"integer, parameter :: rate = {rate}\n")
    bench.write("OUT/foo/foo.pc", f"Name: foo\nDescription: d\nVersion: 1\nCflags: -DVALUE={rate}\n")
    bench.write("OUT/foo/cmake/FooConfig.cmake", f"add_compile_definitions(VALUE={rate})")
    bench.compile("OUT/foo/rate.o", gives(rate), "-c")
    bench.compile(
        f"OUT/foo/shared/librate.so.{rate}", gives(rate), "-shared", f"-Wl,-soname,librate.so.{rate}"
    )
    commands = f"ar rs librate.a rate.o; ln -sf librate.so.{rate} shared/librate.so"
    subprocess.run(["sh", "-ec", commands], cwd=bench.out / "foo", check=True, capture_output=True)


@pytest.mark.parametrize(
    ("build", "changed"),
    [
        ("cc -L$FOO linked.c -lrate -o p", "librate.a"),
        ("sh build.sh, sources: linked.c", "librate.a"),
        ("cc -L$FOO/shared linked.c -lrate -o p", "librate.so"),
        ("cc -MMD -c included.c; cc included.o -o p", "rate.h"),
        ("cc -MD -MF p.Tpo included.c -o p", "rate.h"),
        ("cc $(pkg-config --cflags foo) defined.c -o p", "foo.pc"),
        ("cmake -S . -B b; make -C b; cp b/p .", "FooConfig.cmake"),
        ("gfortran -I$FOO/include included.f90 -o p", "rate.inc"),
        ("gfortran -I$FOO/include used.f90 -o p", "rates.mod"),
    ],
)
def test_what_no_compiler_reports_counts(bench, build, changed):
    for tool in {"cmake", "gfortran", "pkg-config"}.intersection(re.findall(r"[\w-]+", build)):
        needs.program(tool)

    def upgrade(rate):
        install(bench, rate)
        if "gfortran" in build:
            source = bench.write("OUT/foo/include/rates.f90", "module rates\ninclude 'rate.inc'\nend module")
            subprocess.run(["gfortran", "-c", source], cwd=source.parent, check=True)

    lists = (
        "cmake_minimum_required(VERSION 3.16)\nproject(p C)\nfind_package(Foo)\nadd_executable(p defined.c)"
    )
    bench.write("CMakeLists.txt", lists)
    bench.write("linked.c", PRINTS)
    bench.write("included.c", f"#include <rate.h>\n{PRINTS}")
    bench.write("defined.c", PRINTS + gives("VALUE"))
    for name, line in (("included", "include 'rate.inc'"), ("used", "use Rates")):
        bench.write(f"{name}.f90", f"{line}\nprint '(a, i0)', 'rate: ', rate\nend\n")
    bench.write("build.sh", "export LIBRARY_PATH=$FOO; cc linked.c -lrate -o p")
    bench.write("OUT/where", "OUT/foo")
    paths = (
        "C_INCLUDE_PATH=$FOO/include LD_LIBRARY_PATH=$FOO/shared PKG_CONFIG_PATH=$FOO CMAKE_PREFIX_PATH=$FOO"
    )
    bench.write("variables.sh", f"export FOO=$(cat OUT/where); export {paths}")
    upgrade(1)
    bench.kernel(f"setup: . ./variables.sh, build: {build}, run: ./p")
    assert bench.rates() == [1]
    bench.write("OUT/foo/unrelated.pc", "")
    assert not bench.due()
    upgrade(2)
    assert f"{changed} changed" in bench.due()["k"]
    assert bench.rates() == [2]
