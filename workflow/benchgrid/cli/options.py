"""Options that several commands have."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFiles = Annotated[
    list[Path] | None, typer.Option("--configfile", help="The config to use; of several, the later wins.")
]
Machines = Annotated[list[str] | None, typer.Option("--machine", help="Only this machine; may be repeated.")]
Kernels = Annotated[list[str] | None, typer.Option("--kernel", help="Only this kernel; may be repeated.")]
