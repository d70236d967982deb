"""benchgrid doctor."""

import sys
import threading
from typing import Annotated

import typer

from benchgrid import folders
from benchgrid.cli.options import ConfigFile


def doctor(
    machines: Annotated[
        list[str] | None, typer.Argument(metavar="[MACHINE]...", help="By default, all.")
    ] = None,
    wait: Annotated[int, typer.Option(min=1, help="Seconds to wait for the jobs.")] = 600,
    configfile: ConfigFile = folders.CONFIG,
) -> None:
    """Try each machine with one short job, and say how to mend what is missing."""
    from concurrent.futures import ThreadPoolExecutor

    from benchgrid.plan.project import load_project
    from benchgrid.plan.selection import chosen
    from benchgrid.schedulers.follow import forget_callers_job
    from benchgrid.unattended.doctor import Finding, examine

    project = load_project(folders.read_config(configfile), configfile)
    names = chosen("machine", machines, project.sites)
    forget_callers_job()
    stop = threading.Event()
    timer = threading.Timer(wait, stop.set)
    timer.start()

    def findings(name: str) -> list[Finding]:
        return list(examine(project, name, lambda text: print(text, file=sys.stderr), stop))

    with ThreadPoolExecutor(len(names)) as pool:
        try:
            found = dict(zip(names, pool.map(findings, names), strict=True))
        finally:
            timer.cancel()
            stop.set()
    for name, lines in found.items():
        print(name, *(f"  {line.verdict:10} {line.name}: {line.words}" for line in lines), sep="\n")
    if any(line.verdict == "missing" for lines in found.values() for line in lines):
        raise typer.Exit(1)
