"""All-pairs add: every element of b is added to every element of a, one addition for each pair."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from .core.host import require_memory
from .core.model import Case, Check, Request, Skipped, Timer
from .core.numbers import PRECISION, Array, Precision, blocks, padded, relative_error, seeded
from .cpu.ir import Function, Variable
from .cpu.team import Step, Team
from .devices.base import GROUP, PACK_BYTES, Device, device_code, joint_timer

HOST_SIZE = 2**15
GROUPS_PER_UNIT = 8
"""On a GPU by default. Every unit gets the same work, also if up to eight GPUs share it."""
CHAINS = 8
"""Vectors of sums in flight on a CPU. They must number the adders times their latency."""
UNROLL = 4
DEVICE_CHAINS = 16


def _inputs(precision: Precision, size: int) -> tuple[Array, Array]:
    """b is a series of differences, so the sums stay near a, where fp32 can tell if one term is missing."""
    return precision.round(seeded(0, size, 1, 2)), precision.round(np.diff(seeded(1, size + 1, 0, 0.5)))


def _case(precision: Precision, a: Array, b: Array, timer: Timer, reset: Callable, read: Callable) -> Case:
    size = len(a)

    def check(_: Timer) -> Check:
        reference = a.astype(np.float64) + math.fsum(b.tolist())
        return Check(relative_error(read()[:size], reference), precision.sum_tolerance(size))

    return Case({"register blocks": timer}, reset, check, size, size**2, 3 * a.nbytes, footprint=3 * a.nbytes)


def _host_size(request: Request) -> int:
    return request.count("size", HOST_SIZE * max(2, round(math.sqrt(len(request.cpus)))))


def sums_code(real: str, lanes: int) -> Function:
    code = Function()
    first, last, size = code.integer(), code.integer(), code.integer()
    a, b, out = (code.array(real) for _ in range(3))
    rest = size / UNROLL * UNROLL
    with code.loop(first, last, CHAINS * lanes) as start:
        sums = [Variable(a.load(start + chain * lanes, lanes)) for chain in range(CHAINS)]
        for begin, end, step in ((code.constant("i64", 0), rest, UNROLL), (rest, size, 1)):
            with code.loop(begin, end, step) as j:
                for term in (b[j + offset].spread(lanes) for offset in range(step)):
                    for running in sums:
                        running.value += term
        for chain, running in enumerate(sums):
            out[start + chain * lanes] = running.value
    return code


def on_cpu(request: Request, team: Team) -> Iterator[Case]:
    precision, size = PRECISION[request.precision], _host_size(request)
    require_memory(96 * size)
    a, b = _inputs(precision, size)
    lanes = team.target.lanes(precision)
    whole = padded(a, blocks(size, CHAINS * lanes) * CHAINS * lanes)
    spans = team.split(len(whole), CHAINS * lanes)
    out = team.place(whole, spans)
    timer = team.timer(
        Step(sums_code(precision.ctype, lanes), spans, [size, team.place(whole, spans), b, out])
    )
    yield _case(precision, a, b, timer, lambda: out.fill(np.nan), lambda: out)


def build(device: Device) -> Any:
    return device.build(device_code(__file__), CHAINS=DEVICE_CHAINS)


def _devices(request: Request, first: Device) -> list[Device]:
    wanted = request.count("devices", 1)
    found = [first] if wanted == 1 else [device for device in first.peers() if device.index >= first.index]
    if len(found) < wanted:
        raise Skipped(f"{wanted} devices were asked for, but this machine offers {len(found)}")
    return found[:wanted]


def on_device(request: Request, first: Device) -> Iterator[Case]:
    """Each device holds all of b and an equal share of a."""
    precision, devices = PRECISION[request.precision], _devices(request, first)
    block, pack = GROUP * DEVICE_CHAINS, PACK_BYTES // precision.bytes
    on_gpu = first.lanes == 1
    size = request.count("size", GROUPS_PER_UNIT * first.units * block) if on_gpu else _host_size(request)
    groups, packs = blocks(size, block * len(devices)), blocks(size, pack)
    share, dtype = groups * block, precision.dtype
    for device in devices:
        device.require(size * precision.bytes, *[share * precision.bytes] * 2, host=96 * size)
    a, b = _inputs(precision, size)
    outs = [(device, device.empty(share, dtype)) for device in devices]
    work = []
    for (device, out), part in zip(outs, padded(a, share * len(devices)).reshape(-1, share), strict=True):
        arguments = (packs, device.upload(part), device.upload(padded(b, packs * pack)), out)
        work.append(
            (device, device.launcher(build(device), "sums", groups, *arguments, group=GROUP // device.lanes))
        )

    def reset() -> None:
        for device, out in outs:
            device.spoil(out, share, dtype)

    case = _case(
        precision,
        a,
        b,
        joint_timer(work),
        reset,
        lambda: np.concatenate([device.download(out, share, dtype) for device, out in outs]),
    )
    yield replace(case, facts={"devices": ", ".join(device.facts["device"] for device in devices)})
