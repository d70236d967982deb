"""What a cell ran on, which decides the ceilings that hold for it."""

import math
from dataclasses import dataclass

from benchgrid.model.readings import kernel_of, position, readings
from benchgrid.model.result import CellResult, Results

CPU, GPU = "cpu", "gpu"
_PROCESSORS = {"cpu": CPU, "cuda": GPU, "hip": GPU, "gpu": GPU, "opencl": GPU}
# The back ends whose probes measure a processor for code that has none of its own, as PyTorch's.
_NATIVE = {CPU: ("cpu",), GPU: ("cuda", "opencl")}


@dataclass(frozen=True, slots=True)
class Hardware:
    machine: str
    host: str
    processor: str  # `cpu`, `gpu`, or empty if nothing tells
    device: str
    count: int  # of GPUs, or of nodes


@dataclass(frozen=True, slots=True)
class Seat:
    """A cell's hardware, how the cell reaches it, and how much of it the cell uses."""

    hardware: Hardware
    backend: str
    threads: float  # infinite for a GPU, and for a cell that may use the whole node

    @property
    def backends(self) -> tuple[str, ...]:
        """Those whose measurements are ceilings for this cell."""
        if self.backend in ("cpu", "cuda", "opencl"):
            return (self.backend,)
        return (*_NATIVE.get(self.hardware.processor, ()), self.backend)


def said(cell: CellResult, name: str) -> str:
    """What the cell's run said of itself."""
    return cell.current.context.get(name, "") if cell.current else ""


def seat_of(results: Results, cell: CellResult) -> Seat:
    kernel, backend = kernel_of(results, cell), position(cell, "backend")
    # A built-in kernel uses one device, however many its job was given.
    gpus = 0 if kernel.builtin else _count(cell, "gpus", cell.needs.gpus if kernel.on_gpus else 0)
    if gpus and "backend" not in cell.params:
        backend = GPU
    if backend == "torch":
        processor = GPU if gpus or "device" in cell.params else CPU
    else:
        processor = said(cell, "device_type").lower() or _PROCESSORS.get(backend, GPU if gpus else "")
    devices = _count(cell, "devices", max(gpus, 1) if processor == GPU else 1)
    count = _count(cell, "nodes", cell.needs.nodes) * devices
    hardware = Hardware(
        cell.machine, position(cell, "host"), processor, position(cell, "device") or "0", count
    )
    return Seat(hardware, backend, math.inf if processor == GPU else _threads(cell))


def _count(cell: CellResult, name: str, default: int) -> int:
    text = cell.params.get(name, "")
    return int(text) if text.isdecimal() else default


def _threads(cell: CellResult) -> float:
    """Those that ran, if the run tells: a BLAS may use fewer than it is offered."""
    if used := readings(cell, "threads_used"):
        return used[0].value
    text = said(cell, "threads") or cell.params.get("threads", "")
    return int(text) * _count(cell, "ranks", cell.needs.ranks) if text.isdecimal() else math.inf
