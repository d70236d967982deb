"""Whether `run` may start ranks that do not report. If it cannot, silence means that it started none.

That tells a launcher in a branch that was not taken from one that slipped past the hooks.
"""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from benchgrid.measure.placing.binding import OTHER_LAUNCHERS
from benchgrid.model.task import Task

MARKER = "unwatched"  # a file beside the ranks' reports
_LONGEST_SCRIPT = 1 << 16
_SHELL = re.compile(rb"#!.*\b(ba|da|k|z)?sh\b")
_COMMENT = re.compile(r"(^|\s)#.*")
_WORD = re.compile(r"[\w./+@-]+")
_HOOKED = re.compile(r"(?<![\w.])(?<![\w-]-)(?:srun|mpirun|mpiexec)(?:\.(?:hydra|mpich|openmpi))?(?![\w./-])")
# After these, a name may mean another program than it did when the stand-ins were chosen.
_OTHER_PATH = re.compile(
    r"\bPATH=|\benv +-i|(^|[;&|(]|\b(then|do|else) )\s*"
    r"(\.|source|module|ml|spack|conda|ssh|sudo|apptainer|singularity|docker|podman) ",
    re.MULTILINE,
)
# Open MPI, which has ompi_info beside it, needs no stand-in if the agent is ours.
_CHECK = """\
for _bg_name in {names}; do
    _bg_path=$(command -v $_bg_name) || continue
    case ${{_bg_stand_ins-}} in */$_bg_name:*) continue ;; esac
    if [ $_bg_name != srun ] && [ -e "${{_bg_path%/*}}/ompi_info" ] && {has_agent}; then continue; fi
    echo >>{marker}
done"""


def check(task: Task, work_folder: Path, reports: Path, has_agent: str) -> str:
    """The shell text that leaves the marker, once the stand-ins are chosen. `has_agent` is a test."""
    text, marker = _with_scripts(task, work_folder), shlex.quote(str(reports / MARKER))
    found = list(_HOOKED.finditer(text))
    by_path = any(text[: match.start()].endswith("/") for match in found)
    if by_path or OTHER_LAUNCHERS.search(text) or (found and _OTHER_PATH.search(text)):
        return f"echo >>{marker}"
    names = " ".join(sorted({match[0] for match in found}))
    return _CHECK.format(names=names, has_agent=has_agent, marker=marker) if names else ""


def _with_scripts(task: Task, folder: Path) -> str:
    """`run`, the variables of `env` that it names and the shell scripts that it names, however deep."""
    texts, seen = [_COMMENT.sub("", task.run)], set[str]()
    for text in texts:
        words = set(_WORD.findall(text)) - seen
        seen |= words
        named = (task.env.get(word) or _shell_script(folder / word) for word in sorted(words))
        texts += [_COMMENT.sub("", each) for each in named if each]
    return "\n".join(texts) + "\n"


def _shell_script(path: Path) -> str:
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= _LONGEST_SCRIPT:
            is_named_so = path.suffix in (".sh", ".bash")
            content = path.read_bytes() if is_named_so or os.access(path, os.X_OK) else b""
            if is_named_so or _SHELL.match(content):
                return os.fsdecode(content)
    return ""
