"""Energy in joules, from the CPU's RAPL counters and from NVML."""

import ctypes
import glob
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchgrid.measure.hardware import read

POWERCAP = "/sys/class/powercap"
_MOST_WATTS = 1000


class Meter(NamedTuple):
    domain: str
    joules: Callable[[], float]
    wraps_at: float = float("inf")


def rapl_meters(root: str = POWERCAP) -> Iterator[Meter]:
    """AMD's counters have Intel's name too. Most kernels let only root read them."""
    for zone in sorted(glob.glob(f"{root}/intel-rapl:*")):
        if read(f"{zone}/energy_uj"):
            package = ":".join(zone.split(":")[: root.count(":") + 2])
            domain = "/".join(dict.fromkeys((read(f"{package}/name"), read(f"{zone}/name"))))
            wraps_at = int(read(f"{zone}/max_energy_range_uj")) / 1e6
            yield Meter(domain, lambda zone=zone: int(read(f"{zone}/energy_uj")) / 1e6, wraps_at)  # type: ignore[misc]


def nvml_meters(library: str = "libnvidia-ml.so.1") -> Iterator[Meter]:
    try:
        nvml = ctypes.CDLL(library)
    except OSError:
        return
    count = ctypes.c_uint()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
        return
    for index in range(count.value):
        handle = ctypes.c_void_p()

        def joules(handle: ctypes.c_void_p = handle) -> float:
            millijoules = ctypes.c_ulonglong()
            failed = nvml.nvmlDeviceGetTotalEnergyConsumption(handle, ctypes.byref(millijoules))
            return float("nan") if failed else millijoules.value / 1e3

        if not nvml.nvmlDeviceGetHandleByIndex_v2(index, ctypes.byref(handle)) and joules() >= 0:
            yield Meter(f"gpu-{index}", joules)


class EnergyPass:
    """Reads the meters around the program or, for a built-in kernel, when it says so through `control`."""

    def __init__(self, meters: list[Meter], control: tuple[Path, Path] | None) -> None:
        self._meters, self._control = meters, control
        self._readings: list[tuple[float, list[float]]] = []

    def _read(self) -> None:
        self._readings.append((time.monotonic(), [meter.joules() for meter in self._meters]))

    def _serve(self, commands: int, answers: int) -> None:
        with open(commands, "rb", buffering=0) as lines, open(answers, "wb", buffering=0) as acknowledgements:
            while lines.readline().strip() in (b"enable", b"disable"):
                self._read()
                acknowledgements.write(b"ack\n")

    def begin(self, said: str) -> None:
        if self._control:
            descriptors = [os.open(path, os.O_RDWR) for path in self._control]
            threading.Thread(target=self._serve, args=descriptors, daemon=True).start()
        else:
            self._read()

    def end(self) -> None:
        if not self._control:
            self._read()

    def report(self) -> bytes:
        """JSON lines. This also ends the thread that serves the kernel."""
        if self._control:
            with open(os.open(self._control[0], os.O_RDWR), "wb") as commands:
                commands.write(b"stop\n")
        if len(self._readings) < 2:
            return b""
        (began, before), (ended, after) = self._readings[0], self._readings[-1]
        lines = []
        for meter, first, last in zip(self._meters, before, after, strict=True):
            joules = last - first + (meter.wraps_at if last < first else 0)
            fact: dict[str, object] = {"metric": "energy", "unit": "J", "labels": {"domain": meter.domain}}
            if (ended - began) * _MOST_WATTS > meter.wraps_at:
                fact |= {"value": None, "note": "the run is so long that its counter may have wrapped twice"}
            elif not 0 < joules < float("inf"):
                fact |= {"value": None, "note": "its counter did not advance"}
            lines.append(json.dumps({"value": joules, "role": "counter"} | fact) + "\n")
        return "".join(lines).encode()
