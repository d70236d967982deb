"""NVIDIA's driver library, which is all that the GPU check needs in order to describe a card."""

import ctypes
from contextlib import suppress

# Values of CUdevice_attribute.
_CLOCK_KHZ, _MULTIPROCESSORS, _MEMORY_KHZ, _BUS_BITS, _MAJOR, _MINOR, _FP32_PER_FP64 = (
    13,
    16,
    36,
    37,
    75,
    76,
    87,
)
_COMPUTE_MODE = 20
_WITH_64_LANES = (60, 70, 72, 75, 80)  # compute capabilities; the others since Maxwell have 128


def checked(library, name, *arguments):
    if status := getattr(library, name)(*arguments):
        raise OSError(f"{name} failed with status {status}")


def load():
    cuda = ctypes.CDLL("libcuda.so.1")
    checked(cuda, "cuInit", 0)
    return cuda


def data_sheets():
    """By each card's name: its FLOP/s by precision, and its `bandwidth`. Empty without the driver.

    They are worked out as NVIDIA's sheets are, from the card's units, its bus and its highest clocks.
    """
    count = ctypes.c_int()
    try:
        cuda = load()
        checked(cuda, "cuDeviceGetCount", ctypes.byref(count))
        return dict(_data_sheet(cuda, index) for index in range(count.value))
    except OSError:
        return {}


def admits_one_process(index):
    """Whether the card's compute mode keeps a second process out, as on some clusters."""
    device, mode = ctypes.c_int(), ctypes.c_int()
    with suppress(OSError):
        cuda = load()
        checked(cuda, "cuDeviceGet", ctypes.byref(device), index)
        checked(cuda, "cuDeviceGetAttribute", ctypes.byref(mode), _COMPUTE_MODE, device)
    return bool(mode.value)


def _data_sheet(cuda, index):
    device, name = ctypes.c_int(), ctypes.create_string_buffer(256)
    checked(cuda, "cuDeviceGet", ctypes.byref(device), index)
    checked(cuda, "cuDeviceGetName", name, len(name), device)

    def attribute(which):
        value = ctypes.c_int()
        checked(cuda, "cuDeviceGetAttribute", ctypes.byref(value), which, device)
        return value.value

    lanes = 64 if 10 * attribute(_MAJOR) + attribute(_MINOR) in _WITH_64_LANES else 128
    fp32 = 2 * lanes * attribute(_MULTIPROCESSORS) * attribute(_CLOCK_KHZ) * 1e3
    bandwidth = 2 * attribute(_MEMORY_KHZ) * 1e3 * attribute(_BUS_BITS) / 8
    return name.value.decode(), {
        "fp32": fp32,
        "fp64": fp32 / attribute(_FP32_PER_FP64),
        "bandwidth": bandwidth,
    }
