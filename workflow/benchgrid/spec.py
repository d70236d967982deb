"""What the plan hands to a node: a batch's frozen description."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchgrid.metrics.rules import Metric, Reader


class Cell(NamedTuple):
    """One point of the matrix."""

    machine: str
    kernel: str
    precision: str
    params: tuple[tuple[str, str], ...]  # sorted by name, values as typed

    def __str__(self) -> str:
        params = (f"{name}={value}" for name, value in self.params)
        return " ".join(filter(None, (self.machine, self.kernel, self.precision, *params)))

    @classmethod
    def load(cls, data: Sequence[Any]) -> "Cell":
        return cls(data[0], data[1], data[2], tuple(map(tuple, data[3])))


class File(NamedTuple):
    """A file that a cell depends on. A small one is frozen; a linked one is checked on the node."""

    path: str  # as the work folder shows it, or absolute for one that stays where it is
    digest: str
    executable: bool
    source: str  # where it lies on the submit host
    linked: bool


class Container(NamedTuple):
    kind: str  # definition, image or address
    name: str  # as typed
    files: tuple[File, ...]  # a definition or image, then the files that a definition copies
    key: str  # its content


class Needs(NamedTuple):
    """What a cell needs of an allocation. Zero means not stated."""

    threads: int = 0
    ranks: int = 1
    nodes: int = 1
    gpus: int = 0
    memory: int = 0
    host: str = ""


class Repeats(NamedTuple):
    """From `least` repeats on, stop once the interval is within `width` of the median, or at `most`."""

    least: int
    most: int
    width: float = 0.0

    def met(self, count: int, width: float | None) -> bool:
        return count >= self.most or (count >= self.least and width is not None and width <= self.width)


@dataclass(slots=True)
class Task:
    """A cell with all that is needed to measure it."""

    cell: Cell
    fingerprint: str
    parts: Mapping[str, str]  # the fingerprint by aspect, to say what changed
    run: str
    setup: str = ""
    build: str = ""
    launcher: str = ""
    builtin: bool = False
    env: Mapping[str, str] = field(default_factory=dict)
    build_files: tuple[File, ...] = ()
    run_files: tuple[File, ...] = ()
    templates: Mapping[str, str] = field(default_factory=dict)
    outputs: tuple[str, ...] = ()
    container: Container | None = None
    container_args: tuple[str, ...] = ()
    needs: Needs = field(default_factory=Needs)
    numa: int | None = None
    repeats: Repeats = field(default=Repeats(1, 1))
    timeout: float = 600.0
    counters: tuple[str, ...] = ()  # a pass each: a group's name, or events joined by commas

    @classmethod
    def load(cls, data: dict[str, Any]) -> "Task":
        task = cls(**data)
        task.cell = Cell.load(data["cell"])
        task.build_files, task.run_files = load_files(task.build_files), load_files(task.run_files)
        task.needs, task.repeats = Needs(*task.needs), Repeats(*task.repeats)
        if task.container:
            kind, name, files, key = task.container
            task.container = Container(kind, name, load_files(files), key)
        return task

    @property
    def files(self) -> tuple[File, ...]:
        return self.build_files + self.run_files + (self.container.files if self.container else ())


class Request(NamedTuple):
    """What a batch asks of its scheduler."""

    cpus: Sequence[
        int
    ]  # for each rank: every count that a cell wants, so that the largest that fits is asked
    ranks: int = 1
    nodes: int = 1
    gpus: int = 0
    memory: int = 0
    host: str = ""
    walltime: float = 0.0
    exclusive: bool = True
    queue: str = ""
    account: str = ""
    group: str = ""
    qos: str = ""
    constraint: str = ""
    extra: Sequence[str] = ()
    least_cpus: int = 1
    all_memory: bool = False  # for an exclusive Slurm job, which otherwise gets the CPUs but not the memory


@dataclass(slots=True)
class Spec:
    """A batch: a machine's due cells that need the same resources."""

    name: str
    machine: str
    scheduler: str
    request: Request
    tasks: list[Task]
    resume: dict[str, str]  # by fingerprint, the stored run whose repeats count
    readers: dict[str, Reader]  # by kernel, for cells that stop by the width of their interval
    store: str
    images: str
    planned: float
    conditions: str = ""
    hardware_key: str = ""
    commit: str = ""
    arch: str = ""
    python: str = ""
    setup: str = ""
    setup_files: tuple[File, ...] = ()

    def dumps(self) -> str:
        return json.dumps(self, default=lambda data: {name: getattr(data, name) for name in data.__slots__})

    @classmethod
    def loads(cls, text: str | bytes) -> "Spec":
        spec = cls(**(data := json.loads(text)))
        spec.request = Request(*spec.request)
        spec.tasks = [Task.load(task) for task in data["tasks"]]
        spec.setup_files = load_files(spec.setup_files)
        for kernel, (metrics, parsers, _) in spec.readers.items():
            spec.readers[kernel] = Reader(tuple(Metric(*metric) for metric in metrics), tuple(parsers))
        return spec


def load_files(data: Sequence[Sequence[Any]]) -> tuple[File, ...]:
    return tuple(File(*file) for file in data)
