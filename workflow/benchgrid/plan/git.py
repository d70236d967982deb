"""Running git on a repository that the command itself names."""

import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from benchgrid.base.errors import BenchgridError
from benchgrid.plan.fetched import without_password

# Inside a git hook these would point every command at the project's own repository and index.
_CALLERS_REPOSITORY = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|PREFIX)")


class GitError(BenchgridError):
    pass


def git(
    *arguments: str,
    folder: Path | None = None,
    env: Mapping[str, str] = {},
    text: str = "",
    timeout: float | None = None,
) -> str:
    """What the command prints, given `text` to read."""
    own = {name: value for name, value in os.environ.items() if not _CALLERS_REPOSITORY.fullmatch(name)}
    own |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
    # A transfer that stands still for five minutes is given up.
    own |= {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "300", **env}
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=own,
            input=os.fsencode(text),
            capture_output=True,
            timeout=timeout,
        )
    except FileNotFoundError as error:
        raise GitError("git is not installed") from error
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git got no answer within {timeout} s") from error
    if done.returncode:
        words = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("fatal: ")
        raise GitError(without_password(f"git says: {words}"))
    return os.fsdecode(done.stdout).removesuffix("\n")
