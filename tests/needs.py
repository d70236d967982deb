"""Skip a test whose real component is absent. In CI, where all are installed, fail instead.

With BENCHGRID_HIDE_REAL=1, only what a developer's computer has after `make test` counts as installed.
"""

import functools
import importlib.util
import os
import shutil
from pathlib import Path

import pytest

from benchgrid.measure.read_only import NO_MEANS, means_for

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
COMMON = {"cc", "g++", "cmake", "make", "git", "lscpu", "time", "unshare", "playwright", "pytest_benchmark"}


def absent(reason):
    if os.environ.get("BENCHGRID_REQUIRE_ALL"):
        pytest.fail(f"{reason}, and BENCHGRID_REQUIRE_ALL is set")
    pytest.skip(reason)


def _skip_if_hidden(name):
    if os.environ.get("BENCHGRID_HIDE_REAL") and name not in COMMON:
        absent(f"{name} is hidden by BENCHGRID_HIDE_REAL")


def program(name, path=None):
    _skip_if_hidden(name)
    return shutil.which(name, path=path) or absent(f"{name} is not installed")


def module(name):
    _skip_if_hidden(name)
    if importlib.util.find_spec(name) is None:
        absent(f"the Python package {name} is not installed")


@functools.cache
def _means_for_a_view():
    return means_for(str(ROOT))


def view():
    """By default, no program is measured without a read-only view of its project."""
    if not _means_for_a_view():
        absent(NO_MEANS)


def shared(path):
    """A file of the optional collection of real logs beside the checkout."""
    if not (SHARED / path).exists():
        pytest.skip(f"../shared/{path} is not there")
    return SHARED / path
