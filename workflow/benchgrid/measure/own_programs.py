"""Starting one of benchgrid's own modules as a program, on any node of a job."""

import os
import shlex
import sys
from pathlib import Path

_CODE = Path(__file__).parents[2]  # on a node, the batch's archive


def command_for(module: str) -> tuple[str, ...]:
    """It calls the module's `main`, whatever the user's variables say about Python."""
    start = f"import sys; sys.path.insert(0, sys.argv.pop(1)); from {module} import main; main()"
    return sys.executable, "-I", "-S", "-c", start, str(_CODE)


def loader_variables() -> str:
    """They go before that command in a rank's shell, whose own are not meant for our Python."""
    return f"LD_DEBUG= LD_PRELOAD= LD_LIBRARY_PATH={shlex.quote(os.environ.get('LD_LIBRARY_PATH', ''))}"
