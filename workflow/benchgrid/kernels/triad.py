"""The machine's memory bandwidth: STREAM's triad."""

from collections.abc import Iterator

from . import streams
from .core.model import Case, Request
from .cpu.team import Team
from .devices.base import Device

TRIAD = streams.Operation(lambda x, y, a, b: x + a * y, "x + a * y", flops=2)


def on_cpu(request: Request, team: Team) -> Iterator[Case]:
    yield streams.on_cpu(TRIAD, request, team)


def on_device(request: Request, device: Device) -> Iterator[Case]:
    yield streams.on_device(TRIAD, request, device)
