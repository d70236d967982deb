"""Which machines and kernels an invocation measures."""

import platform
from collections.abc import Iterable, Sequence
from fnmatch import fnmatch

from benchgrid.base.errors import BenchgridError
from benchgrid.config.models import Config, Machine
from benchgrid.config.values import suggest


def command_for(scheduler: str) -> str:
    return "snakemake" if scheduler == "local" else f"snakemake --profile profiles/{scheduler}"


def how_to_drive(machine: Machine, scheduler: str) -> str:
    """Empty if an invocation with this scheduler, on this host, does."""
    here = not machine.submit_host or any(fnmatch(platform.node(), name) for name in machine.submit_host)
    if here and machine.scheduler == scheduler:
        return ""
    return f"run {command_for(machine.scheduler)}" + (
        "" if here else f" on {' or '.join(machine.submit_host)}"
    )


def chosen(kind: str, names: Sequence[str] | None, known: Iterable[str]) -> list[str]:
    """The machines or kernels that the user named; all if none."""
    known = list(known)
    for name in names or ():
        if name not in known:
            raise BenchgridError(f"there is no {kind} {name}; {suggest(name, known)}")
    return list(names or known)


def driven_by(config: Config, scheduler: str, options: Sequence[str]) -> frozenset[tuple[str, str]]:
    """`options` are the words after --config: machine=M and kernel=K, each with one name or several."""
    named: dict[str, list[str]] = {"machine": [], "kernel": []}
    for key, _, value in (option.partition("=") for option in options):
        if key not in named:
            raise BenchgridError(
                f"--config takes machine=M and kernel=K, not {key}; other settings go in the config file"
            )
        named[key] += (name.strip(" '\"") for name in value.strip("[]").split(","))
    machines = chosen("machine", named["machine"], config.machines)
    kernels = chosen("kernel", named["kernel"], config.kernels)
    obstacles = {name: how_to_drive(config.machines[name], scheduler) for name in machines}
    for name in named["machine"]:
        if obstacles[name]:
            raise BenchgridError(f"the machine {name} is not driven from here; {obstacles[name]}")
    return frozenset(
        (machine, kernel) for machine in machines if not obstacles[machine] for kernel in kernels
    )
