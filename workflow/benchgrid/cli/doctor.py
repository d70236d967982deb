"""benchgrid doctor."""

import signal
import sys
import threading
import time
from typing import Annotated

import typer

from benchgrid.base.errors import BenchgridError
from benchgrid.base.folders import read_configs
from benchgrid.cli.options import ConfigFiles


def doctor(
    machines: Annotated[
        list[str] | None, typer.Argument(metavar="[MACHINE]...", help="By default, all.")
    ] = None,
    wait: Annotated[int, typer.Option(min=1, help="Seconds that a job may wait in the queue.")] = 600,
    configfile: ConfigFiles = None,
) -> None:
    """Try each machine with one short job, and say how to mend what is missing."""
    from concurrent.futures import ThreadPoolExecutor

    from benchgrid.cli.examine import examine
    from benchgrid.plan.project import load_project
    from benchgrid.plan.selection import chosen
    from benchgrid.submit.patience import Patience

    configs, unplanned = read_configs(configfile), ""
    try:
        project = load_project(configs)
    except BenchgridError as error:
        # The kernels may need the very `node` line that is printed here.
        project, unplanned = load_project(configs, only_machines=True), str(error)
    names = chosen("machine", machines, project.sites)
    patience = Patience(
        lambda text: print(text, file=sys.stderr), threading.Event(), until=time.time() + wait
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ThreadPoolExecutor(len(names)) as pool:
        try:
            found = dict(
                zip(names, pool.map(lambda name: list(examine(project, name, patience)), names), strict=True)
            )
        finally:
            patience.stop.set()
    for name, lines in found.items():
        print(name, *(f"  {line.verdict:10} {line.name}: {line.words}" for line in lines), sep="\n")
    if unplanned:
        print(f"The kernels cannot be planned yet, so what they need was not checked:\n{unplanned}")
    if unplanned or any(line.verdict == "missing" for lines in found.values() for line in lines):
        raise typer.Exit(1)
