"""The dense product C = A B, of whole matrices or of views into larger ones."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .core.clock import host_timer
from .core.host import require_memory
from .core.model import Case, Check, Metric, Request, Timer
from .core.numbers import PRECISION, Array, Precision, blocks, relative_error, seeded, tile
from .core.topology import count_cores
from .cpu.blas import claim_blas
from .cpu.team import Team, untouched
from .devices.base import Device, device_code
from .devices.pytorch import Torch

if TYPE_CHECKING:
    from .devices.cuda import Cuda

HALF_PRECISION_BACKENDS = ("cuda", "torch")
GPU_ORDER = 8192
PERIOD = 65521
"""The inputs repeat a seeded pattern of this prime length, which makes them quick to write."""
TILES = {64: 16, 128: 8}
"""The widths of the block of C that one work group computes, and how many terms it loads at a time.

The larger needs fewer loads, and the smaller spreads a small matrix over more of a GPU.
"""


@dataclass(frozen=True)
class Problem:
    """Of order `size`. A range is the middle of a matrix of twice that; a slice, every other element."""

    precision: Precision
    size: int
    view: str

    @classmethod
    def of(cls, request: Request, default: int) -> Problem:
        view = request.params.get("view", "full")
        return cls(PRECISION[request.precision], request.count("size", default), view)

    @property
    def side(self) -> int:
        return self.size if self.view == "full" else 2 * self.size

    @property
    def part(self) -> slice:
        start = self.size // 2 if self.view == "range" else 0
        step = 2 if self.view == "slice" else 1
        return slice(start, start + step * self.size, step)

    @property
    def matrix_bytes(self) -> int:
        return self.side**2 * self.precision.dtype.itemsize

    @property
    def host_bytes(self) -> int:
        """Three matrices, packed copies of slices, and what generating and checking take."""
        return 4 * self.matrix_bytes + 8 * self.size**2

    def of_view(self, matrix: Any) -> Any:
        return matrix[self.part, self.part]

    def matrices(self, team: Team | None = None) -> tuple[Array, Array, Array]:
        """All that lies outside a view is NaN, which spoils a product that strays.

        Each worker of a `team` writes some rows, which spreads the pages over its NUMA nodes.
        """
        side, dtype = self.side, self.precision.dtype
        a, b, c = (untouched(side**2, dtype).reshape(side, side) for _ in range(3))
        patterns = [self.precision.round(seeded(seed, min(PERIOD, side**2), -1, 1)) for seed in (0, 1)]
        outside = np.ones(side, bool)
        outside[self.part] = False

        def write(first: int, last: int) -> None:
            for matrix, pattern in zip((a, b), patterns, strict=True):
                rows = matrix[first:last]
                tile(rows.reshape(-1), np.roll(pattern, -first * side))
                rows[outside[first:last]] = rows[:, outside] = np.nan
            c[first:last] = np.nan

        if team:
            team.share(side, write)
        else:
            write(0, side)
        return a, b, c

    def case(self, variants: dict[str, Timer], a: Array, b: Array, reset: Callable, read: Callable) -> Case:
        def check(_: Timer) -> Check:
            return self._check(*map(self.of_view, (a, b, read())))

        traffic = 3 * self.size**2 * self.precision.bytes
        return Case(variants, reset, check, self.size, 2 * self.size**3, traffic, footprint=traffic)

    def _check(self, a: Array, b: Array, c: Array) -> Check:
        """Freivalds' test in fp64, without the BLAS: C x against A (B x), which covers every element of C."""

        def total(subscripts: str, *operands: Array) -> Array:
            return np.einsum(subscripts, *operands, dtype=np.float64)

        x = np.sign(seeded(2, self.size, -1, 1)) * seeded(3, self.size, 0.75, 1.25)
        reference = total("ik,k->i", a, total("kj,j->k", b, x))
        row_norms = np.sqrt(total("ik,ik,k->i", a, a, total("kj,kj->k", b, b)))
        error = relative_error(total("ij,j->i", c, x), reference, row_norms)
        return Check(error, self.precision.sum_tolerance(self.size))


def _host_order(threads: int) -> int:
    """Work grows with the threads, so that each has enough to reach its full rate."""
    return 1024 * math.ceil(math.cbrt(threads / 2) - 1e-9)


def _commands(problem: Problem, product: Callable, matrices: Any, arrays: Any) -> list[Callable[[], object]]:
    """The BLAS takes no column stride, so copying slices in and out is part of their product."""
    views = [problem.of_view(matrix) for matrix in matrices]
    if problem.view != "slice":
        return [lambda: product(*views)]
    packed = [view.copy() for view in views]
    return [
        lambda: arrays.copyto(packed[0], views[0]),
        lambda: arrays.copyto(packed[1], views[1]),
        lambda: product(*packed),
        lambda: arrays.copyto(views[2], packed[2]),
    ]


def on_cpu(request: Request, team: Team) -> Iterator[Case]:
    np.ones((256, 256)) @ np.ones((256, 256))  # an OpenMP BLAS starts its threads on first use
    blas, threads = claim_blas(request)
    team.narrow(threads)
    problem = Problem.of(request, _host_order(team.size))
    require_memory(problem.host_bytes)
    a, b, c = problem.matrices(team)
    timer = host_timer(*_commands(problem, np.matmul, (a, b, c), np))
    case = problem.case({"BLAS": timer}, a, b, lambda: c.fill(np.nan), lambda: c)

    def check(timer: Timer) -> Check:
        # A cell without `threads` would be taken to have used the whole node.
        used = [Metric("threads_used", team.size)] if team.size < len(request.cpus) else []
        return replace(case.check(timer), metrics=used)

    yield replace(case, check=check, facts={"blas": blas, "cores": str(count_cores(team.cpus))})


def build(device: Device, width: int) -> Any:
    return device.build(device_code(__file__), TILE=width, DEPTH=TILES[width])


def on_device(request: Request, device: Device) -> Iterator[Case]:
    problem = Problem.of(request, 4096 if device.lanes == 1 else 512)
    device.require(*[problem.matrix_bytes] * 3, host=problem.host_bytes)
    a, b, c = problem.matrices()
    buffers = [device.upload(matrix) for matrix in (a, b, c)]
    part, side = problem.part, problem.side
    layout = (part.start * (side + 1), part.step * side, part.step)
    variants = {}
    for width in TILES:
        groups = blocks(problem.size, width) ** 2
        launch = device.launcher(build(device, width), "gemm", groups, problem.size, *layout, *buffers)
        variants[f"tiles of {width}"] = device.timer(launch)
    yield problem.case(
        variants,
        a,
        b,
        lambda: device.write(buffers[2], c),
        lambda: device.download(buffers[2], c.size, c.dtype).reshape(c.shape),
    )


def on_cuda(request: Request, device: Cuda) -> Iterator[Case]:
    problem = Problem.of(request, GPU_ORDER)
    device.require(*[problem.matrix_bytes] * (4 if problem.view == "slice" else 3), host=problem.host_bytes)
    a, b, c = problem.matrices()
    precision = problem.precision
    buffers = [device.upload(precision.pack(matrix)).reshape(matrix.shape) for matrix in (a, b, c)]
    timer = device.timer(*_commands(problem, device.multiplier(), buffers, device.cupy))
    yield problem.case(
        {"cuBLAS": timer},
        a,
        b,
        lambda: device.write(buffers[2], precision.pack(c)),
        lambda: precision.unpack(buffers[2].get()),
    )


def on_torch(request: Request, backend: Torch) -> Iterator[Case]:
    problem = Problem.of(request, GPU_ORDER if backend.on_gpu else _host_order(len(request.cpus)))
    backend.require(4 * problem.side**2 * problem.precision.bytes, host=problem.host_bytes)
    a, b, c = problem.matrices()
    tensors = [backend.upload(matrix) for matrix in (a, b, c)]
    left, right, out = map(problem.of_view, tensors)
    timer = backend.timer(lambda: backend.torch.mm(left, right, out=out))
    yield problem.case(
        {"torch": timer}, a, b, lambda: out.fill_(np.nan), lambda: backend.download(tensors[2])
    )
