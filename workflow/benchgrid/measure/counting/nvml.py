"""NVIDIA's GPUs, as the management library of their driver shows them."""

import ctypes
from dataclasses import dataclass
from functools import cache
from typing import Any

LIBRARY = "libnvidia-ml.so.1"
_MOST_ENTRIES = 1024


class _Process(ctypes.Structure):
    """nvmlProcessInfo_v2_t"""

    _fields_ = (("pid", ctypes.c_uint), ("memory", ctypes.c_ulonglong), ("instances", ctypes.c_uint * 2))


class _Sample(ctypes.Structure):
    """nvmlProcessUtilizationSample_t"""

    _fields_ = (("pid", ctypes.c_uint), ("time", ctypes.c_ulonglong), ("percentages", ctypes.c_uint * 4))


@dataclass(frozen=True)
class Gpu:
    index: int
    nvml: Any
    handle: ctypes.c_void_p

    def _number(self, *functions: str) -> int | None:
        """From the first of these functions that the driver has. None if the card cannot tell."""
        function = next((getattr(self.nvml, name) for name in functions if hasattr(self.nvml, name)), None)
        number = ctypes.c_ulonglong()
        return None if function is None or function(self.handle, ctypes.byref(number)) else number.value

    def joules(self) -> float:
        """Since the driver was loaded. NaN before Volta."""
        millijoules = self._number("nvmlDeviceGetTotalEnergyConsumption")
        return float("nan") if millijoules is None else millijoules / 1e3

    def clock_reasons(self) -> int:
        """A bit for each reason that its clocks are now below their highest."""
        names = "nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetCurrentClocksThrottleReasons"
        return self._number(*names) or 0

    def processes(self) -> set[int]:
        """Those that have a compute context on it. Empty if the driver does not tell."""
        entries, count = (_Process * _MOST_ENTRIES)(), ctypes.c_uint(_MOST_ENTRIES)
        function = getattr(self.nvml, "nvmlDeviceGetComputeRunningProcesses_v2", None)
        if function is None or function(self.handle, ctypes.byref(count), entries):
            return set()
        return {entry.pid for entry in entries[: count.value]}

    def at_work_since(self, moment: float) -> set[int]:
        """The processes that have run a kernel on it, as far as the driver's samples show."""
        samples, count = (_Sample * _MOST_ENTRIES)(), ctypes.c_uint(_MOST_ENTRIES)
        since = ctypes.c_ulonglong(round(moment * 1e6))
        if self.nvml.nvmlDeviceGetProcessUtilization(self.handle, samples, ctypes.byref(count), since):
            return set()
        return {sample.pid for sample in samples[: count.value] if sample.percentages[0]}

    def serves_others(self, pid: int) -> bool:
        """Whether a process is the server of NVIDIA's MPS, which runs the kernels of its clients."""
        name = ctypes.create_string_buffer(256)
        self.nvml.nvmlSystemGetProcessName(pid, name, len(name))
        return name.value.endswith(b"nvidia-cuda-mps-server")

    def uuid(self) -> str:
        text = ctypes.create_string_buffer(96)
        self.nvml.nvmlDeviceGetUUID(self.handle, text, len(text))
        return text.value.decode()


@cache
def gpus(library: str = LIBRARY) -> tuple[Gpu, ...]:
    """Those that this process may open. None without the driver."""
    try:
        nvml = ctypes.CDLL(library)
    except OSError:
        return ()
    count = ctypes.c_uint()
    if nvml.nvmlInit_v2() or nvml.nvmlDeviceGetCount_v2(ctypes.byref(count)):
        return ()
    found = [Gpu(index, nvml, ctypes.c_void_p()) for index in range(count.value)]
    return tuple(
        gpu for gpu in found if not nvml.nvmlDeviceGetHandleByIndex_v2(gpu.index, ctypes.byref(gpu.handle))
    )
