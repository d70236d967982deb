"""The tasks of a study at a commit of the project's own repository, or of one that it fetches."""

import contextlib
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from benchgrid.base import folders
from benchgrid.base.errors import BenchgridError
from benchgrid.config.models import Kernel
from benchgrid.config.values import suggest
from benchgrid.model.task import File, Task
from benchgrid.plan.fetch import fetch_for, follow_refs
from benchgrid.plan.fetched import UNRESOLVED
from benchgrid.plan.git import GitError
from benchgrid.revisions.checkout import check_out
from benchgrid.revisions.git import Repository, mirror_of, repository_at, update
from benchgrid.revisions.study import Planned, Study
from benchgrid.revisions.untracked import link_into, shared_paths

Say = Callable[[str], None]


class Versions(ABC):
    def __init__(self, study: Study, repository: Repository, today: Planned, trees: Path, say: Say) -> None:
        self.study, self.repository, self.today = study, repository, today
        self._trees, self._say = trees, say
        self._planned: dict[str, Planned] = {}

    def at(self, commit: str, kernels: Iterable[str] = ()) -> Planned:
        """By default for all of the study's kernels. A later call for a commit may only ask for fewer."""
        if (tree := self.repository.tree(commit)) not in self._planned:
            chosen = {name: self.study.kernels[name] for name in kernels or self.study.kernels}
            try:
                self._planned[tree] = self._plan(commit, self._trees / tree, chosen)
            except GitError as error:
                self._planned[tree] = Planned({}, dict.fromkeys(chosen, str(error)))
        return self._planned[tree]

    def keep_only(self, commits: Iterable[str]) -> None:
        """Free the disk of the other commits' files."""
        for tree in self._planned.keys() - set(map(self.repository.tree, commits)):
            del self._planned[tree]
            shutil.rmtree(self._trees / tree, ignore_errors=True)

    def fetch_for(self, tasks: Sequence[Task]) -> None:
        ours = str(self._trees)
        needs = [
            replace(task, build_files=tuple(f for f in task.build_files if not f.source.startswith(ours)))
            for task in tasks
        ]
        fetches = dict(self.today.fetches)
        for planned in self._planned.values():
            fetches |= planned.fetches
        fetch_for(needs, fetches, self._say)

    @abstractmethod
    def _plan(self, commit: str, folder: Path, kernels: dict[str, Kernel]) -> Planned: ...


class _OfProject(Versions):
    """A revision's folder stands for /, so that every relative path leads where it does today."""

    @cached_property
    def _shared(self) -> set[Path]:
        assert self.today.files
        shared = shared_paths(self.repository, self.today.files, self.today.tasks.values())
        return shared | {folders.STATE.absolute()}  # for what is fetched, and the hashes of large files

    def _plan(self, commit: str, folder: Path, kernels: dict[str, Kernel]) -> Planned:
        top, project = self.repository.top, Path.cwd()
        assert top
        unneeded = [os.path.relpath(path, top) for path in (self.study.store, folders.RESULTS, ".snakemake")]
        check_out(self.repository, commit, folder / top.relative_to("/"), unneeded)
        link_into(folder, self._shared)
        with contextlib.chdir(folder / project.relative_to("/")):
            planned = self.study.plan(kernels)

        def lasting(file: File, task: Task) -> File:
            """What is not frozen is taken from where it really lies."""
            if file.path in task.in_place:
                return file._replace(source=str(project / file.path))
            return file._replace(source=os.path.realpath(file.source))

        for task in planned.tasks.values():
            _relocate(task, lasting)
        return planned


class _OfFetch(Versions):
    def __init__(self, study: Study, name: str, today: Planned, trees: Path, say: Say) -> None:
        super().__init__(study, _updated_mirror(today, name, say), today, trees, say)
        self.name = name

    def _plan(self, commit: str, folder: Path, kernels: dict[str, Kernel]) -> Planned:
        check_out(self.repository, commit, folder)
        planned = self.study.plan({name: self._with_ref(kernel, commit) for name, kernel in kernels.items()})
        path = os.path.normpath(self.name)
        for task in planned.tasks.values():
            _relocate(task, lambda file, _: file._replace(source=str(folder)) if file.path == path else file)
        return planned

    def _with_ref(self, kernel: Kernel, commit: str) -> Kernel:
        if self.name not in kernel.fetch:
            return kernel
        entry = kernel.fetch[self.name].model_copy(update={"ref": commit})
        return kernel.model_copy(update={"fetch": kernel.fetch | {self.name: entry}})


def _relocate(task: Task, moved: Callable[[File, Task], File]) -> None:
    def all_of(files: tuple[File, ...]) -> tuple[File, ...]:
        return tuple(moved(file, task) if file.linked else file for file in files)

    task.build_files, task.run_files = all_of(task.build_files), all_of(task.run_files)
    if task.container:
        task.container = task.container._replace(files=all_of(task.container.files))


def versions_for(study: Study, names: Sequence[str], fetch: str, trees: Path, say: Say) -> Versions:
    """Of the fetch that is named. Else of the project, or of its only fetch if the project lacks `names`."""
    today = _plan_today(study, say)
    fetched = sorted(
        {name for kernel in study.kernels.values() for name, entry in kernel.fetch.items() if entry.git}
    )
    if not fetch:
        try:
            repository = repository_at(Path.cwd())
            for name in names:
                repository.commit(name)
            return _OfProject(study, repository, today, trees, say)
        except GitError as error:
            if not fetched:
                raise
            if len(fetched) > 1:
                raise GitError(f"{error}. For a fetched one, give --fetch {' or '.join(fetched)}") from error
        (fetch,) = fetched
    if fetch not in fetched:
        raise BenchgridError(
            f"no chosen kernel fetches a git repository as {fetch}; {suggest(fetch, fetched)}"
        )
    return _OfFetch(study, fetch, today, trees, say)


def _plan_today(study: Study, say: Say) -> Planned:
    """A ref stays where the nightly runs left it, since following it would make their cells due."""
    today = study.plan(study.kernels)
    unresolved = [wish for wish, identity in today.fetches.items() if identity.startswith(UNRESOLVED)]
    if follow_refs(unresolved, study.store, say):
        today = study.plan(study.kernels)
    if missing := [path for path in today.wanted if not os.path.exists(path)]:
        raise BenchgridError(f"some inputs have not been made yet. Run: snakemake {' '.join(missing)}")
    assert today.files
    today.files.save_hashes()
    return today


def _updated_mirror(today: Planned, fetch: str, say: Say) -> Repository:
    identities = {dict(task.fetched).get(os.path.normpath(fetch)) for task in today.tasks.values()}
    addresses = {wish.address for wish, identity in today.fetches.items() if identity in identities}
    if len(addresses) != 1:
        trouble = next(iter(today.troubles.values()), "")
        raise BenchgridError(
            trouble or f"the chosen cells do not fetch {fetch} from one address; give --kernel"
        )
    mirror = mirror_of(*addresses)
    say(f"Fetching the history of {fetch}")
    try:
        update(mirror, typed_by_user=True)
    except GitError as error:
        if not mirror.answer("for-each-ref", "--count=1"):
            raise GitError(f"{fetch} cannot be fetched: {error}") from error
        say(f"{fetch} cannot be fetched, so its history is used as it was: {error}")
    return mirror
