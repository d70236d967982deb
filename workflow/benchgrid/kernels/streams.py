"""One pass over long vectors, which `triad` and `vector` share.

Inputs repeat a seeded pattern whose length is prime. That makes gigabytes quick to fill and to check in full,
while an element taken from the wrong place still shows.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .core.host import require_memory
from .core.model import Case, Check, Request, Timer
from .core.numbers import PRECISION, Array, Precision, blocks, periodic_error, relative_error, seeded, tile
from .core.topology import BEYOND, Caches
from .cpu.ir import Function, Variable
from .cpu.team import PAGE, Step, Team, untouched
from .devices.base import GROUP, Device, device_code

PERIOD = 8191
UNROLL = 4
"""Vectors in a turn of the CPU's loop."""
SUM_BLOCK = 8192
"""Elements summed apart before they join the total, which would otherwise swallow them in fp32."""
ITEM_BYTES = (8, 16, 32)
"""What each work item of a device may take of an array. Faster memory needs more loads in flight."""
_SLOT = 32  # elements between workers' partial sums, which keeps them on separate cache lines


@dataclass(frozen=True)
class Operation:
    """A formula of vectors x, y and scalars a, b, whose result goes `into` z, y or a sum."""

    formula: Callable[[Any, Any, Any, Any], Any]
    device_formula: str
    flops: int
    into: str = "z"

    @property
    def arrays(self) -> int:
        return 3 if self.into == "z" else 2


@dataclass(frozen=True)
class Problem:
    operation: Operation
    precision: Precision
    size: int
    x: Array
    y: Array
    scalars: Array

    @classmethod
    def of(cls, operation: Operation, request: Request, caches: Caches) -> Problem:
        """By default each array is beyond the caches, and at least 128 MiB."""
        precision = PRECISION[request.precision]
        size = request.count("size", max(BEYOND * caches.largest, 2**27) // precision.bytes)
        scale = size**-0.25 if operation.into == "sum" else 1  # keeps the sum within fp16's range
        x, y = (precision.round(scale * seeded(seed, min(size, PERIOD), 0.5, 1)) for seed in (1, 2))
        return cls(operation, precision, size, x, y, precision.round(np.array([0.4, 1.7])))

    @property
    def array_bytes(self) -> int:
        return self.size * self.precision.dtype.itemsize

    def whole(self, pattern: Array) -> Array:
        values = np.empty(self.size, pattern.dtype)
        tile(values, pattern)
        return values

    def case(
        self,
        variants: dict[str, Timer],
        reset: Callable[[], object],
        read: Callable[[], Array],
        team: Team | None = None,
    ) -> Case:
        """A `team` shares the work of checking."""

        def check(timer: Timer) -> Check:
            if self.operation.into == "y":
                reset()
                timer(1)
            return self._check(read(), team)

        array = self.size * self.precision.bytes
        work, traffic = self.operation.flops * self.size, array * (2 if self.operation.into == "sum" else 3)
        return Case(variants, reset, check, self.size, work, traffic, footprint=self.operation.arrays * array)

    def _check(self, got: Array, team: Team | None) -> Check:
        x, y, scalars = (values.astype(np.float64) for values in (self.x, self.y, self.scalars))
        reference = self.operation.formula(x, y, *scalars)
        if self.operation.into == "sum":
            periods, rest = divmod(self.size, len(x))
            total = np.array([periods * math.fsum(reference) + math.fsum(reference[:rest])])
            return Check(relative_error(got, total), self.precision.sum_tolerance(self.size))
        errors = []

        def check_part(first: int, last: int) -> None:
            errors.append(periodic_error(got[first:last], np.roll(reference, -first)))

        if team:
            team.share(self.size, check_part)
        else:
            check_part(0, self.size)
        return Check(float(np.max(errors)), 4 * self.operation.flops * self.precision.roundoff)


def map_code(operation: Operation, real: str, lanes: int, streaming: bool) -> Function:
    code = Function()
    first, last = code.integer(), code.integer()
    x, y, out, scalars = (code.array(real) for _ in range(4))
    a, b = scalars[0], scalars[1]
    turn = UNROLL * lanes
    rest = first + (last - first) / turn * turn
    with code.loop(first, rest, turn) as start:
        places = [start + offset for offset in range(0, turn, lanes)]
        results = [operation.formula(x.load(i, lanes), y.load(i, lanes), a, b) for i in places]
        for i, result in zip(places, results, strict=True):
            (out.stream if streaming else out.__setitem__)(i, result)
    with code.loop(rest, last) as i:
        out[i] = operation.formula(x[i], y[i], a, b)
    if streaming:
        code.do("fence seq_cst")
    return code


def sum_code(operation: Operation, real: str, lanes: int) -> Function:
    code = Function()
    first, last, slot = code.integer(), code.integer(), code.integer()
    x, y, partial = (code.array(real) for _ in range(3))
    turn = UNROLL * lanes
    rest = first + (last - first) / turn * turn
    total = Variable(code.constant(real, 0))
    with code.loop(first, rest, SUM_BLOCK) as block:
        sums = [Variable(code.constant(real, 0, lanes)) for _ in range(UNROLL)]
        with code.loop(block, (rest < block + SUM_BLOCK).choose(rest, block + SUM_BLOCK), turn) as start:
            for vector, running in enumerate(sums):
                i = start + vector * lanes
                running.value += operation.formula(x.load(i, lanes), y.load(i, lanes), 0, 0)
        total.value += sum((running.value for running in sums[1:]), sums[0].value).total()
    with code.loop(rest, last) as i:
        total.value += operation.formula(x[i], y[i], 0, 0)
    partial[slot] = total.value
    return code


def total_code(real: str) -> Function:
    """The sum of the partial sums, by the one worker whose span is not empty."""
    code = Function()
    first, last, partial, out = code.integer(), code.integer(), code.array(real), code.array(real)
    total = Variable(code.constant(real, 0))
    with code.loop(first, last, _SLOT) as slot:
        total.value += partial[slot]
        out[0] = total.value
    return code


def on_cpu(operation: Operation, request: Request, team: Team) -> Case:
    problem = Problem.of(operation, request, team.caches)
    require_memory(operation.arrays * problem.array_bytes)
    real, dtype = problem.precision.ctype, problem.precision.dtype
    lanes = team.target.lanes(problem.precision)
    spans = team.split(problem.size, max(64, UNROLL * lanes))
    nan = np.full(PERIOD, np.nan, dtype)

    def fill(values: Array, pattern: Array) -> Array:
        team.each(lambda worker: tile(values[slice(*spans[worker])], np.roll(pattern, -spans[worker][0])))
        return values

    x, y = (fill(untouched(problem.size, dtype), pattern) for pattern in (problem.x, problem.y))
    if operation.into == "sum":
        slots = range(0, team.size * _SLOT, _SLOT)
        partial, total = untouched(slots.stop, dtype), np.empty(1, dtype)
        timer = team.timer(
            Step(sum_code(operation, real, lanes), spans, [slots, x, y, partial]),
            Step(total_code(real), [(0, slots.stop)] + [(0, 0)] * (team.size - 1), [partial, total]),
        )

        def reset() -> None:
            partial[:] = total[:] = np.nan

        return problem.case({"blocked sum": timer}, reset, total.copy)

    out, start = (y, problem.y) if operation.into == "y" else (untouched(problem.size, dtype), nan)
    # Taken now, the page faults do not count against the variant that warm-up tries first.
    if out is not y:
        team.each(lambda worker: out[slice(*spans[worker])][:: PAGE // dtype.itemsize].fill(0))
    variants = {
        name: team.timer(
            Step(map_code(operation, real, lanes, streaming), spans, [x, y, out, problem.scalars])
        )
        for name, streaming in (("cached stores", False), ("streaming stores", True))
    }
    return problem.case(variants, lambda: fill(out, start), lambda: out, team)


def build(operation: Operation, device: Device, per_item: int = 1) -> Any:
    return device.build(device_code(__file__), FORMULA=operation.device_formula, PER_ITEM=per_item)


def on_device(operation: Operation, request: Request, device: Device) -> Case:
    problem = Problem.of(operation, request, device.caches)
    size, dtype = problem.size, problem.precision.dtype
    device.require(*[problem.array_bytes] * operation.arrays, host=problem.array_bytes)
    x, y = (device.upload(problem.whole(pattern)) for pattern in (problem.x, problem.y))
    if operation.into == "sum":
        program, groups = build(operation, device), min(blocks(size, 4 * GROUP), 32 * device.units)
        partial, total = device.empty(groups, dtype), device.empty(1, dtype)
        timer = device.timer(
            device.launcher(program, "partial_sums", groups, size, groups, x, y, partial),
            device.launcher(program, "total_sum", 1, groups, partial, total),
        )

        def reset() -> None:
            device.spoil(partial, groups, dtype)
            device.spoil(total, 1, dtype)

        return problem.case({"tree sum": timer}, reset, lambda: device.download(total, 1, dtype))

    in_place = operation.into == "y"
    out, start = (y, problem.y) if in_place else (device.empty(size, dtype), np.full(PERIOD, np.nan, dtype))
    variants = {}
    for per_item in (count // dtype.itemsize for count in ITEM_BYTES):
        program, groups = build(operation, device, per_item), blocks(size, GROUP * per_item)
        launch = device.launcher(program, "elementwise", groups, size, x, y, out, *problem.scalars)
        variants[f"{per_item} per item"] = device.timer(launch)
    return problem.case(
        variants,
        lambda: device.write(out, problem.whole(start)),
        lambda: device.download(out, size, dtype),
    )
