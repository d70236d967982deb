"""The paths of the host that a user has asked a container to show, and under which names."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from benchgrid.base.paths import lies_in
from benchgrid.model.task import Task

Bind = tuple[str, str]  # a real path of the host, and where the container shows it
_BINDS = re.compile(r"(APPTAINER|SINGULARITY)_BIND(PATH)?|--bind|--home|-[a-zA-Z]*[BH]")
_MOUNTS = re.compile(r"(APPTAINER|SINGULARITY)_MOUNT|--mount")
_WITH_ITS_VALUE = re.compile(r"(--[\w-]+(?==)|[A-Z_]+(?==)|-[a-zA-Z]*?[BH])=?(.+)", re.DOTALL)


def binds_of(task: Task, inherited: Mapping[str, str]) -> list[Bind]:
    """A relative path is left out, since it means the work folder's copy."""
    if not task.container:
        return []
    words = list(_apart([*task.container_args, *re.sub("['\"]", "", task.launcher).split()]))
    found = []
    for option, text in (*pairwise(words), *inherited.items(), *task.env.items()):
        if _BINDS.fullmatch(option):
            found += [[*os.path.expandvars(bind).split(":"), ""][:2] for bind in text.split(",")]
        elif _MOUNTS.fullmatch(option):
            found += map(_ends_of, csv.reader(text.splitlines()))
    return [(os.path.realpath(source), target or source) for source, target in found if os.path.isabs(source)]


def on_the_host(path: str, binds: Iterable[Bind]) -> str:
    """What a path in the container is outside of it; empty if no bind covers it."""
    covering = [(target, source) for source, target in binds if lies_in(path, target)]
    if not covering:
        return ""
    target, source = max(covering)
    return os.path.normpath(os.path.join(source, os.path.relpath(path, target)))


def _apart(words: Iterable[str]) -> Iterator[str]:
    for word in words:
        joined = _WITH_ITS_VALUE.fullmatch(word)
        yield from joined.groups() if joined else [word]


def _ends_of(fields: list[str]) -> list[str]:
    given = dict(field.split("=", 1) for field in fields if "=" in field)
    source = given.get("source") or given.get("src", "")
    return [source, given.get("destination") or given.get("dst") or given.get("target", "")]
