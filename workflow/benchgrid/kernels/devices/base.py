"""What a kernel needs of an OpenCL or CUDA device.

Device code is written once, in the C that both share. Each back end defines these words before it:
KERNEL, GLOBAL, SHARED, SYNC(), GROUP_ID, LOCAL_ID, GROUP_SIZE, INCREMENT(pointer) and the type i64.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.model import PhaseTimer, Timer
from ..core.numbers import Array, Precision
from ..core.topology import Caches

Buffer = Any
Command = Callable[[], Any]
"""Queues work on a device without waiting for it."""
GROUP = 256
PACK_BYTES = 16
"""The most that a work item of a GPU loads with one instruction."""


def device_code(module_file: str, stem: str = "") -> str:
    """The device code beside a kernel's module, by default of the same name."""
    module = Path(module_file)
    return module.with_name(f"{stem or module.stem}.cl").read_text(encoding="utf-8")


def full_source(
    dialect: str, source: str, precision: Precision, lanes: int, defines: Mapping[str, object]
) -> str:
    """`real` is the precision's type, and `wide` is a vector of `lanes` of them.

    A `pack` holds PACK of them, and is loaded at once.
    """
    wide = f"{precision.ctype}{lanes if lanes > 1 else ''}"
    lines = [
        f"typedef {precision.ctype} real;",
        f"typedef {wide} wide;",
        f"#define PACK {PACK_BYTES // precision.bytes}",
        f"typedef struct __attribute__((aligned({PACK_BYTES}))) {{ real at[PACK]; }} pack;",
        f"#define GROUP {GROUP}",
        "#define GLOBAL_ID (GROUP_ID * GROUP_SIZE + LOCAL_ID)",
        *(f"#define {name} {value}" for name, value in defines.items()),
    ]
    return "\n".join([dialect, *lines, source])


class Device(ABC):
    """One device, opened for one precision."""

    facts: dict[str, str]
    index: int
    units: int
    """Compute units, or multiprocessors."""
    lanes: int
    """The vector width that fills a unit from one work item: 1 on a GPU."""
    caches: Caches
    pci_address: str
    """As Linux names it, with `*` for an unknown part. Empty if the driver does not tell."""

    @abstractmethod
    def peers(self) -> list["Device"]:
        """All devices that can work together with this one, itself included, opened for that."""

    @abstractmethod
    def require(self, *buffers: int, host: int) -> None:
        """Skip unless buffers of these byte sizes fit on the device, and `host` more bytes on the host."""

    @abstractmethod
    def empty(self, count: int, dtype: np.dtype) -> Buffer: ...

    @abstractmethod
    def pinned(self, count: int, dtype: np.dtype) -> Array:
        """Page-locked host memory."""

    @abstractmethod
    def writer(self, buffer: Buffer, values: Array) -> Command: ...

    @abstractmethod
    def reader(self, values: Array, buffer: Buffer) -> Command: ...

    @abstractmethod
    def build(self, source: str, **defines: object) -> Any: ...

    @abstractmethod
    def launcher(self, program: Any, name: str, groups: int, *arguments: Any, group: int = GROUP) -> Command:
        """Python integers are passed as i64."""

    @abstractmethod
    def phase_timer(self, phases: Mapping[str, Sequence[Command]]) -> PhaseTimer:
        """An iteration is the commands of all the phases. The device times them, without their launch."""

    @abstractmethod
    def peer_timer(self, buffer: Buffer, other: "Device", destination: Buffer) -> tuple[Timer, str]:
        """A copy from this device to another, and the route that it takes."""

    @abstractmethod
    def finish(self) -> None: ...

    def timer(self, *commands: Command) -> Timer:
        timer = self.phase_timer({"all": commands})
        return lambda iterations: timer(iterations)["all"]

    def write(self, buffer: Buffer, values: Array) -> None:
        self.writer(buffer, values)()
        self.finish()

    def upload(self, values: Array) -> Buffer:
        buffer = self.empty(values.size, values.dtype)
        self.write(buffer, np.ascontiguousarray(values))
        return buffer

    def download(self, buffer: Buffer, count: int, dtype: np.dtype) -> Array:
        values = np.empty(count, dtype)
        self.reader(values, buffer)()
        self.finish()
        return values

    def spoil(self, buffer: Buffer, count: int, dtype: np.dtype) -> None:
        self.write(buffer, np.full(count, np.nan, dtype))


def joint_timer(work: Sequence[tuple[Device, Command]]) -> Timer:
    """Several devices at once. Their clocks cannot be compared, so the host's times the whole."""
    if len(work) == 1:
        return work[0][0].timer(work[0][1])

    def timer(iterations: int) -> float:
        start = time.perf_counter()
        for _ in range(iterations):
            for _, command in work:
                command()
        for device, _ in work:
            device.finish()
        return time.perf_counter() - start

    return timer
