"""Short-range particle steps, timed by phase: sort, force, integrate, copy and output."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.host import require_memory
from ..core.model import Case, Request, Skipped
from ..core.numbers import PRECISION, Array, Precision, blocks
from ..cpu.ir import Function
from ..cpu.team import Step, Team, untouched
from ..devices.base import GROUP, Command, Device, device_code
from . import cpu_code, model
from .model import ROWS
from .simulation import simulate

PER_THREAD = 2**14
GPU_SIZE = 2**20
_GRANULE = 64  # particles: a whole number of vectors and of cache lines
_HOST_BYTES = 1500  # for each particle, mostly the reference's list of pairs


@dataclass(frozen=True)
class Layout:
    precision: Precision
    size: int

    @classmethod
    def of(cls, request: Request, default: int) -> "Layout":
        size = request.count("size", default)
        if size >= 2**31 - 2 * _GRANULE:
            raise Skipped(f"{size} particles cannot be numbered in 32 bits")
        return cls(PRECISION[request.precision], size)

    @property
    def side(self) -> int:
        return model.side_for(self.size)

    @property
    def stride(self) -> int:
        """Room for a vector past the last particle; odd in granules, to spread rows over cache sets."""
        return ((blocks(self.size, _GRANULE) + 1) | 1) * _GRANULE

    def reals(self) -> list[Array]:
        """The initial state, the state in order of cells, and the forces."""
        state, ordered, forces = (
            np.zeros((rows, self.stride), self.precision.dtype) for rows in (ROWS, ROWS, 3)
        )
        state[:, : self.size] = model.initial_state(self.size, self.precision)
        return [state, ordered, forces]

    def integers(self) -> list[Array]:
        """Each particle's cell and rank; the counts in each cell, line and plane; where each cell starts."""
        side = self.side
        return [
            np.zeros(count, np.int32) for count in (self.size, self.size, side**3, side**2, side, side**3 + 1)
        ]


def on_cpu(request: Request, team: Team) -> Iterator[Case]:
    layout = Layout.of(request, PER_THREAD * max(2, team.size))
    precision, size, side = layout.precision, layout.size, layout.side
    require_memory(_HOST_BYTES * size)
    real, lanes = precision.ctype, team.target.lanes(precision)
    particles, lines_of_cells = team.split(size, _GRANULE), team.split(side**2)

    def place(rows: Array) -> Array:
        copy = untouched(rows.size, rows.dtype).reshape(rows.shape)
        team.each(lambda worker: copy[:, slice(*particles[worker])].fill(0))
        copy[:] = rows
        return copy

    def step(code: Function, spans: list[tuple[int, int]], *arrays: Array) -> Step:
        return Step(code, spans, [side, layout.stride, *arrays])

    initial, *blank = layout.reals()
    state, staging, ordered, forces = map(place, (initial, initial, *blank))
    cells, ranks, counts, lines, planes, starts = (
        team.place(a, team.split(len(a))) for a in layout.integers()
    )
    phases = {
        "sort": (
            step(cpu_code.count_code(real, atomic=team.size > 1), particles, state, cells, ranks, counts),
            step(cpu_code.totals_code(), lines_of_cells, counts, lines),
            step(cpu_code.totals_code(), team.split(side), lines, planes),
            step(cpu_code.starts_code(), lines_of_cells, counts, lines, planes, starts),
            step(cpu_code.scatter_code(real), particles, state, ordered, cells, ranks, starts),
        ),
        "force": [step(cpu_code.force_code(real, lanes), particles, ordered, forces, starts)],
        "integrate": [step(cpu_code.integrate_code(real, lanes), particles, ordered, forces, state)],
    }
    copy = team.timer(step(cpu_code.copy_code(real, lanes), particles, state, staging))
    timers = team.phase_timer(phases), copy
    yield from simulate(precision, initial[:, :size], *timers, lambda: np.copyto(state, initial), staging)


def build(device: Device, precision: Precision) -> Any:
    bits = "int" if precision.bytes == 4 else "i64"
    source = device_code(__file__, "steps")
    return device.build(source, STIFFNESS=model.STIFFNESS, TIME_STEP=model.TIME_STEP, BITS=bits)


def on_device(request: Request, device: Device) -> Iterator[Case]:
    layout = Layout.of(request, GPU_SIZE if device.lanes == 1 else PER_THREAD * max(2, device.units))
    precision, size, side = layout.precision, layout.size, layout.side
    row = layout.stride * precision.bytes
    device.require(ROWS * row, ROWS * row, 3 * row, 12 * size, host=_HOST_BYTES * size)
    program = build(device, precision)

    def launch(name: str, items: int, *buffers: Any) -> Command:
        return device.launcher(program, name, blocks(items, GROUP), items, side, layout.stride, *buffers)

    initial, *blank = layout.reals()
    state, ordered, forces = map(device.upload, (initial, *blank))
    cells, ranks, counts, lines, planes, starts = map(device.upload, layout.integers())
    staging = device.pinned(initial.size, initial.dtype)
    phases = {
        "sort": (
            launch("count", size, state, cells, ranks, counts),
            launch("totals", side**2, counts, lines),
            launch("totals", side, lines, planes),
            launch("find_starts", side**3, counts, lines, planes, starts),
            launch("scatter", size, state, ordered, cells, ranks, starts, counts),
        ),
        "force": [launch("force", size, ordered, forces, starts)],
        "integrate": [launch("integrate", size, ordered, forces, state)],
    }
    timers = device.phase_timer(phases), device.timer(device.reader(staging, state))
    shaped = staging.reshape(initial.shape)
    yield from simulate(precision, initial[:, :size], *timers, lambda: device.write(state, initial), shaped)
