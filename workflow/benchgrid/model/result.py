"""The results of a project: all that summary, changes, plots and report are made from."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Literal

from benchgrid.model.cell import Cell
from benchgrid.model.metric import Labels
from benchgrid.model.needs import Needs

Status = Literal["ok", "invalid", "skipped", "failed", "timeout", "pending"]
CONFIRM = "confirm"  # the purpose of a run that checks the one before it


@dataclass(frozen=True, slots=True)
class Reading:
    """One metric of one run. A counter that was not counted has no samples, and a note that says why."""

    metric: str
    unit: str
    labels: Labels
    samples: tuple[float, ...]  # one per repeat, in the order measured, in base units
    better: str = ""  # higher, lower, or empty for a metric that is not a speed (a checksum, a count)
    counter: bool = False  # from a counter pass
    note: str = ""

    @property
    def value(self) -> float:
        """The median of the repeats."""
        return statistics.median(self.samples)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        """The stages hand on many thousands, and a dataclass's own way to be pickled is slow."""
        return Reading, _fields_of_reading(self)


@dataclass(frozen=True, slots=True)
class Result:
    """What a run gives one cell. A log that names precisions or experiments can serve several cells."""

    status: Status
    detail: str = ""
    readings: tuple[Reading, ...] = ()  # only if the status is `ok`
    # What could explain a change: source, command, image, compiler, driver, host, governor, ...
    context: Mapping[str, str] = field(default_factory=dict)
    precision: str = ""
    params: tuple[tuple[str, str], ...] = ()  # those that only an imported log's own text gives
    run: str = ""  # its raw output, relative to the store
    measured_at: str = ""  # UTC, as 2026-01-31T23:59:59Z
    host: str = ""
    fingerprint: str = ""
    commit: str = ""
    accepted: bool = False  # the user made this run the start of a new baseline
    ran_on: str = ""  # the nodes, ranks, cores and GPUs that were observed, in one line
    software: str = ""  # the compiler, modules and MPI, in one line
    # All the software that the run was seen to use.
    used: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # What casts doubt on a run that is still `ok`, such as a busy node: a sentence for each kind.
    marks: Mapping[str, str] = field(default_factory=dict)
    purpose: str = ""  # why it was measured, unless it was simply due

    @property
    def disturbance(self) -> str:
        """Why it is neither a verdict nor a baseline. Other marks, such as a power cap, may be lasting."""
        return self.marks.get("shared_cores") or self.marks.get("shared_gpu", "")

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Result, _fields_of_result(self)


_fields_of_reading, _fields_of_result = attrgetter(*Reading.__slots__), attrgetter(*Result.__slots__)


@dataclass(frozen=True, slots=True)
class Limit:
    """Absolute bounds for a metric, in base units."""

    metric: str
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True, slots=True)
class CellResult:
    """A cell of the matrix, or one made by importing a log."""

    machine: str
    kernel: str
    precision: str
    params: Mapping[str, str]  # as typed; with `hosts`, the node is the parameter `host`
    status: Status
    detail: str = ""
    current: Result | None = None  # the run that the summary shows; None while pending
    # The `ok` runs of every fingerprint, oldest first. It ends with `current` if that is `ok`.
    history: tuple[Result, ...] = ()
    limits: tuple[Limit, ...] = ()
    imported: bool = False
    driven: bool = True  # this invocation is in charge of the cell, so it decides the exit status
    derived: tuple[str, ...] = ()  # the names in `params` whose values `derive` made
    written: Mapping[str, str] = field(default_factory=dict)  # parameters typed as `{node_cores}` or the like
    left_out: int = 0  # older runs that the store has, and `history` lacks since it is thinned
    foreign: int = 0  # runs that `history` lacks since their commits are not ancestors of the present one
    failing_since: str = ""  # when the runs began that were not `ok`; `history` ends with the last that was
    runs: tuple[Result, ...] = ()  # only in the ledger: every run, whatever its status and its commit
    planned: Cell | None = None  # the task's cell: without the values that are only shown, or that a log gave
    needs: Needs = field(default=Needs())  # its nodes, ranks and GPUs, however the config gives them
    sizes: Mapping[str, str] = field(default_factory=dict)  # the variables that size its problem

    @property
    def point(self) -> Cell:
        """The cell as the plan and the store know it."""
        return self.planned or Cell(
            self.machine, self.kernel, self.precision, tuple(sorted(self.params.items()))
        )

    @property
    def name(self) -> str:
        """The cell as messages show it: `oasis spmv fp32 threads=2`."""
        params = (f"{name}={value}" for name, value in self.params.items())
        return " ".join(filter(None, (self.machine, self.kernel, self.precision, *params)))

    @property
    def given(self) -> Labels:
        """The parameters that tell the cell from others. The derived ones only follow from these."""
        return tuple((name, value) for name, value in self.params.items() if name not in self.derived)


@dataclass(frozen=True, slots=True)
class Agreement:
    """A metric whose value must be the same along one axis: `machine`, `precision` or a parameter."""

    metric: str
    axis: str
    rtol: float | None = None  # None: what the lower of the two precisions allows
    atol: float = 0.0


@dataclass(frozen=True, slots=True)
class KernelInfo:
    """What the config says of a kernel's results."""

    builtin: str = ""  # its `use:`
    main_metric: str = "wall_time"
    agreements: tuple[Agreement, ...] = ()
    scaling: str = "strong"  # or `weak`, if the work grows with the count
    linked: tuple[str, ...] = ()  # the parameters that `cases` sets together
    on_gpus: bool = False  # its `resources` ask for some
    count_names: Mapping[str, str] = field(default_factory=dict)  # the user's names for counts: {np: ranks}


@dataclass(frozen=True, slots=True)
class MachineInfo:
    """A machine's data-sheet ceilings, and the newest description of each of its nodes."""

    peak_flops: Mapping[str, float] = field(default_factory=dict)  # by precision
    peak_bandwidth: float | None = None
    nodes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by host name
    peak_matrix_flops: Mapping[str, float] = field(default_factory=dict)
    peak_describes: str = ""  # `cpu` or `gpu`, if the config says
    has_gpus: bool = False  # by the config


@dataclass(frozen=True, slots=True)
class Results:
    """Every cell of the machines that have been driven or imported, sorted."""

    cells: tuple[CellResult, ...]
    kernels: Mapping[str, KernelInfo]
    machines: Mapping[str, MachineInfo]
    threshold: float = 0.02
    store: Path = Path("store")
    problems: tuple[str, ...] = ()  # damaged records, refused or lost jobs
    reference: str = ""  # the machine that scores are relative to
    notices: tuple[str, ...] = ()  # what is not judged or was left out, with its mend; they fail nothing
