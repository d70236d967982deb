"""Processes that go on after their program has ended. Its time would leave their work out."""

import os
import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from benchgrid.measure.hardware import field, read
from benchgrid.measure.placing.usage import TICK
from benchgrid.measure.signals import Signals, descendants, process_fields

_GRACE = 0.15  # for a helper that ends because the program has
_LONGEST_GRACE = 2.0


class Leftover(NamedTuple):
    name: str
    detached: bool  # it has left the session and let go of the output, as a daemon does


def outliving(span: float, starter: int, earlier: Collection[int], signals: Signals) -> list[Leftover]:
    """Those of a program that ran for `span` seconds. The `earlier` processes and their own do not count."""
    # Orphans come to the starter, or to the first process of a container that numbers its own.
    adopters = {starter} | {pid for pid in earlier if _inner_pid(pid) == "1"}
    ended, ticks_then = time.monotonic(), dict[int, int]()
    while living := _orphans(starter, adopters, earlier):
        waited = time.monotonic() - ended
        ticks_then = {pid: _ticks(fields) for pid, fields in living.items()} | ticks_then
        # On a busy node, a process that is about to end may still be waiting for a CPU.
        wants_a_turn = any(
            fields[0] in "RD" and (_ticks(fields) - ticks_then[pid]) * TICK < _GRACE
            for pid, fields in living.items()
        )
        patient = waited < max(_GRACE, span / 20) or wants_a_turn
        if not patient or waited > _LONGEST_GRACE:
            return [Leftover(read(f"/proc/{pid}/comm"), _is_detached(pid, living[pid])) for pid in living]
        signals.wait(0.01)
    return []


def _inner_pid(pid: int) -> str:
    return field(read(f"/proc/{pid}/status"), "NSpid").rpartition("\t")[2]


def _orphans(starter: int, adopters: Collection[int], earlier: Collection[int]) -> dict[int, list[str]]:
    found: dict[int, list[str]] = {}
    for pid in descendants(starter):  # parents come before their children
        fields = [] if pid in earlier else process_fields(pid)
        if fields and fields[0] != "Z" and (int(fields[1]) in adopters or int(fields[1]) in found):
            found[pid] = fields
    return found


def _ticks(fields: list[str]) -> int:
    return int(fields[11]) + int(fields[12])


def _is_detached(pid: int, fields: list[str]) -> bool:
    outputs = []
    for descriptor in (1, 2):
        with suppress(OSError):
            outputs.append(os.readlink(f"/proc/{pid}/fd/{descriptor}"))
    return int(fields[3]) != os.getsid(0) and not any(output.startswith("pipe:") for output in outputs)
