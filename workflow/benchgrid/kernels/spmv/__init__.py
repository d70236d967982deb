"""The sparse product y = A x, with A in CSR form."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.model import BadInput, Case, Request
from ..core.numbers import PRECISION, blocks, padded
from ..core.topology import Caches
from ..cpu.team import Step, Team
from ..devices.base import GROUP, Device, device_code
from ..devices.pytorch import Torch
from . import cpu_code, market, stencil
from .problem import Problem

if TYPE_CHECKING:
    from ..devices.cuda import Cuda

HOST_ROWS = 64**3
GPU_ROWS = 128**3
ROW_COST = 4
"""In entries, for sharing rows among workers."""


def _problem(request: Request, least_rows: int, caches: Caches, team: Team | None = None) -> Problem:
    precision, path = PRECISION[request.precision], request.params.get("matrix")
    if not path:
        rows = request.count("size", stencil.default_rows(least_rows, precision, caches))
        return stencil.generate(rows, precision, team)
    if "size" in request.params:
        raise BadInput("size is the number of rows to generate, so it cannot be given with matrix")
    return Problem.of_matrix(market.read(path), precision)


def on_cpu(request: Request, team: Team) -> Iterator[Case]:
    problem = _problem(request, HOST_ROWS, team.caches, team)
    cost = problem.starts + ROW_COST * np.arange(problem.rows + 1)
    rows = list(pairwise(np.searchsorted(cost, np.linspace(0, cost[-1], team.size + 1)).tolist()))
    lanes = team.target.lanes(problem.precision)
    matrix = [problem.columns, problem.values]
    if "matrix" in request.params:  # the team has written a generated one itself, with room after it
        entries = [(problem.starts[first], problem.starts[last]) for first, last in rows]
        matrix = [team.place(padded(array, len(array) + lanes), entries) for array in matrix]
    y = team.place(np.zeros(problem.rows, problem.x.dtype), rows)
    arrays = [team.place(problem.starts, rows), *matrix, team.place(problem.x, team.split(len(problem.x))), y]
    types = problem.precision.ctype, f"i{8 * problem.starts.itemsize}"
    if problem.is_complex:
        codes = {"complex": cpu_code.complex_code(*types)}
    else:
        codes = {
            "scalar": cpu_code.scalar_code(*types),
            "unrolled": cpu_code.unrolled_code(*types),
            "gather": cpu_code.vector_code(*types, lanes),
        }
    variants = {name: team.timer(Step(code, rows, arrays)) for name, code in codes.items()}
    yield problem.case(variants, lambda: y.fill(np.nan), lambda: y)


def build(device: Device, team: int, is_complex: bool, index_bytes: int) -> Any:
    index = "int" if index_bytes == 4 else "i64"
    return device.build(device_code(__file__, "product"), TEAM=team, COMPLEX=int(is_complex), INDEX=index)


def on_device(request: Request, device: Device) -> Iterator[Case]:
    problem = _problem(request, GPU_ROWS if device.lanes == 1 else HOST_ROWS, device.caches)
    rows, dtype = problem.rows, problem.x.dtype
    device.require(*problem.buffer_bytes, host=0)
    buffers = [*map(device.upload, problem.inputs), device.empty(rows, dtype)]
    variants = {}
    widest = min(32, 1 << (len(problem.values) // rows // 2).bit_length())
    for team in sorted({1, *(max(1, widest // share) for share in (1, 2, 4))}):
        program = build(device, team, problem.is_complex, problem.starts.itemsize)
        launch = device.launcher(program, "spmv", blocks(rows * team, GROUP), rows, *buffers)
        variants[f"{team} per row"] = device.timer(launch)
    y = buffers[-1]
    yield problem.case(
        variants, lambda: device.spoil(y, rows, dtype), lambda: device.download(y, rows, dtype)
    )


def on_cuda(request: Request, device: Cuda) -> Iterator[Case]:
    problem = _problem(request, GPU_ROWS, device.caches)
    device.require(*problem.buffer_bytes, host=0)
    y = device.empty(problem.rows, problem.x.dtype)
    timer = device.timer(device.spmv(*[*map(device.upload, problem.inputs), y]))
    yield problem.case({"cuSPARSE": timer}, lambda: y.fill(np.nan), y.get)


def on_torch(request: Request, backend: Torch) -> Iterator[Case]:
    torch = backend.torch
    problem = _problem(request, GPU_ROWS if backend.on_gpu else HOST_ROWS, backend.caches)
    backend.require(sum(problem.buffer_bytes), host=0)
    *parts, x = map(backend.upload, problem.inputs)
    matrix = torch.sparse_csr_tensor(*parts, size=(problem.rows, len(x)), check_invariants=True)
    y = x.new_zeros(problem.rows)
    timer = backend.timer(lambda: torch.mv(matrix, x, out=y))
    yield problem.case({"torch": timer}, lambda: y.fill_(np.nan), lambda: backend.download(y))
