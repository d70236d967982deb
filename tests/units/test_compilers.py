"""Which of a build's programs the summary names as its compiler."""

import pytest

from benchgrid.measure.software.names import compiler_of
from benchgrid.measure.software.observation import Seen


@pytest.mark.parametrize(
    ("programs", "compiler"),
    [
        (["cmake", "cc", "make", "gfortran", "ld"], "gfortran"),
        (["/opt/cuda/bin/nvcc", "gcc", "cicc", "ptxas", "g++", "ld"], "/opt/cuda/bin/nvcc"),
        (["cp"], ""),
    ],
)
def test_the_compiler_is_neither_a_probe_nor_the_one_that_nvcc_calls(programs, compiler):
    assert compiler_of(Seen(programs=programs)) == compiler
