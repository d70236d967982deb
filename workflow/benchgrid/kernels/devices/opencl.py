"""OpenCL, through PyOpenCL."""

import os
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..core import cache
from ..core.host import require_memory, require_room
from ..core.model import PhaseTimer, Request, Skipped, Timer
from ..core.numbers import PRECISION, Array, Precision
from ..core.topology import Caches
from .base import GROUP, Buffer, Command, Device, full_source

# PyOpenCL's own caches fail in a read-only home, and drivers keep their own.
os.environ["PYOPENCL_NO_CACHE"] = "1"
import pyopencl as cl

# NVIDIA's compiler has a remark on every kernel, which would stand in each run's output.
warnings.filterwarnings("ignore", category=cl.CompilerWarning)

DIALECT = """
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#define KERNEL __kernel
#define GLOBAL __global
#define SHARED __local
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP_ID ((i64)get_group_id(0))
#define LOCAL_ID ((int)get_local_id(0))
#define GROUP_SIZE ((int)get_local_size(0))
#define INCREMENT(pointer) atomic_inc(pointer)
typedef long i64;
"""


class OpenCL(Device):
    def __init__(self, devices: Sequence[Any], index: int, precision: Precision, context: Any = None) -> None:
        self._devices, self.index, self._precision = devices, index, precision
        self._device = device = devices[index]
        if precision.name == "fp64" and not device.double_fp_config:
            raise Skipped(f"{device.name} has no fp64")
        # Only a kernel that uses several devices shares a context: one with all would claim memory on each.
        self._context = context or cl.Context([device])
        profiling = cl.command_queue_properties.PROFILING_ENABLE
        self._queue = cl.CommandQueue(self._context, device, properties=profiling)
        self._on_host = bool(device.type & cl.device_type.CPU)
        self.units, self.pci_address = device.max_compute_units, _pci_address(device)
        if self._on_host:
            self.caches = Caches.of_cpus(os.sched_getaffinity(0))
        else:
            self.caches = Caches.at_most(device.global_mem_cache_size, device.global_mem_size)
        self.lanes = max(2, getattr(device, f"native_vector_width_{precision.ctype}")) if self._on_host else 1
        self.facts = {
            "device": device.name.strip(),
            "device_type": "CPU" if self._on_host else "GPU",
            "driver": f"{device.platform.name} {device.driver_version}",
            "libraries": f"pyopencl {cl.VERSION_TEXT}",
        }

    def peers(self) -> list[Device]:
        platform, kind = self._device.platform, self._device.type
        alike = [
            i for i, other in enumerate(self._devices) if (other.platform, other.type) == (platform, kind)
        ]
        context = cl.Context([self._devices[index] for index in alike])
        return [OpenCL(self._devices, index, self._precision, context) for index in alike]

    def require(self, *buffers: int, host: int) -> None:
        require_room(max(buffers), self._device.max_mem_alloc_size, "device memory in one buffer")
        require_room(sum(buffers), self._device.global_mem_size, "device memory")
        require_memory(host + self._on_host * sum(buffers))

    def empty(self, count: int, dtype: np.dtype) -> Buffer:
        return cl.Buffer(self._context, cl.mem_flags.READ_WRITE, count * dtype.itemsize)

    def pinned(self, count: int, dtype: np.dtype) -> Array:
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
        buffer = cl.Buffer(self._context, flags, count * dtype.itemsize)
        access: Any = cl.map_flags.READ | cl.map_flags.WRITE
        return cl.enqueue_map_buffer(self._queue, buffer, access, 0, (count,), dtype)[0]

    def writer(self, buffer: Buffer, values: Array) -> Command:
        return lambda: cl.enqueue_copy(self._queue, buffer, values, is_blocking=False)

    def reader(self, values: Array, buffer: Buffer) -> Command:
        return lambda: cl.enqueue_copy(self._queue, values, buffer, is_blocking=False)

    def build(self, source: str, **defines: object) -> Any:
        text = full_source(DIALECT, source, self._precision, self.lanes, defines)
        return cl.Program(self._context, text).build(devices=[self._device])

    def launcher(self, program: Any, name: str, groups: int, *arguments: Any, group: int = GROUP) -> Command:
        kernel = cl.Kernel(program, name)
        limit = kernel.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, self._device)
        if limit < group:
            raise Skipped(f"{self._device.name} runs {name} in groups of {limit} work items, not {group}")
        kernel.set_args(*(np.int64(item) if isinstance(item, int) else item for item in arguments))

        # A kernel does not keep its buffers alive, so the command holds them.
        def launch(_: Any = arguments) -> Any:
            event = cl.enqueue_nd_range_kernel(self._queue, kernel, (groups * group,), (group,))
            self._queue.flush()
            return event

        return launch

    def phase_timer(self, phases: Mapping[str, Sequence[Command]]) -> PhaseTimer:
        def timer(iterations: int) -> dict[str, float]:
            events: dict[str, list[Any]] = {name: [] for name in phases}
            for _ in range(iterations):
                for name, commands in phases.items():
                    events[name] += [command() for command in commands]
            self.finish()
            # Between two commands the device may be waiting for the host, so only their own spans count.
            return {
                name: sum(event.profile.end - event.profile.start for event in own) * 1e-9
                for name, own in events.items()
            }

        return timer

    def peer_timer(self, buffer: Buffer, other: Device, destination: Buffer) -> tuple[Timer, str]:
        assert isinstance(other, OpenCL)
        source = cl.Buffer(self._context, cl.mem_flags.READ_WRITE, buffer.size)

        def timer(iterations: int) -> float:
            seconds = 0.0
            for _ in range(iterations):
                # The driver moves a buffer only when it has changed, and does so outside any event's times.
                cl.enqueue_copy(self._queue, source, buffer).wait()
                start = time.perf_counter()
                cl.enqueue_copy(other._queue, destination, source).wait()
                seconds += time.perf_counter() - start
            return seconds

        return timer, "the driver's choice"

    def finish(self) -> None:
        self._queue.finish()


def _pci_address(device: Any) -> str:
    """Each vendor has its own extension for it."""
    extensions = device.extensions.split()
    if "cl_nv_device_attribute_query" in extensions:
        return f"*:{device.pci_bus_id_nv:02x}:{device.pci_slot_id_nv:02x}.0"
    if "cl_amd_device_attribute_query" in extensions and not device.type & cl.device_type.CPU:
        place = device.topology_amd
        return f"*:{place.bus & 0xFF:02x}:{place.device:02x}.{place.function}"
    return ""


def connect(request: Request) -> OpenCL:
    """Devices are numbered over all platforms, with CPUs last."""
    os.environ.setdefault("POCL_CACHE_DIR", cache.library_folder("pocl"))
    for name in ("POCL_MAX_PTHREAD_COUNT", "POCL_CPU_MAX_CU_COUNT"):
        os.environ[name] = str(len(request.cpus))
    try:
        devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    except cl.Error as error:
        raise Skipped(f"no OpenCL device: {error}") from None
    devices.sort(key=lambda device: bool(device.type & cl.device_type.CPU))
    index = request.count("device", 0)
    if index >= len(devices):
        raise Skipped(f"there is no device {index}: OpenCL finds {len(devices)}")
    return OpenCL(devices, index, PRECISION[request.precision])
