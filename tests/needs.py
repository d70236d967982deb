"""Skip a test whose real component is absent. In CI, where all are installed, fail instead."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"


def absent(reason):
    if os.environ.get("BENCHGRID_REQUIRE_ALL"):
        pytest.fail(f"{reason}, and BENCHGRID_REQUIRE_ALL is set")
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or absent(f"{name} is not installed")


def module(name):
    if importlib.util.find_spec(name) is None:
        absent(f"the Python package {name} is not installed")


def shared(path):
    """A file of the optional collection of real logs beside the checkout."""
    if not (SHARED / path).exists():
        pytest.skip(f"../shared/{path} is not there")
    return SHARED / path
