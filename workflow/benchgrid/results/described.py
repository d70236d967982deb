"""What the results hold about kernels and machines, beside their cells."""

from collections.abc import Mapping, Sequence

from benchgrid.base.clock import utc
from benchgrid.base.units import base_unit, better_for
from benchgrid.config.models import Config, Kernel, Machine
from benchgrid.kernels.catalog import KERNELS
from benchgrid.model.result import Agreement, CellResult, KernelInfo, MachineInfo, Result
from benchgrid.plan.project import Project
from benchgrid.plan.roles import count_names
from benchgrid.store.index import Index
from benchgrid.store.runs import read_run

_PREFERRED = ("flops", "bandwidth", "throughput", "latency", "time")


def _main_metric(kernel: Kernel | None, found: list[str]) -> str:
    if kernel and kernel.main:
        return kernel.main
    if kernel and kernel.use:
        return KERNELS[kernel.use].main_metric
    own = {
        name: metric
        for name, metric in (kernel.metrics if kernel else {}).items()
        if metric.expect is None and not metric.agree_across
    }
    speeds = [
        name
        for name, metric in own.items()
        if metric.better in ("higher", "lower")
        or (not metric.better and better_for(base_unit(metric.unit)[1]))
    ]
    return next(iter([*speeds, *(name for name in _PREFERRED if name in found), *own, *found, "wall_time"]))


def kernel_info(config: Config, cells: Sequence[CellResult]) -> dict[str, KernelInfo]:
    found: dict[str, dict[str, None]] = {name: {} for name in config.kernels}
    for cell in cells:
        readings = cell.current.readings if cell.current else ()
        found.setdefault(cell.kernel, {}).update(
            (reading.metric, None) for reading in readings if reading.better
        )
    return {name: _info(config.kernels.get(name), list(speeds)) for name, speeds in found.items()}


def _info(kernel: Kernel | None, speeds: list[str]) -> KernelInfo:
    """An imported kernel may not be in the config."""
    if kernel is None:
        return KernelInfo(main_metric=_main_metric(None, speeds))
    agreements = (
        Agreement(metric, axis, settings.rtol, settings.atol * float(base_unit(settings.unit)[0]))
        for metric, settings in kernel.metrics.items()
        for axis in settings.agree_across
    )
    return KernelInfo(
        builtin=kernel.use,
        main_metric=_main_metric(kernel, speeds),
        agreements=tuple(agreements),
        scaling=kernel.scaling,
        linked=tuple(kernel.case_names),
        on_gpus=kernel.resources.gpus not in ("", "0"),
        count_names=count_names(kernel),
    )


def reference_of(config: Config, cells: Sequence[CellResult]) -> str:
    """The machine that scores are relative to: `reference`, or else the first that has a value."""
    measured = dict.fromkeys(cell.machine for cell in cells if cell.status == "ok")
    return config.reference or next((name for name in (*config.machines, *measured) if name in measured), "")


def machine_info(
    project: Project, cells: Sequence[CellResult], index: Index, parsed: Mapping[str, list[Result]]
) -> dict[str, MachineInfo]:
    nodes: dict[str, dict[str, dict[str, str]]] = {cell.machine: {} for cell in cells}
    latest, libraries = {}, {}
    for run in index.runs:
        site = project.sites.get(machine := run.cell.machine)
        described = parsed[run.name][0].context if parsed.get(run.name) else {}
        if run.kind == "import" and machine in nodes:
            nodes[machine].setdefault("", {}).update(described, measured_at=utc(run.started))
        elif run.kind == "run" and machine in nodes and site and run.hardware_key == site.hardware_key:
            latest[key := (machine, run.host.rpartition("+")[2])] = run
            if "libraries" in described:
                libraries[key] = described["libraries"]
    for (machine, host), run in latest.items():
        extra = {"libraries": libraries.get((machine, host), ""), "measured_at": utc(run.started)}
        nodes[machine][host] = read_run(project.store, run.name).node | extra
    machines = project.config.machines
    return {
        name: _with_data_sheet(machines[name], found) if name in machines else MachineInfo(nodes=found)
        for name, found in nodes.items()
    }


def _with_data_sheet(machine: Machine, nodes: Mapping[str, Mapping[str, str]]) -> MachineInfo:
    peak, has_gpus = machine.peak, bool(machine.gpus or machine.node.gpus)
    return MachineInfo(peak.flops, peak.bandwidth, nodes, peak.matrix_flops, peak.describes or "", has_gpus)
