"""benchgrid schedule."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from benchgrid import folders
from benchgrid.cli.options import ConfigFile
from benchgrid.errors import BenchgridError


def schedule(
    at: Annotated[str, typer.Option(help="A time of day, or cron's five fields.")] = "02:00",
    profile: Annotated[
        str, typer.Option(help="local, slurm or pbs; by default, that of the config's machines.")
    ] = "",
    notify: Annotated[
        str, typer.Option(help="A command to run on failure; it reads the end of the log.")
    ] = "",
    scrontab: Annotated[
        bool, typer.Option("--scrontab", help="For Slurm's scrontab instead of cron.")
    ] = False,
    install: Annotated[bool, typer.Option("--install", help="Add the entry, keeping your others.")] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Take this project's entry out again.")] = False,
    configfile: ConfigFile = folders.CONFIG,
) -> None:
    """Print or install a cron or scrontab entry for unattended re-runs."""
    from benchgrid.config.load import parse_config
    from benchgrid.digest import digest
    from benchgrid.plan.project import store_of
    from benchgrid.store.index import driven_machines
    from benchgrid.unattended import cron

    config, source = parse_config(folders.read_config(configfile), str(configfile))
    driven = driven_machines(store_of(config, source)) & config.machines.keys() or config.machines
    schedulers = {config.machines[name].scheduler for name in driven}
    chosen = Path(profile).name or ("local" if "local" in schedulers else min(schedulers))
    path = profile if "/" in profile else f"profiles/{chosen}"
    if chosen != "local" and not os.path.isdir(path):
        raise BenchgridError(f"--profile {profile}: there is no folder {path}")
    identity, program = (
        digest([os.getcwd(), chosen, str(configfile)], 12),
        "scrontab" if scrontab else "crontab",
    )
    if remove:
        cron.install(program, identity, "")
        return
    times = cron.cron_times(at)
    arguments = ["--profile", path] * (chosen != "local") + ["--configfile", str(configfile)] * (
        configfile != folders.CONFIG
    )
    script = cron.write_script(arguments, notify, further=re.findall(r"\$\{?(\w+)", config.store))
    lines = cron.entry(
        times, script, identity, ["--time=12:00:00", "--output=/dev/null"] if scrontab else None
    )
    print(lines, end="")
    if not profile and len(schedulers) > 1:
        print(
            f"This drives the {chosen} machines; the others need an entry with their own --profile.",
            file=sys.stderr,
        )
    if not config.max_age:
        print(
            "The config has no max_age, so only what changed will be measured. For every night: max_age: 1d",
            file=sys.stderr,
        )
    if install:
        cron.install(program, identity, lines)
        print(f"Installed with {program}.", file=sys.stderr)
