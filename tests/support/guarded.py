"""A project file that programs try to change, on systems with and without the means for a read-only view."""

import os
import sys

import pytest

import needs
from benchgrid.measure.read_only import ReadOnly
from support import systems
from support.inprocess import invoke

# It runs the shell line in a file that no command names.
_WITH_SETTINGS = """
#include <stdlib.h>
int main() { return !!system(". $XDG_CONFIG_HOME/NAME"); }
"""


@pytest.fixture
def data(bench, monkeypatch):
    result = bench.write("data/result.h5", "old").absolute()
    bench.write("write.sh", 'echo new >"$1"')
    monkeypatch.setenv("DATA", str(result.parent))
    return result


@pytest.fixture
def namespaces(bench):
    if not ReadOnly(os.getcwd()).is_possible():
        needs.absent("this user may make no mount namespace")


@pytest.fixture(params=["namespaces", "Landlock"])
def view(bench, request, monkeypatch):
    """Jobs then run on a system that offers this for a read-only view."""
    if request.param == "Landlock":
        monkeypatch.setattr(sys, "executable", systems.without_namespaces(bench.out))
    else:
        request.getfixturevalue("namespaces")


@pytest.fixture
def no_view(bench, monkeypatch):
    monkeypatch.setattr(sys, "executable", systems.without_any_view(bench.out))


def configure(bench, kernels, *, view=""):
    """`view` is the `read_only_view` of them all."""
    shared = f", read_only_view: {view}" if view else ""
    lines = (f"  {name}: {{{text}{shared}}}" for name, text in kernels.items())
    bench.configure("\n".join(["repeats: 2", "kernels:", *lines]).replace("HERE", os.getcwd()))


def statuses():
    return {row["kernel"]: row["status"] for row in invoke()}


def compile_with_settings(bench, name, line, monkeypatch):
    """Put a program on PATH that does what nothing in its cell speaks of."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(bench.write(f"OUT/settings/{name}", line).parent))
    bench.compile(f"OUT/bin/{name}", _WITH_SETTINGS.replace("NAME", name))
