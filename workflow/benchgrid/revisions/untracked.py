"""The files that git does not keep, such as data and images. Every revision gets today's."""

import os
from collections.abc import Iterable
from pathlib import Path

from benchgrid.model.task import Task
from benchgrid.plan.files import ProjectFiles
from benchgrid.revisions.git import Repository


def shared_paths(repository: Repository, files: ProjectFiles, tasks: Iterable[Task]) -> set[Path]:
    """Of what today's plan found in `files`, all that belongs to no revision.

    A new file among tracked ones is an uncommitted edit, unless git ignores it or the config names it alone.
    """
    tracked = _listed(repository, "--recurse-submodules")
    new = _new_files(repository)
    shared = {Path(os.path.abspath(path)) for task in tasks for path in task.in_place}
    for word, kind in files.questions:
        if kind in ("declared", "named"):
            found = files.answer(word, kind)
            paths = {
                os.path.abspath(file.path) for file in found if file.digest and not os.path.isabs(file.path)
            }
            shared.update(map(Path, paths if tracked.isdisjoint(paths) else paths - tracked - new))
    return shared


def _listed(repository: Repository, *options: str) -> set[str]:
    return {
        f"{repository.top}/{path}" for path in repository.ask("ls-files", "-z", *options).split("\0") if path
    }


def _new_files(repository: Repository) -> set[str]:
    """Those that are neither tracked nor ignored, in submodules too."""
    new = _listed(repository, "--others", "--exclude-standard")
    for entry in repository.ask("ls-files", "-z", "--stage").split("\0"):
        if entry.startswith("160000 ") and repository.top:
            top = repository.top / entry.partition("\t")[2]
            if (top / ".git").exists():
                new |= _new_files(Repository(top / ".git", top))
    return new


def link_into(root: Path, paths: Iterable[Path]) -> None:
    """`root` stands for /. What the revision has itself stays."""
    for path in sorted(paths):
        for step in (*reversed(path.parents), path):
            place = root / step.relative_to("/")
            if place.is_symlink() and not place.exists():  # a tracked link that leads out of the repository
                place.unlink()
                place.symlink_to(step)
            if place.is_symlink() or place.is_file():  # never write through a link
                break
            if step != path:
                place.mkdir(exist_ok=True)
            elif not place.exists():
                place.symlink_to(path)
