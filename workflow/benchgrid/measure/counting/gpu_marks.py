"""Doubts about a program's GPUs: their clocks were held down, or other work ran on them."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from benchgrid.measure.counting import nvml
from benchgrid.measure.counting.polling import Poller
from benchgrid.model.task import Task

_POLL = 0.05
# Bits of nvmlClocksEventReasons. The others say that the GPU is idle, or has the clocks that were set for it.
_REASONS = {
    0x04: "its power cap",
    0x08: "a hardware slowdown",
    0x20: "its temperature",
    0x40: "its temperature",
    0x80: "the power brake",
}


def gpus_of(task: Task, env: Mapping[str, str] | None = None) -> list[nvml.Gpu]:
    """Those that a cell can use, if it uses any. `env` is its environment, if not that of this process."""
    params = dict(task.cell.params)
    if not (
        task.needs.gpus
        or params.get("backend") in ("cuda", "opencl")
        or (task.builtin and "device" in params)
    ):
        return []
    visible = (os.environ if env is None else env).get("CUDA_VISIBLE_DEVICES")
    return [gpu for gpu in nvml.gpus() if visible is None or _is_named(gpu, visible)]


def _is_named(gpu: nvml.Gpu, visible: str) -> bool:
    """CUDA takes numbers and the beginnings of UUIDs. A MIG instance does not tell its card, so all count."""
    names = [name.strip() for name in visible.split(",")]
    return any(
        name == str(gpu.index)
        or name.startswith("MIG-")
        or (name.startswith("GPU-") and gpu.uuid().startswith(name))
        for name in names
    )


class _Watch:
    """Of one GPU. A process that is on it before or after the program is a stranger.

    That needs no process id to be looked up, which in a container would be that of another process.
    """

    def __init__(self, gpu: nvml.Gpu) -> None:
        self._gpu, self._began = gpu, time.time()
        self._before, self._seen, self._bits = gpu.processes(), set[int](), 0

    def look(self) -> None:
        self._bits |= self._gpu.clock_reasons()
        self._seen |= self._gpu.processes()

    def doubts(self) -> dict[str, str]:
        gpu = self._gpu
        strangers = {pid for pid in self._before | gpu.processes() if not gpu.serves_others(pid)}
        if strangers and self._seen <= strangers:  # the program could see this GPU, but took another
            return {}
        found = {}
        if reasons := dict.fromkeys(words for bit, words in _REASONS.items() if self._bits & bit):
            found["throttled"] = f"GPU {gpu.index} was throttled by {' and '.join(reasons)}"
        if strangers and strangers & gpu.at_work_since(self._began):
            found["shared_gpu"] = f"other work ran on GPU {gpu.index}"
        return found


@contextmanager
def watching(gpus: Sequence[nvml.Gpu]) -> Iterator[dict[str, str]]:
    """Gives the run's marks, which afterwards hold a sentence for each kind of doubt."""
    marks: dict[str, str] = {}
    if not gpus:
        yield marks
        return
    watches = [_Watch(gpu) for gpu in gpus]

    def look() -> None:
        for watch in watches:
            watch.look()

    poller = Poller(look, _POLL)
    poller.start()
    try:
        yield marks
    finally:
        poller.stop()
    for watch in watches:
        for kind, sentence in watch.doubts().items():
            marks[kind] = f"{marks[kind]}, {sentence}" if kind in marks else sentence
