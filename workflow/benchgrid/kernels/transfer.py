"""Copies: through a pipe between two processes, between host and device, or between devices."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import permutations

import numpy as np

from .core.clock import host_timer
from .core.host import require_memory
from .core.model import Case, Check, Request, Skipped, Timer
from .core.numbers import PRECISION, Array, Precision, relative_error, seeded
from .core.topology import cpus_near
from .cpu.team import Team
from .devices.base import Command, Device

DEFAULT_SIZE = 5_000_000
_CHECK_BYTES = 32  # for each element, to generate and compare it


def _payload(precision: Precision, size: int) -> Array:
    return precision.round(seeded(0, size, 0.5, 1))


def _case(
    name: str, sent: Array, timer: Timer, reset: Callable[[], object], read: Callable[[], Array]
) -> Case:
    def check(_: Timer) -> Check:
        return Check(relative_error(read(), sent), tolerance=0)

    return Case({name: timer}, reset, check, len(sent), traffic=sent.nbytes)


def on_cpu(request: Request, team: Team) -> Iterator[Case]:
    if (path := request.params.get("path", "pipe")) != "pipe":
        raise Skipped(f"a {path} copy needs a device: use the opencl or cuda back end")
    size = request.count("size", DEFAULT_SIZE)
    require_memory(_CHECK_BYTES * size)
    sent = _payload(PRECISION[request.precision], size)
    received = np.empty_like(sent)
    with _sender(sent, request.cpus) as pipe:
        timer = host_timer(lambda: _move_all(os.readv, pipe, received))
        yield _case("pipe", sent, timer, lambda: received.fill(np.nan), lambda: received)


def _move_all(move: Callable[[int, list[memoryview]], int], pipe: int, values: Array) -> None:
    """Unbuffered, so that even the smallest copy goes through the pipe on its own."""
    rest = values.data.cast("B")
    while rest:
        moved = move(pipe, [rest])
        if not moved:
            raise EOFError("the sending process ended")
        rest = rest[moved:]


@contextmanager
def _sender(values: Array, cpus: tuple[int, ...]) -> Iterator[int]:
    """The pipe from a process that writes `values` again and again, until the pipe is closed."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.close(reading)
            os.sched_setaffinity(0, [cpus[1 % len(cpus)]])
            while True:
                _move_all(os.writev, writing, values)
        finally:
            os._exit(0)
    os.close(writing)
    os.sched_setaffinity(0, cpus[:1])
    try:
        yield reading
    finally:
        os.close(reading)
        os.waitpid(child, 0)


def on_device(request: Request, device: Device) -> Iterator[Case]:
    path = request.params.get("path", "pinned")
    if path == "pipe":
        raise Skipped("a pipe joins two processes: use the cpu back end")
    precision, size = PRECISION[request.precision], request.count("size", DEFAULT_SIZE)
    devices = device.peers() if path == "peer" else [device]
    for each in devices:
        each.require(*[size * precision.bytes] * (2 if path == "peer" else 1), host=_CHECK_BYTES * size)
    if path != "peer":
        facts = _move_near(device, request.cpus)
        for case in _host_copies(device, path, _payload(precision, size)):
            yield replace(case, facts=facts)
    elif len(devices) < 2:
        raise Skipped("a peer copy needs two devices, but this machine offers one")
    else:
        sent = _payload(precision, size)
        for source, target in permutations(devices, 2):
            if source.index == device.index or "device" not in request.params:
                yield _peer_copy(source, target, sent)


def _move_near(device: Device, cpus: tuple[int, ...]) -> dict[str, str]:
    """Host memory lies beside the CPU that first touches it, and a copy from another socket is slower.

    A cell that was given only far CPUs, as by `numa`, stays on them.
    """
    near = cpus_near(device.pci_address, cpus)
    if near is None:
        return {}
    os.sched_setaffinity(0, near or cpus)
    return {"host_memory": "near the device" if near else "far from the device"}


def _host_copies(device: Device, path: str, sent: Array) -> Iterator[Case]:
    shape = len(sent), sent.dtype
    buffer = device.empty(*shape)
    host = device.pinned(*shape) if path == "pinned" else np.empty(*shape)
    host[:] = sent

    def timer_of(copy: Command) -> Timer:
        # The host copies pageable memory to or from the driver's own buffer, which no device's clock sees.
        return device.timer(copy) if path == "pinned" else host_timer(copy, device.finish)

    timer = timer_of(device.writer(buffer, host))
    up = _case(
        path, sent, timer, lambda: device.spoil(buffer, *shape), lambda: device.download(buffer, *shape)
    )
    yield replace(up, labels={"direction": "to_device"})
    device.write(buffer, sent)
    down = _case(path, sent, timer_of(device.reader(host, buffer)), lambda: host.fill(np.nan), lambda: host)
    yield replace(down, labels={"direction": "to_host"})


def _peer_copy(source: Device, target: Device, sent: Array) -> Case:
    shape = len(sent), sent.dtype
    buffer = target.empty(*shape)
    timer, route = source.peer_timer(source.upload(sent), target, buffer)
    case = _case(
        "peer", sent, timer, lambda: target.spoil(buffer, *shape), lambda: target.download(buffer, *shape)
    )
    return replace(case, labels={"from": str(source.index), "to": str(target.index)}, facts={"route": route})
